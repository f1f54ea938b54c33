package hubtest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Worker is an MCP server with a tool of each type.
type Worker struct {
	*mcp.Server
	URL string
	// Hanging gets a value when a call of hang has arrived, and Released when
	// it has been cancelled.
	Hanging, Released chan struct{}

	mu       sync.Mutex
	received []string
}

// NewWorker serves a worker until the test ends.
func NewWorker(t testing.TB) *Worker {
	w := &Worker{
		Server:  mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil),
		Hanging: make(chan struct{}, 100), Released: make(chan struct{}, 100),
	}
	read, destructive := &mcp.ToolAnnotations{ReadOnlyHint: true}, &mcp.ToolAnnotations{DestructiveHint: new(true)}
	write := &mcp.ToolAnnotations{DestructiveHint: new(false)}
	idSchema := json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`)
	w.Add(&mcp.Tool{Name: "echo", Description: "Returns its arguments.", Annotations: read}, Echo)
	w.Add(&mcp.Tool{Name: "fail", Annotations: read}, fail)
	w.Add(&mcp.Tool{Name: "fail_to_write", Annotations: write}, fail)
	w.Add(&mcp.Tool{Name: "picture", Annotations: read}, picture)
	w.Add(&mcp.Tool{Name: "save_note", Description: "Saves a note.", Annotations: write}, w.store)
	w.Add(&mcp.Tool{Name: "delete_note", Description: "Deletes a note.", Annotations: destructive, InputSchema: idSchema}, w.store)
	w.Add(&mcp.Tool{Name: "hang", Annotations: write}, w.hang)
	w.Add(&mcp.Tool{Name: "hang_briefly", Annotations: write, Meta: mcp.Meta{"timeoutMs": 500}}, w.hang)

	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return w.Server },
		&mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	w.URL = server.URL + "/mcp"
	return w
}

// Add adds or replaces a tool, which takes any object unless it has a schema.
func (w *Worker) Add(tool *mcp.Tool, handler mcp.ToolHandler) {
	if tool.InputSchema == nil {
		tool.InputSchema = json.RawMessage(`{"type":"object"}`)
	}
	w.AddTool(tool, handler)
}

// Received returns each call of save_note and delete_note, as name and arguments.
func (w *Worker) Received() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.received)
}

// Echo is a tool that returns its arguments.
func Echo(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(req.Params.Arguments)}}}, nil
}

func (w *Worker) store(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.received = append(w.received, req.Params.Name+" "+string(req.Params.Arguments))
	return Echo(ctx, req)
}

func (w *Worker) hang(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	w.Hanging <- struct{}{}
	select {
	case <-ctx.Done():
		w.Released <- struct{}{}
	case <-time.After(2 * patience):
	}
	return &mcp.CallToolResult{}, nil
}

func fail(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var input struct {
		Message, Outcome string
		Retryable        bool
	}
	err := json.Unmarshal(req.Params.Arguments, &input)
	return &mcp.CallToolResult{IsError: true, Meta: mcp.Meta{"retryable": input.Retryable, "outcome": input.Outcome}, Content: []mcp.Content{&mcp.TextContent{Text: input.Message}}}, err
}

// Picture is the data of the image that the tool picture returns.
const Picture = "\x89PNG\r\n\x1a\n with a card: 4111111111111111"

func picture(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: []byte(Picture)}}}, nil
}
