package cli

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"speedwave/compose/inspect"
	"speedwave/compose/runtime/docker"
	"speedwave/compose/runtime/local"
	"speedwave/hub/control"
)

// pid returns that of the project's process whose command line holds a role.
func (r *rig) pid(role string) int {
	r.Helper()
	if r.runtime == docker.Name {
		pid, _ := strconv.Atoi(strings.TrimSpace(r.inspected(role, "{{.State.Pid}}")))
		return pid
	}
	all, _ := exec.Command("ps", "-Aww", "-o", "pid=,args=").Output()
	for line := range strings.Lines(string(all)) {
		if strings.Contains(line, "role "+role+" "+r.Path()) {
			pid, _ := strconv.Atoi(strings.Fields(line)[0])
			return pid
		}
	}
	return 0
}

func (r *rig) signal(role string, signal syscall.Signal) {
	r.Helper()
	if pid := r.pid(role); pid == 0 || syscall.Kill(pid, signal) != nil {
		r.Fatalf("cannot signal the %s", role)
	}
}

// shows waits for an ending in the status of a project that runs again, and looks for it wherever people would.
func (r *rig) shows(service string, want control.Ending) {
	r.Helper()
	r.eventually(fmt.Sprintf("%s shows %+v", service, want), func() bool {
		status := r.status()
		return status.Running && slices.ContainsFunc(status.Endings, func(e inspect.Ending) bool {
			return e.Service == service && e.Ending == want && e.Count > 0
		})
	})
	for _, command := range []string{"status", "doctor", "logs"} {
		said, _, _ := r.try(command)
		r.mentions(said, want.Error())
	}
}

func TestAKillShowsWithItsCauseAfterTheRestart(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		r.up()
		r.signal("hub", syscall.SIGKILL)
		r.shows("hub", control.Ending{Cause: control.Signaled, Signal: syscall.SIGKILL})
		r.signal("hub", syscall.SIGQUIT)
		r.shows("hub", control.Ending{Cause: control.Exited, ExitCode: 2})

		r.run("down")
		r.up()
		r.up("--provider-url", "http://127.0.0.1:10") // a restart that was asked for
		if endings := r.status().Endings; len(endings) > 0 {
			r.Errorf("a fresh start shows %+v", endings)
		}
	})
}

// faultyServer has tools that exit, fill the memory, and fetch without a proxy.
const faultyServer = `
const tools = {
  getExit: () => process.exit(7),
  getMemory: () => { for (const held = []; ; ) held.push(Buffer.alloc(1 << 24, 1)); },
  getPage: ({ url }) => new Promise((resolve) => require("node:http").get(url,
    { agent: new (require("node:http").Agent)() }, async (response) => resolve((await response.toArray()).join("")))),
};
const methods = {
  initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "f", version: "1" } }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": async (call) => ({ content: [{ type: "text", text: await tools[call.name](call.arguments) }] }),
};
require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params) }));
});
`

func TestAProgramInAContainerReachesLocalhostAndItsEndsShow(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	page := r.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "from the host") }))
	url := strings.Replace(page.URL, "127.0.0.1", "localhost", 1)
	dir := r.folderWith("server.js", faultyServer)
	r.up()
	r.run("worker", "add", "faulty", "--image", r.nodeImage(), "--memory", "128m", "--mount", dir, "--allow-host", url,
		"--", "node", dir+"/server.js")
	r.returns("from the host", fmt.Sprintf("await faulty.getPage({url: %q})", url))

	r.try("exec", "await faulty.getExit({})")
	r.shows("worker_faulty", control.Ending{Cause: control.Exited, ExitCode: 7, Child: true})
	r.try("exec", "await faulty.getMemory({})")
	r.shows("worker_faulty", control.Ending{Cause: control.OutOfMemory, Child: true})

	// Docker Desktop could not mount them again.
	mounted := strings.Fields(r.inspected("faulty", "{{range .Mounts}}{{.Source}} {{end}}"))
	r.run("down")
	for _, folder := range mounted {
		if _, err := os.Stat(folder); err != nil {
			t.Errorf("down removed a mounted folder: %v", err)
		}
	}
}

func TestDownEndsWhatHangs(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"hub", "supervisor"} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, local.Name)
			r.up()
			r.signal(role, syscall.SIGSTOP)
			r.run("down")
			r.eventually("all have ended", func() bool { return r.pid("hub")+r.pid("proxy")+r.pid("supervisor") == 0 })
			r.up()
		})
	}
}

func TestACommandThatWaitsForInputEndsAtItsFirstSignal(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	r.up()
	for _, line := range []string{"exec -", "pii mask", "mcp"} {
		command := r.command(strings.Fields(line)...)
		in, out, _ := os.Pipe()
		if command.Stdin = in; command.Start() != nil {
			t.Fatal("cannot start", line)
		}
		// A pipe holds 64 KiB, so this write returns only once the command reads.
		_, _ = io.WriteString(out, strings.Repeat(" ", 64<<10+1))
		_ = command.Process.Signal(syscall.SIGTERM)
		ended := make(chan error, 1)
		go func() { ended <- command.Wait() }()
		r.eventually(line+" has ended", func() bool { return len(ended) > 0 })
		in.Close()
		out.Close()
	}
}
