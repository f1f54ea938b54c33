// Package endpoint offers search_tools and execute_code to MCP clients: over
// streamable HTTP in the hub, and over stdio in the relay.
//
// It hides the differences between MCP's revisions. A [Handler] sees one call
// from start to end, and can report progress and ask the client's user a
// question at any point, however that client needs to be asked.
package endpoint

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
	"speedwave/hub/mcpwire"
)

// firstStateless is the revision that drops sessions and requests to the client.
const firstStateless = "2026-07-28"

// Call is one call of Search or Execute.
type Call struct {
	Tool      string
	Arguments json.RawMessage
	// Client is the name that the client gives itself, if any.
	Client string
	// Whole says that the output goes to a program, and must not be cut.
	Whole bool
	// Progress tells the client that the call is alive. It is never nil.
	Progress func(message string)
	// Confined is set by [control.ConfinedHeader].
	Confined bool
	// Elicit asks the client's user, one question at a time. It is nil if the
	// client cannot do that.
	Elicit func(context.Context, *mcp.ElicitParams) (*mcp.ElicitResult, error)
	// Away returns nil while the client waits for the result, and otherwise a
	// channel that closes when it is back. It is nil if the client cannot leave.
	Away func() <-chan struct{}
}

// Handler answers a call, and reports every failure in the result. Its context
// ends when the client cancels the call or goes away.
type Handler func(context.Context, Call) control.Result

// Endpoint is an MCP server with the two tools.
type Endpoint struct {
	handler Handler
	info    *mcp.Implementation
	server  *mcp.Server
	sdk     *mcp.StreamableHTTPHandler

	open  context.Context
	close context.CancelFunc

	running   sync.Map // requestKey → context.CancelFunc
	questions sync.Map // id of an elicitation request → chan json.RawMessage
	suspended sync.Map // requestState → *resumable

	mu           sync.Mutex
	descriptions Descriptions
	changed      chan struct{} // closed and replaced when the descriptions change
}

// New returns an endpoint whose tools have the given descriptions.
func New(version string, descriptions Descriptions, handler Handler) *Endpoint {
	e := &Endpoint{handler: handler, info: &mcp.Implementation{Name: "speedwave", Version: version}, changed: make(chan struct{})}
	e.open, e.close = context.WithCancel(context.Background())
	e.server = mcp.NewServer(e.info, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})
	e.server.AddReceivingMiddleware(onlyTools)
	e.sdk = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return e.server }, &mcp.StreamableHTTPOptions{
		Stateless:                    true,
		JSONResponse:                 true,
		PropagateRequestCancellation: true,
		MaxRequestBodyBytes:          maxRequest,
	})
	e.Describe(descriptions)
	return e
}

// Describe replaces the tools' descriptions, and tells clients if they differ.
func (e *Endpoint) Describe(descriptions Descriptions) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if descriptions == e.descriptions {
		return
	}
	e.descriptions = descriptions
	for _, tool := range descriptions.tools() {
		e.server.AddTool(tool, e.callThroughSDK)
	}
	close(e.changed)
	e.changed = make(chan struct{})
}

// HoldList delays the answer to tools/list until the given context has ended.
func (e *Endpoint) HoldList(until context.Context) {
	e.server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				<-until.Done()
			}
			return next(ctx, method, req)
		}
	})
}

// Close ends the clients' notification streams, and the calls that are
// suspended on a question.
func (e *Endpoint) Close() { e.close() }

// onlyTools refuses the features that the SDK would serve without declaring them.
func onlyTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if strings.HasPrefix(method, "prompts/") || strings.HasPrefix(method, "resources/") {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this server has tools only"}
		}
		return next(ctx, method, req)
	}
}

// callThroughSDK serves stdio, and the rare HTTP calls that callDirectly leaves.
func (e *Endpoint) callThroughSDK(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if carrier, ok := ctx.Value(carrierKey{}).(context.Context); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(carrier, cancel)()
	}
	call := Call{Tool: req.Params.Name, Arguments: req.Params.Arguments, Progress: func(string) {}}
	call.Confined = req.Extra != nil && req.Extra.Header.Get(control.ConfinedHeader) != ""
	if info := req.ClientInfo(); info != nil {
		call.Client = info.Name
	}
	if token := req.Params.GetProgressToken(); token != nil {
		var count atomic.Int64
		call.Progress = func(message string) {
			// A client that has gone also ends ctx.
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: float64(count.Add(1)), Message: message})
		}
	}
	capabilities := req.ClientCapabilities()
	if capabilities == nil || !showsForms(capabilities.Elicitation) {
		return sdkResult(e.handler(ctx, call))
	}
	if req.ProtocolVersion() < firstStateless {
		call.Elicit = req.Session.Elicit
		return sdkResult(e.handler(ctx, call))
	}
	answer, _ := req.Params.InputResponses[questionKey].(*mcp.ElicitResult)
	outcome := e.round(ctx, call, req.Params.RequestState, answer)
	if outcome.question != nil {
		return outcome.inputRequired(), nil
	}
	return sdkResult(outcome.result)
}

// showsForms reads a client's capability. An empty one means forms.
func showsForms(elicitation *mcp.ElicitationCapabilities) bool {
	return elicitation != nil && (elicitation.Form != nil || elicitation.URL == nil)
}

func sdkResult(result control.Result) (*mcp.CallToolResult, error) {
	converted := new(mcp.CallToolResult)
	return converted, json.Unmarshal(mcpwire.JSON(sessionResult(result)), converted)
}
