package hubtest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
	"speedwave/hub/internal/endpoint"
	"speedwave/hub/internal/fault"
	"speedwave/hub/relay"
)

// Route is one way in which a client reaches the hub.
type Route struct {
	Stdio    bool
	Revision string
}

// EachRoute runs a test over HTTP and through the relay, in the last revision
// with sessions and the first without. Each has a project of its own.
func EachRoute(t *testing.T, test func(*testing.T, *Project, Route)) {
	for name, stdio := range map[string]bool{"http": false, "relay": true} {
		for _, revision := range []string{"2025-11-25", "2026-07-28"} {
			t.Run(name+" "+revision, func(t *testing.T) {
				t.Parallel()
				test(t, Start(t), Route{stdio, revision})
			})
		}
	}
}

// Session is the SDK's client.
type Session struct {
	*mcp.ClientSession
	t testing.TB
}

// Connect opens a session until the test ends. The zero Route is HTTP at the
// SDK's latest revision.
func (p *Project) Connect(route Route, options *mcp.ClientOptions) Session {
	p.t.Helper()
	if route.Stdio {
		return Relay(p.t, route.Revision, options, func(context.Context) (control.Client, error) { return p.Client, nil })
	}
	transport := &mcp.StreamableClientTransport{Endpoint: p.Client.URL, HTTPClient: &http.Client{Transport: bearer(p.Client.Token)}}
	return connect(p.t, transport, route.Revision, options)
}

// Relay opens a session with a relay of its own.
func Relay(t testing.TB, revision string, options *mcp.ClientOptions, connectHub func(context.Context) (control.Client, error)) Session {
	t.Helper()
	in, toRelay := io.Pipe()
	fromRelay, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- relay.Serve(t.Context(), in, out, relay.Options{Version: "test", Connect: connectHub})
	}()
	t.Cleanup(func() {
		_ = Receive(t, "the relay ended", ended) // the client may close the pipe first
	})
	return connect(t, &mcp.IOTransport{Reader: fromRelay, Writer: toRelay}, revision, options)
}

func connect(t testing.TB, transport mcp.Transport, revision string, options *mcp.ClientOptions) Session {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test-client"}, options).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	Must(t, err)
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; revision != "" && got != revision {
		t.Fatalf("asked for revision %s and got %s", revision, got)
	}
	return Session{session, t}
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

// Outcome is a tool's result, taken apart.
type Outcome struct {
	// Text is the first text block, and Aside holds the others.
	Text, Aside string
	Images      []*mcp.ImageContent
	Error       fault.Error
	Writes      []endpoint.Write
}

// Script holds the arguments of execute_code.
type Script struct {
	Code      string `json:"code"`
	TimeoutMs int    `json:"timeout_ms,omitempty"`
	DryRun    bool   `json:"dry_run,omitempty"`
}

// Run runs a script.
func (s Session) Run(code string) Outcome { return s.Call(endpoint.Execute, Script{Code: code}) }

// Background runs a script while the test goes on.
func (s Session) Background(script Script) <-chan Outcome {
	outcome := make(chan Outcome, 1)
	go func() { outcome <- s.Call(endpoint.Execute, script) }()
	return outcome
}

// Search returns the text of a search.
func (s Session) Search(query string) string {
	return s.Call(endpoint.Search, map[string]string{"query": query}).Text
}

// Description returns the descriptions of both tools.
func (s Session) Description() string {
	list, err := s.ListTools(s.t.Context(), nil)
	Must(s.t, err)
	return list.Tools[0].Description + "\n" + list.Tools[1].Description
}

// Call calls one of the two tools, and asks for progress.
func (s Session) Call(tool string, arguments any) (o Outcome) {
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	params.SetProgressToken("p")
	result, err := s.CallTool(s.t.Context(), params)
	if err != nil {
		return Outcome{Text: "protocol error: " + err.Error()}
	}
	if result.StructuredContent != nil {
		s.t.Error("the result has structured content, which clients show in place of the text")
	}
	var texts []string
	for _, block := range result.Content {
		switch block := block.(type) {
		case *mcp.TextContent:
			texts = append(texts, block.Text)
		case *mcp.ImageContent:
			o.Images = append(o.Images, block)
		}
	}
	o.Text, o.Aside = texts[0], strings.Join(texts[1:], "\n")
	if result.IsError {
		if err := json.Unmarshal([]byte(o.Text), &o); err != nil {
			s.t.Errorf("the failure %q is no JSON: %v", o.Text, err)
		}
	}
	return o
}

// Contains fails the test for each part that text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.1000q", part, text)
		}
	}
}

// Lacks fails the test for each part that text holds.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %.1000q", part, text)
		}
	}
}

// Equal fails the test if the values differ.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
