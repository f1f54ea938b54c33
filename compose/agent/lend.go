package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
	"speedwave/hub/text"
)

// lend returns the view of an agent in the working folder, to which the user adds mounts.
func lend(p project.Project, config source.Config, mounts []string, say runtime.Narrator) (*view, error) {
	work, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	v := &view{work: project.Resolved(work), home: project.Resolved(runtime.AgentHome(p)), watched: map[string]func() error{}}
	for _, mount := range slices.Concat([]string{work + ":rw"}, sharedGitFolder(v.work), mounts) {
		path, writable := source.ParseMount(mount)
		path = project.Resolved(from(work, path))
		if !project.Present(path) {
			return nil, fmt.Errorf("%s cannot be mounted, as it does not exist; write PATH or PATH:rw", path)
		} else if project.Within(path, project.Resolved(string(p.Home))) {
			return nil, fmt.Errorf("%s lies in %s, which holds the keys and is never mounted", path, p.Home)
		} else if err := runtime.CheckLoan("", path); err != nil {
			return nil, fmt.Errorf("%s cannot be mounted: %w", path, err)
		}
		v.mount(runtime.Mount{Source: path, Target: path, Writable: writable, Lent: true})
	}
	v.lent = slices.Clone(v.mounts)
	for _, m := range v.lent {
		v.fix(m.Source)
	}
	for _, name := range config.Names() {
		w := config.Workers[name]
		if path := v.programOf(w); path != "" {
			return nil, fmt.Errorf("worker %s runs on this machine from %s, which the agent could change; "+
				"move the program or its dir out of that folder, or remove the worker", name, path)
		}
		for _, mount := range w.Mounts { // or the worker could be handed another folder
			folder, _ := source.ParseMount(mount)
			v.pin(v.fix(folder))
		}
	}

	// Each of the project's own places may be a link out of Speedwave's home.
	for _, path := range append(v.dotFiles(say), string(p.Home), p.Path(), p.TokensDir(""), filepath.Dir(p.KeyDir()), p.AuditDir()) {
		err = errors.Join(err, v.hide(p, path))
	}
	if p.Source() == "" { // a repository's file takes no effect until it is trusted
		v.keep(p.ConfigFile())
	}
	if self, err := os.Executable(); err == nil {
		v.keep(self)
	}
	err = errors.Join(err, v.protectGit(say), os.MkdirAll(runtime.AgentHome(p), 0o700))
	v.mount(runtime.Mount{Source: runtime.AgentHome(p), Target: homePath, Writable: true})
	if os.Getuid() == 0 {
		say.Warn("an agent never runs as root, so it can change only the files that user 65532 may")
	}
	return v, err
}

// startFiles are what a shell or git acts on in the user's home, once they exist.
var startFiles = []string{
	".profile", ".bash_profile", ".bash_login", ".bash_logout", ".bashrc", ".bash_aliases",
	".zshenv", ".zprofile", ".zshrc", ".zlogin", ".gitconfig", ".ssh", ".config",
}

// dotFiles returns those of the user's home, if that is lent: they hold logins, and commands that run unasked.
func (v *view) dotFiles(say runtime.Narrator) (paths []string) {
	home, err := os.UserHomeDir()
	if err != nil || !innermost(v.lent, project.Resolved(home)).Lent {
		return nil
	}
	say.Warn("the agent gets your whole home folder but for its dot files; a project's folder is safer")
	names := slices.Clone(startFiles)
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	for _, name := range names {
		if path := filepath.Join(home, name); name[0] == '.' && innermost(v.lent, project.Resolved(path)).Target != project.Resolved(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// launcher matches the programs that find the code to run in a folder.
var launcher = text.Pattern(`^(npx|npm|pnpm|yarn|bunx?|deno|node|python[\d.]*|uv|poetry|pipenv|go|cargo|make|bundle|dotnet|mvn|gradle)$`)

// programOf returns a path from which a host command may take its code, and which the agent may write.
func (v *view) programOf(w source.Worker) string {
	program := w.Role().Adapter.Program
	if program == nil || !w.Role().OnHost {
		return ""
	}
	var files, folders []string
	for i, word := range program.Command {
		path := project.ExistingPath(program.Dir, word[strings.LastIndex(word, "=")+1:])
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			files = append(files, path)
		} else if err == nil && (i == 1 || i > 0 && strings.HasPrefix(program.Command[i-1], "--") || strings.Contains(word, "=")) {
			folders = append(folders, path)
		}
	}
	if len(files) <= 1 && launcher().MatchString(filepath.Base(program.Command[0])) {
		files = slices.Concat(files, folders, []string{program.Dir})
	}
	for _, path := range files {
		if v.writable(v.fix(path)) {
			return path
		}
	}
	return ""
}
