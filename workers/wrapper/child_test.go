package wrapper

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"speedwave/hub/catalog"
	"speedwave/hub/control"
	"speedwave/hub/upstream"
)

func TestEnvironmentIsExactlyWhatWasGiven(t *testing.T) {
	t.Setenv("NOT_FOR_THE_CHILD", "1")
	if got := wrap(t, Options{Command: fake("stdio")}).call("environment", "{}"); got != "[]" {
		t.Errorf("with no Env, the child has %s", got)
	}
	key := rand.Text()
	options := Options{Command: fake("stdio", "--key=${API_KEY}", "${HOME}", "$api_key"), Env: []string{"A=0", "A=1", "API_KEY=stale"}}
	w := wrap(t, withSecret(t, options, "api_key", "\ufeff"+key+"\r\n"))
	for tool, want := range map[string]string{
		"environment": `["A=1","api_key=[REDACTED][speedwave]","API_KEY=[REDACTED][speedwave]"]`,
		"arguments":   `["--key=[REDACTED][speedwave]","${HOME}","$api_key"]`,
		"lengths":     fmt.Sprintf("[%d,%d,%d]", len(key), len(key), len("--key="+key)),
	} {
		if got := w.call(tool, "{}"); got != want {
			t.Errorf("%s: got %s, want %s", tool, got, want)
		}
	}
}

func TestLogsHoldNoSecret(t *testing.T) {
	var log logBuffer
	key := rand.Text()
	wrap(t, withSecret(t, Options{Command: fake("stdio"), Log: zerolog.New(&log)}, "API_KEY", key)).call("log", "{}")
	eventually(t, "all is logged", func() bool { return strings.Count(log.String(), "has [REDACTED][speedwave]") == 3 })
	mustContain(t, log.String(), "Starting...", "no line end>")
	if strings.Contains(log.String(), key) {
		t.Errorf("the key is in %s", &log)
	}
}

func TestCrashFailsCallsInFlightAndRestarts(t *testing.T) {
	w := wrap(t, Options{Command: fake("stdio")})
	failures := make(chan *upstream.Error)
	go func() {
		_, failure := w.hub().Call(t.Context(), &upstream.Tool{Name: "wait"}, nil)
		failures <- failure
	}()
	eventually(t, "the call arrives", func() bool { return strings.Contains(w.call("seen", "{}"), "wait") })
	if status, _ := w.post(toolCall("crash", "{}")); status != http.StatusBadGateway {
		t.Errorf("the crash gave status %d", status)
	}
	failure := <-failures
	if failure == nil || failure.Code != "WORKER_UNAVAILABLE" || failure.Delivery != upstream.Unknown {
		t.Fatalf("the hub sees %#v", failure)
	}
	mustContain(t, failure.Message, "status 7", "out of luck")
	if seen := w.call("seen", "{}"); !strings.Contains(seen, "initialize") || strings.Contains(seen, "wait") {
		t.Errorf("after the restart, the child saw %s", seen)
	}
}

func TestSaysWhyAServerWillNotStart(t *testing.T) {
	for name, test := range map[string]struct {
		options Options
		want    string
	}{
		"exits":      {withSecret(t, Options{Command: fake("broken")}, "API_KEY", rand.Text()), "status 3; its last output: Error: the key [REDACTED][speedwave] is not valid"},
		"over HTTP":  {Options{Command: fake("broken"), Port: freePort(t)}, "status 3; its last output: Error: the key"},
		"no program": {Options{Command: []string{"sh"}, Env: []string{"PATH=" + t.TempDir()}}, `"sh" is not in the worker's PATH`},
		"no folder":  {Options{Command: fake("stdio"), Dir: filepath.Join(t.TempDir(), "gone")}, "gone: no such file"},
		"no secret":  {Options{Name: "crm", Command: fake("stdio"), TokensDir: t.TempDir(), Secrets: []string{"key"}}, "speedwave worker set crm --secret-file key=PATH"},
		"UTF-16":     {withSecret(t, Options{Command: fake("stdio")}, "key", "k\x00e\x00y\x00"), "not UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			w := wrap(t, test.options)
			if status, _ := w.post(toolCall("echo", "{}")); status != http.StatusServiceUnavailable {
				t.Errorf("got status %d", status)
			}
			_, failure := w.hub().Call(t.Context(), &upstream.Tool{Name: "echo"}, nil)
			if failure == nil || failure.Code != "WORKER_UNAVAILABLE" || failure.Delivery != upstream.NotSent {
				t.Fatalf("the hub sees %#v", failure)
			}
			mustContain(t, failure.Message, test.want)
		})
	}
}

