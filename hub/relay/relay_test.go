package relay_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
	"speedwave/hub/internal/fault"
	"speedwave/hub/internal/hubtest"
	"speedwave/hub/relay"
	"speedwave/hub/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.RunIfChild()
	os.Exit(m.Run())
}

// inTurn returns a Connect that gives the clients in order, and counts its calls.
func inTurn(calls *atomic.Int32, clients ...control.Client) func(context.Context) (control.Client, error) {
	return func(context.Context) (control.Client, error) {
		return clients[min(int(calls.Add(1)), len(clients))-1], nil
	}
}

func TestTheClientIsServedWhileTheProjectStarts(t *testing.T) {
	p := hubtest.Start(t)
	started, changed, progress := make(chan struct{}), make(chan struct{}, 100), make(chan string, 100)
	s := hubtest.Relay(t, "2025-06-18", &mcp.ClientOptions{
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { progress <- r.Params.Message },
	}, func(context.Context) (control.Client, error) {
		<-started
		return p.Client, nil
	})
	hubtest.Contains(t, s.Description(), "batch(promises)")
	hubtest.Lacks(t, s.Description(), "crm")

	outcome := s.Background(hubtest.Script{Code: "return 1"})
	hubtest.Contains(t, hubtest.Receive(t, "the client got progress", progress), "Starting")
	close(started)
	hubtest.Equal(t, hubtest.Receive(t, "the script ran", outcome).Text, "1")
	hubtest.Receive(t, "the client heard of the services", changed)
	hubtest.Contains(t, s.Description(), "Services: crm")
	records, _ := p.Audit("calls")
	hubtest.Equal(t, records[0].Client, "test-client")
}

func TestAFailedStartIsAToolErrorAndIsTriedAgain(t *testing.T) {
	p := hubtest.Start(t)
	var engineRuns atomic.Bool
	s := hubtest.Relay(t, "", nil, func(context.Context) (control.Client, error) {
		if !engineRuns.Load() {
			return control.Client{}, errors.New("no Docker engine; start it")
		}
		return p.Client, nil
	})
	got := s.Run("return 1")
	hubtest.Equal(t, got.Error.Code, fault.WorkerUnavailable)
	hubtest.Contains(t, got.Text, "no Docker engine; start it", `"retryable":true`, `"writes":[]`)
	engineRuns.Store(true)
	hubtest.Equal(t, s.Run("return 1").Text, "1")
}

func TestACallThatCannotHaveArrivedIsSentToTheNextHub(t *testing.T) {
	p := hubtest.Start(t)

	// A gate without its hub accepts a connection and drops it.
	gate, err := net.Listen("tcp", "127.0.0.1:0")
	hubtest.Must(t, err)
	defer gate.Close()
	go func() {
		for conn, err := gate.Accept(); err == nil; conn, err = gate.Accept() {
			_, _ = conn.Read(make([]byte, 1))
			conn.Close()
		}
	}()
	stopping := hubtest.Start(t)
	stopping.Stop()

	for _, first := range []control.Client{{URL: "http://" + gate.Addr().String() + "/mcp"}, stopping.Client, {URL: p.Client.URL, Token: "old"}} {
		var calls atomic.Int32
		s := hubtest.Relay(t, "", nil, inTurn(&calls, first, p.Client))
		s.Description() // outlasts the first Connect
		hubtest.Equal(t, s.Run(`return crm.saveNote({})`).Text, "{}")
		hubtest.Equal(t, calls.Load(), 2)
	}
	hubtest.Equal(t, len(p.Worker.Received()), 3)
}

func TestACallThatMayHaveArrivedIsNotRepeated(t *testing.T) {
	p, next := hubtest.Start(t), hubtest.Start(t)
	var calls atomic.Int32
	s := hubtest.Relay(t, "", nil, inTurn(&calls, p.Client, next.Client))
	outcome := s.Background(hubtest.Script{Code: `await crm.saveNote({}); await crm.hang()`})
	hubtest.Receive(t, "the script ran", p.Worker.Hanging)
	p.Down()

	got := hubtest.Receive(t, "the call ended", outcome)
	hubtest.Contains(t, got.Error.Message, "may have made changes", "speedwave audit tail")
	hubtest.Lacks(t, got.Text, `"writes"`)
	hubtest.Equal(t, calls.Load(), 1) // losing the hub does not by itself start it again
	hubtest.Equal(t, s.Run("return 1").Text, "1")
	hubtest.Equal(t, next.Worker.Received(), nil)
}

