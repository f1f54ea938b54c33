package kit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	"speedwave/hub/mcpwire"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"
)

// maxArguments leaves room for an upload in base64.
const maxArguments = 32 << 20

// callerKey carries the context of the HTTP request to the tool. The SDK ties
// the two together only for the newest revision of the protocol.
type callerKey struct{}

// Handler opens the worker and serves its tools over MCP at /mcp.
func (d Definition) Handler(env Env) (http.Handler, error) {
	service, scrubber, err := d.open(env)
	if err != nil {
		return nil, err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "speedwave-" + d.Type, Version: "1"},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	for _, tool := range d.Tools() {
		listing, err := tool.listing()
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", d.Type, tool.Name, err)
		}
		server.AddTool(listing, binding{tool, service, scrubber, env.Log}.serve)
	}
	streamable := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxArguments,
		// Over the bridge the Host is a service's name. Browsers are kept out below.
		DisableLocalhostProtection: true,
	})
	mux := http.NewServeMux()
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Origin") != "" {
			http.Error(w, "a worker takes no requests from web pages", http.StatusForbidden)
			return
		}
		streamable.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, r.Context())))
	})
	return mux, nil
}

// listing holds the schemas as bytes, a fraction of the memory of their trees.
func (t Tool) listing() (*mcp.Tool, error) {
	listing := &mcp.Tool{
		Name: t.Name, Description: t.Description,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.Access == mcpwire.Read, DestructiveHint: new(t.Access == mcpwire.Delete)},
		Meta:        mcp.Meta{"deferLoading": true},
	}
	if t.Timeout > 0 {
		listing.Meta["timeoutMs"] = t.Timeout.Milliseconds()
	}
	input, err := t.InputSchema()
	if err != nil {
		return nil, err
	}
	listing.InputSchema = mcpwire.JSON(input)
	output, err := t.OutputSchema()
	if output != nil && err == nil {
		listing.OutputSchema = mcpwire.JSON(output)
	}
	return listing, err
}

// binding is a tool of an opened worker.
type binding struct {
	tool     Tool
	service  Service
	scrubber *Scrubber
	log      zerolog.Logger
}

func (b binding) serve(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if caller, ok := ctx.Value(callerKey{}).(context.Context); ok {
		defer context.AfterFunc(caller, cancel)()
		if caller.Err() != nil { // AfterFunc would cancel only once the tool has begun
			cancel()
		}
	}
	if b.tool.Timeout > 0 {
		ctx, cancel = context.WithTimeout(ctx, b.tool.Timeout)
		defer cancel()
	}
	start := time.Now()
	var told notices
	result, err := b.run(context.WithValue(ctx, noticesKey{}, &told), request.Params.Arguments)
	if err == nil {
		if len(told.texts) > 0 {
			result.Meta = mcp.Meta{"speedwave/notices": Each(told.texts, b.scrubber.Text)}
		}
		return result, nil
	}
	failure := describe(err, b.scrubber)
	// The message may quote an argument, so it stays out of the log.
	b.log.Warn().Str("tool", b.tool.Name).Dur("ms", time.Since(start)).Bool("retryable", failure.Retryable).Msg("call failed")
	meta := mcp.Meta{"retryable": failure.Retryable}
	switch {
	case failure.Applied:
		meta["outcome"] = "done"
	case failure.Uncertain:
		meta["outcome"] = "unknown"
	}
	return &mcp.CallToolResult{IsError: true, Meta: meta, Content: []mcp.Content{&mcp.TextContent{Text: failure.Message}}}, nil
}

func (b binding) run(ctx context.Context, args []byte) (result *mcp.CallToolResult, err error) {
	defer func() {
		if recover() != nil {
			b.log.Error().Str("tool", b.tool.Name).Bytes("stack", debug.Stack()).Msg("tool panicked")
			err = &Error{Message: b.tool.Name + " met a bug in Speedwave; `speedwave logs` has the details to report", Uncertain: b.tool.Access != mcpwire.Read}
		}
	}()
	if err := cmp.Or(ctx.Err(), RefuseRedacted(args)); err != nil {
		return nil, err
	}
	out, err := b.tool.call(ctx, b.service, args)
	if err != nil {
		return nil, err
	}
	if image, ok := out.(Image); ok {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{MIMEType: image.MIMEType, Data: image.Data}}}, nil
	}
	encoded, err := mcpwire.AppendJSON(nil, out)
	if err != nil {
		return nil, err
	}
	// Raw bytes keep large integers and key order. The hub is the only client and
	// reads structuredContent, so no second copy goes along as text.
	return &mcp.CallToolResult{StructuredContent: json.RawMessage(b.scrubber.JSON(encoded))}, nil
}
