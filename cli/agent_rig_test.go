package cli

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"speedwave/compose/project"
	"speedwave/compose/runtime/docker"
)

// The test engine can pull nothing, so these images are made of this machine's programs. The second stands in for the
// base on which clients are installed.
const shellImage, agentBaseImage = "speedwave-test-shell", "node:24"

// shellPrograms come with the libraries that Claude Code needs.
func shellPrograms() []string {
	libraries, _ := filepath.Glob("/usr/lib/*-linux-gnu/lib[rpdm]*.so.[0-9]")
	isNeeded := regexp.MustCompile(`/lib(rt|pthread|dl|m)\.so`).MatchString
	libraries = slices.DeleteFunc(libraries, func(path string) bool { return !isNeeded(path) })
	return append(libraries, "/bin/busybox", "/bin/bash", "/usr/bin/git")
}

func shellLinks() map[string]string {
	links := map[string]string{}
	for _, name := range strings.Fields("sh cat ls id mv rm ln mkdir chmod sleep stty timeout wget kill head tr touch uname") {
		links["bin/"+name] = "busybox"
	}
	return links
}

var (
	importShellImage = sync.OnceValue(func() error {
		return importImage(shellImage, map[string]string{}, shellLinks(), append(shellPrograms(), "/usr/bin/env")...)
	})
	importAgentBase = sync.OnceValue(func() error { return importWithNode(agentBaseImage, shellLinks(), shellPrograms()...) })
)

const agentsUser = 54322

// agentRig runs the command as an ordinary user, in a working folder of theirs.
type agentRig struct {
	*rig
	user, work string
}

func newAgentRig(t *testing.T) *agentRig {
	t.Parallel()
	r := &agentRig{rig: newRig(t, docker.Name)}
	r.user = filepath.Dir(string(r.Home))
	r.work, r.binary = filepath.Join(r.user, "work"), filepath.Join(r.user, "speedwave")
	self, err1 := os.Executable()
	socket, err2 := os.Stat(strings.TrimPrefix(os.Getenv("DOCKER_HOST"), "unix://"))
	err3 := errors.Join(project.CopyFile(self, r.binary, 0o755), os.Mkdir(r.work, 0o755), os.Chmod(filepath.Dir(r.user), 0o755))
	if err := errors.Join(err1, err2, err3, importShellImage()); err != nil {
		t.Fatal(err)
	}
	user := &syscall.Credential{Uid: agentsUser, Gid: agentsUser, Groups: []uint32{socket.Sys().(*syscall.Stat_t).Gid}}
	r.prepare = func(command *exec.Cmd) {
		command.Dir, command.SysProcAttr = r.work, &syscall.SysProcAttr{Credential: user}
	}
	r.env = append(r.env, "HOME="+r.user, "ANTHROPIC_API_KEY=", "ANTHROPIC_AUTH_TOKEN=", "OPENAI_API_KEY=")
	r.give(".gitconfig", "[user]\nname = Test User\nemail = test@example.com\n")
	return r
}

// give writes a file below the user's home, and makes all there theirs.
func (r *agentRig) give(name, text string) string {
	r.Helper()
	r.writeFile(filepath.Join(r.user, name), text)
	if err := filepath.WalkDir(r.user, func(path string, _ fs.DirEntry, _ error) error {
		return os.Lchown(path, agentsUser, agentsUser)
	}); err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.Fatal(err)
	}
	return filepath.Join(r.user, name)
}

// onHost runs a script as the user, outside any container.
func (r *agentRig) onHost(script string) string {
	r.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Env = r.env
	r.prepare(command)
	output, err := command.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// shell returns the arguments that run a script as an agent.
func shell(script string, flags ...string) []string {
	return append(append([]string{"agent", "--image", shellImage}, flags...), "--", "sh", "-c", script)
}

// agents returns the names of the project's agents' containers.
func (r *agentRig) agents() []string {
	r.Helper()
	names, err := exec.Command("docker", "ps", "--all", "--format={{.Names}}", "--filter", "name="+r.containerName("agent_")).Output()
	if err != nil {
		r.Fatal(err)
	}
	return strings.Fields(string(names))
}
