package cli

import (
	"crypto/rand"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"speedwave/compose"
	"speedwave/compose/inspect"
	"speedwave/compose/project"
	"speedwave/compose/runtime/docker"
	"speedwave/compose/runtime/local"
)

// rig drives the real command on one project in a home of its own.
type rig struct {
	*testing.T
	project.Project
	env     []string
	runtime string
	// binary is the command, and prepare may adjust each run of it.
	binary  string
	prepare func(*exec.Cmd)
}

// newRig gives the project a name of its own, as tests share an engine. It is stopped when the test ends.
func newRig(t *testing.T, runtime string) *rig {
	t.Helper()
	if runtime == docker.Name {
		needEngine(t)
	}
	home := filepath.Join(t.TempDir(), "home")
	r := &rig{T: t, runtime: runtime, binary: "speedwave", prepare: func(*exec.Cmd) {}}
	r.Project = project.Project{Home: project.Home(home), Name: "t" + strings.ToLower(rand.Text()[:8])}
	r.env = append(os.Environ(), "SPEEDWAVE_HOME="+home, "SPEEDWAVE_PROJECT="+r.Name, "HTTPS_PROXY=", "https_proxy=")
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := r.command("logs").CombinedOutput()
			t.Logf("speedwave logs:\n%s", logs)
		}
		_ = r.command("down").Run()
	})
	return r
}

func needEngine(t *testing.T) {
	t.Helper()
	if os.Getenv("SPEEDWAVE_TEST_ENGINE") == "" {
		t.Skip("needs a throwaway Docker Engine: run the tests under scripts/with-engine")
	}
}

func (r *rig) command(args ...string) *exec.Cmd {
	command := exec.Command(r.binary, args...)
	command.Env = r.env
	r.prepare(command)
	return command
}

// try runs speedwave, and returns what it printed and its exit code.
func (r *rig) try(args ...string) (stdout, stderr string, code int) {
	r.Helper()
	var out, errs strings.Builder
	command := r.command(args...)
	command.Stdout, command.Stderr = &out, &errs
	if err := command.Run(); command.ProcessState == nil {
		r.Fatal(err)
	}
	return strings.TrimSpace(out.String()), errs.String(), command.ProcessState.ExitCode()
}

// run returns the stdout of a command that has to succeed.
func (r *rig) run(args ...string) string {
	r.Helper()
	stdout, stderr, code := r.try(args...)
	if code != 0 {
		r.Fatalf("speedwave %s: exit %d\n%s\n%s", strings.Join(args, " "), code, stdout, stderr)
	}
	return stdout
}

// fails checks that a command exits with 1 and prints want.
func (r *rig) fails(want string, args ...string) {
	r.Helper()
	if stdout, stderr, code := r.try(args...); code != 1 || !strings.Contains(stdout+stderr, want) {
		r.Fatalf("speedwave %s: exit %d, want 1 and %q\n%s\n%s", strings.Join(args, " "), code, want, stdout, stderr)
	}
}

// up starts the project. Its provider is a closed port on loopback unless args name another.
func (r *rig) up(args ...string) compose.Running {
	r.Helper()
	var endpoints compose.Running
	r.decode(r.run(append(r.upArgs(), args...)...), &endpoints)
	return endpoints
}

func (r *rig) upArgs() []string {
	return []string{"up", "--json", "--runtime", r.runtime, "--port", "0", "--provider-url", "http://127.0.0.1:9"}
}

// returns checks the value of a script.
func (r *rig) returns(want, code string) {
	r.Helper()
	if got := r.run("exec", code); got != want {
		r.Fatalf("%s\nreturned %s\nwant     %s", code, got, want)
	}
}

func (r *rig) status() inspect.Status {
	r.Helper()
	var status inspect.Status
	r.decode(r.run("status", "--json"), &status)
	return status
}

func (r *rig) decode(text string, into any) {
	r.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		r.Fatalf("%v in %s", err, text)
	}
}

// secret returns the flag that gives a worker a secret.
func (r *rig) secret(name, value string) string {
	r.Helper()
	file := filepath.Join(r.TempDir(), "secret")
	if err := os.WriteFile(file, []byte(value+"\r\n"), 0o600); err != nil {
		r.Fatal(err)
	}
	return "--secret-file=" + name + "=" + file
}

// eventually waits for something that happens in the background.
func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

// serve starts a server on the host's loopback, which containers reach over the bridge.
func (r *rig) serve(handler http.Handler) *httptest.Server {
	return r.start(unstarted(r.T, "127.0.0.1", handler), (*httptest.Server).Start)
}

// serveOutside starts a server that is another machine to the containers: on the address that scripts/with-engine sets
// aside.
func (r *rig) serveOutside(handler http.Handler) *httptest.Server {
	return r.start(unstarted(r.T, os.Getenv("SPEEDWAVE_TEST_OUTSIDE"), handler), (*httptest.Server).Start)
}

func (r *rig) start(server *httptest.Server, start func(*httptest.Server)) *httptest.Server {
	start(server)
	r.Cleanup(func() {
		server.CloseClientConnections()
		_ = server.Config.Close() // Close would wait for the hub's open streams
	})
	return server
}

func unstarted(t *testing.T, ip string, handler http.Handler) *httptest.Server {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, "0"))
	if err != nil {
		t.Fatal(err)
	}
	return &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}}
}

// inBothRuntimes runs a test with processes, and with containers.
func inBothRuntimes(t *testing.T, test func(r *rig)) {
	t.Parallel()
	for _, runtime := range []string{local.Name, docker.Name} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, runtime))
		})
	}
}