func TestSlowStartIsExplained(t *testing.T) {
	done := filepath.Join(t.TempDir(), "done")
	w := wrap(t, Options{Command: fake("slow", done), patience: 200 * time.Millisecond})
	mustContain(t, w.call("echo", "1"), "still starting", "needs --port")
	tools := catalog.New(catalog.Options{})
	defer tools.Close()
	tools.SetWorkers([]control.Worker{{Name: "slow", URL: w.url, Own: true}})
	tools.Refresh(t.Context(), "slow")
	if service := tools.Snapshot().Service("slow"); !service.Starting {
		t.Errorf("the hub does not know that the worker is starting: %q", service.LastError)
	}
	eventually(t, "its output is quoted", func() bool { return strings.Contains(w.call("echo", "1"), "downloading") })
	if err := errors.Join(os.WriteFile(done, nil, 0o600), w.Ready(t.Context())); err != nil {
		t.Fatal(err)
	}
	if got := w.call("echo", "1"); got != "1" {
		t.Errorf("got %s", got)
	}
}

func TestBacksOffAndRecovers(t *testing.T) {
	var log logBuffer
	dir := t.TempDir()
	w := wrap(t, Options{Command: fake("stdio"), TokensDir: dir, Secrets: []string{"key"}, Log: zerolog.New(&log)})
	eventually(t, "the pause has doubled twice", func() bool { return strings.Contains(log.String(), `"restart_in":"200ms"`) })
	if err := os.WriteFile(filepath.Join(dir, "key"), []byte(rand.Text()), 0o600); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the server answers", func() bool { return w.call("echo", "1") == "1" })
}

func awaitEnd(t *testing.T, list string) {
	t.Helper()
	var pids []int
	if err := json.Unmarshal([]byte(list), &pids); err != nil || len(pids) != 2 {
		t.Fatalf("no process ids in %s", list)
	}
	for _, pid := range pids {
		eventually(t, fmt.Sprint("process ", pid, " ends"), func() bool {
			state, _ := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(pid)).Output()
			return len(state) == 0 || bytes.Contains(state, []byte("Z"))
		})
	}
}

func TestProcessGroupEnds(t *testing.T) {
	if _, err := exec.LookPath("ps"); err != nil {
		t.Skip("needs ps, from the package procps")
	}
	t.Run("on Close", func(t *testing.T) {
		t.Parallel()
		w := wrap(t, Options{Command: fake("stubborn")})
		pids := w.call("spawn", "{}")
		w.Close()
		awaitEnd(t, pids)
		mustContain(t, w.call("echo", "{}"), "stopping")
	})
	t.Run("on a crash", func(t *testing.T) {
		w := wrap(t, Options{Command: fake("stdio")})
		pids := w.call("spawn", "{}")
		w.call("crash", "{}")
		awaitEnd(t, pids)
	})
	t.Run("when the wrapper is killed", func(t *testing.T) {
		wrapper := exec.Command(os.Args[0], "fake", "wrapper")
		out, _ := wrapper.StdoutPipe()
		if err := wrapper.Start(); err != nil {
			t.Fatal(err)
		}
		var result struct{ StructuredContent json.RawMessage }
		_ = json.NewDecoder(out).Decode(&result)
		_ = wrapper.Process.Kill()
		_ = wrapper.Wait()
		awaitEnd(t, string(result.StructuredContent))
	})
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestHTTPChild(t *testing.T) {
	port := freePort(t)
	w := wrap(t, withSecret(t, Options{Command: fake("http", loopback(port)), Port: port, Path: "rpc"}, "API_KEY", rand.Text()))
	hub := upstream.New("http://worker.example/mcp", func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, strings.TrimSuffix(strings.TrimPrefix(w.url, "http://"), "/mcp"))
	})
	hub.Own = true
	defer hub.Close()
	works := func() bool {
		result, _ := hub.Call(t.Context(), &upstream.Tool{Name: "key"}, nil)
		return string(result.Value) == `"the key is [REDACTED][speedwave]"`
	}
	if !works() {
		t.Error("the first call failed")
	}
	if _, failure := hub.Call(t.Context(), &upstream.Tool{Name: "crash"}, nil); failure == nil || failure.Code != "WORKER_UNAVAILABLE" {
		t.Errorf("a crash gave %v", failure)
	}
	eventually(t, "it works again", works)
}

func TestPortHeldByAnotherProgram(t *testing.T) {
	stranger := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the stranger was called") }))
	defer stranger.Close()
	w := wrap(t, Options{Command: fake("sleeper"), Port: stranger.Listener.Addr().(*net.TCPAddr).Port})
	mustContain(t, w.call("echo", "{}"), "another program already listens")
}