func TestItEndsWithItsInputAfterAnsweringAllOfIt(t *testing.T) {
	p := hubtest.Start(t)
	in := strings.Join([]string{
		"\ufeff" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		"", "hello?",
		`{"jsonrpc":"2.0","id":"u","method":"unheard/of"}`,
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"execute_code","arguments":{"code":"await sleep(100); return crm.echo({id: 9007199254740993n})"}}}`,
	}, "\r\n")
	var out bytes.Buffer
	hubtest.Must(t, relay.Serve(t.Context(), strings.NewReader(in), &out, relay.Options{Connect: inTurn(new(atomic.Int32), p.Client)}))
	hubtest.Contains(t, out.String(), `"serverInfo"`, `"code":-32700`, `"id":"u","error"`, `{\"id\":9007199254740993}`)
}

func TestItDoesNotWaitForAStartThatNobodyNeeds(t *testing.T) {
	hubtest.Must(t, relay.Serve(t.Context(), strings.NewReader(""), new(bytes.Buffer), relay.Options{Connect: func(ctx context.Context) (control.Client, error) {
		<-ctx.Done()
		return control.Client{}, ctx.Err()
	}}))
}

func TestAScriptEndsWithItsClient(t *testing.T) {
	const start = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"execute_code","arguments":{"code":"await batch([crm.hang(), crm.deleteNote({id: 1})]); await crm.saveNote({})"}}}
`
	for _, end := range []string{"signal", "pipeline's reader gone", "shutdown"} {
		p := hubtest.Start(t)
		answers, out, err := os.Pipe()
		hubtest.Must(t, err)
		defer out.Close()
		defer answers.Close()
		ctx, signal := context.WithCancel(t.Context())
		defer signal()
		rest, input := io.Pipe()
		defer input.Close()
		if end != "shutdown" {
			input.Close()
		}
		ended := make(chan error, 1)
		go func() {
			ended <- relay.Serve(ctx, io.MultiReader(strings.NewReader(start), rest), out, relay.Options{Connect: inTurn(new(atomic.Int32), p.Client)})
		}()
		hubtest.Receive(t, "the script ran", p.Worker.Hanging)
		p.Question()
		switch end {
		case "signal":
			signal()
		case "shutdown":
			time.Sleep(200 * time.Millisecond) // longer than a pipeline takes to end
			input.Close()
		default:
			answers.Close()
		}
		hubtest.Receive(t, "the call was cancelled", p.Worker.Released)
		_ = hubtest.Receive(t, "the relay ended", ended) // it may have met the closed pipe
		hubtest.Eventually(t, "the question was withdrawn", func() bool { return p.Configure(func(*control.HubConfig) {}).Approvals == 0 })
		hubtest.Equal(t, p.Worker.Received(), nil)
	}
}

func TestALineThatIsTooLongOrTooDeepCostsOnlyItself(t *testing.T) {
	p := hubtest.Start(t)
	call := func(id, code string) string {
		return `{"method":"tools/call","params":{"name":"execute_code","arguments":{"code":` + code + `}},"jsonrpc":"2.0","id":` + id + "}\n"
	}
	in := `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}` + "\n" +
		call("1", `"`+strings.Repeat("x", 17<<20)+`"`) + call("2", strings.Repeat("[", 15<<20)) + call("3", `"return 6*7"`)
	var out bytes.Buffer
	hubtest.Must(t, relay.Serve(t.Context(), strings.NewReader(in), &out, relay.Options{Connect: inTurn(new(atomic.Int32), p.Client)}))
	hubtest.Contains(t, out.String(), `"id":1,"result"`, "LIMIT_EXCEEDED", "one JSON-RPC message", `"text":"42"`)

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, p.Client.URL, strings.NewReader(call("2", strings.Repeat("[", 15<<20))))
	request.Header = http.Header{
		"Authorization": {"Bearer " + p.Client.Token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	response, err := http.DefaultClient.Do(request)
	hubtest.Must(t, err)
	response.Body.Close()
	hubtest.Equal(t, response.StatusCode, http.StatusBadRequest)
}
