package endpoint

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
)

// comment is an event that clients ignore.
const comment = ": alive\n\n"

// outgoing is a message to a client.
type outgoing struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  *toolResult     `json:"result,omitempty"`
}

type toolResult struct {
	Content []block `json:"content,omitempty"`
	IsError bool    `json:"isError,omitempty"`

	// The rest exists from 2026-07-28 on.
	ResultType    string              `json:"resultType,omitempty"`
	InputRequests mcp.InputRequestMap `json:"inputRequests,omitzero"`
	RequestState  string              `json:"requestState,omitempty"`
	Meta          mcp.Meta            `json:"_meta,omitempty"`
}

// block has a text field exactly when it is a text block, even an empty one.
type block struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitempty"`
	Data     string  `json:"data,omitempty"`
	MIMEType string  `json:"mimeType,omitempty"`
}

func sessionResult(result control.Result) *toolResult {
	converted := &toolResult{IsError: result.IsError, Content: make([]block, len(result.Content))}
	if result.Meta.Incomplete {
		converted.Meta = mcp.Meta{"speedwave/incomplete": true}
	}
	for i, b := range result.Content {
		converted.Content[i] = block{Type: b.Type, Data: b.Data, MIMEType: b.MIMEType}
		if b.Type == "text" {
			converted.Content[i].Text = &result.Content[i].Text
		}
	}
	return converted
}

func statelessResult(o outcome, server *mcp.Implementation) *toolResult {
	result := sessionResult(o.result)
	result.ResultType, result.Meta = "complete", mcp.Meta{mcp.MetaKeyServerInfo: server}
	if o.question != nil {
		result.ResultType, result.RequestState = "input_required", o.state
		result.InputRequests = o.inputRequired().InputRequests
	}
	return result
}

// A reply is plain JSON in one write, unless something has to be said before the
// result: then it becomes an event stream. Write errors are dropped, because a
// client that has gone also ends the request's context.
type reply struct {
	w             http.ResponseWriter
	progressToken json.RawMessage
	progressCount atomic.Int64

	mu        sync.Mutex
	streaming bool
	finished  bool
}

// progress keeps the connection alive even if the client asked for no progress.
func (r *reply) progress(message string) {
	if r.progressToken == nil {
		r.write(comment)
		return
	}
	r.event(outgoing{Method: "notifications/progress", Params: &mcp.ProgressNotificationParams{
		ProgressToken: r.progressToken, Progress: float64(r.progressCount.Add(1)), Message: message,
	}})
}

func (r *reply) event(m outgoing) { r.write(eventText(m)) }

func eventText(m outgoing) string {
	m.JSONRPC = "2.0"
	return "event: message\ndata: " + string(encode(m)) + "\n\n"
}

func (r *reply) write(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.finished {
		return
	}
	if !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.w.Header().Set("Cache-Control", "no-cache, no-transform")
	}
	_, _ = io.WriteString(r.w, event)
	_ = http.NewResponseController(r.w).Flush()
}

func (r *reply) finish(id json.RawMessage, result *toolResult) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished = true
	m := outgoing{JSONRPC: "2.0", ID: id, Result: result}
	if r.streaming {
		_, _ = io.WriteString(r.w, eventText(m))
		return
	}
	body := encode(m)
	header := r.w.Header()
	header["Content-Type"] = []string{"application/json"}
	header["Content-Length"] = []string{strconv.Itoa(len(body))}
	header["Date"] = nil // optional, and every header costs the client time
	_, _ = r.w.Write(body)
}
