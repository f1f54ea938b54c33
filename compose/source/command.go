package source

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"speedwave/workers/kit"
)

var commandKind = kind{
	field:  "command",
	grants: []string{"secrets"},
	empty:  func([]kit.Definition) Source { return &command{} },
}

// command is a program of the user's machine, which runs there without isolation.
type command struct {
	program `yaml:",inline"`
	Dir     string `yaml:"dir,omitempty"`
}

func (c *command) origin() string             { return "command " + strings.Join(c.Command, " ") }
func (c *command) typed() (*string, []string) { return c.afterProgram() }
func (c *command) build(string) *Build        { return nil }

// take fixes what a command means here and now, as it will be started from elsewhere.
func (c *command) take(d *draft) (err error) {
	d.note("runs on this machine as you, and is not isolated: it can read your files and reach any host")
	if len(d.Command) == 0 {
		return nil
	}
	if c.Dir, err = filepath.Abs(d.Fields["dir"]); err != nil {
		return err
	}
	file := c.Command[0]
	if strings.ContainsRune(file, os.PathSeparator) && !filepath.IsAbs(file) {
		file = filepath.Join(c.Dir, file)
	}
	if c.Command[0], err = exec.LookPath(file); err != nil {
		return fmt.Errorf("command: %q is not a program on the PATH or an executable file", file)
	}
	return nil
}

// relocate starts the command's own paths at its folder, which by default is the config's.
func (c *command) relocate(r relocation) {
	if found, _ := exec.LookPath(filepath.Base(c.Command[0])); r.portable && found == c.Command[0] {
		c.Command[0] = filepath.Base(found)
	} else if strings.Contains(c.Command[0], "/") && filepath.IsLocal(c.Command[0]) && !isSpeltAsPath(c.Command[0]) {
		c.Command[0] = dotted(c.Command[0])
	}
	dir := cmp.Or(c.Dir, "./")
	c.Dir, r.base = r.path(dir), r.absolute(dir)
	c.program.relocate(r)
}

func (c *command) role(w Worker) Role {
	role := c.program.role(w)
	role.OnHost, role.Adapter.Program.Dir = true, c.Dir
	return role
}
