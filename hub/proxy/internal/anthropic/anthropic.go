// Package anthropic is the proxy's knowledge of Anthropic's Messages API.
package anthropic

import (
	"fmt"
	"net/http"

	"speedwave/hub/mcpwire"
	"speedwave/hub/proxy/internal/format"
)

// Messages is the [format.Format] of the API.
type Messages struct{}

// Routes leaves out batches and files, whose bodies are not scanned.
func (Messages) Routes() map[string]format.Route {
	return map[string]format.Route{
		"POST /v1/messages": format.Converse, "POST /v1/messages/count_tokens": format.Forward,
		"GET /v1/models": format.Forward, "GET /": format.Probe, "GET /api/hello": format.Probe,
	}
}

// Mask implements [format.Format].
func (Messages) Mask(body []byte, c format.Checkpoint) ([]byte, format.Reply, error) {
	root, err := members.Parse(body)
	if err != nil {
		return nil, nil, err
	}
	r := request{Masker: members.NewMasker(c.Turn, "tools", "system", "messages")}
	if err := r.Walk(root, format.Place{}, r.enter); err != nil {
		return nil, nil, err
	}
	c.Send(root)
	return c.Sent, &reply{
		Checkpoint: c, tools: r.tools, signs: root.Get("compaction").Text("type") != "",
		inJSON: root.Get("output_config").Get("format").Text("type") != "" || root.Get("output_format").Text("type") != "",
	}, nil
}

// ErrorBody implements [format.Format].
func (Messages) ErrorBody(r format.Refusal) []byte {
	kind, details := "api_error", ""
	switch {
	case r.Status == http.StatusNotFound:
		kind = "not_found_error"
	case r.Status == http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case r.Status < http.StatusInternalServerError:
		kind = "invalid_request_error"
	}
	if r.Code != "" {
		details = fmt.Sprintf(`,"details":{"error_code":%q}`, r.Code)
	}
	return fmt.Appendf(nil, `{"type":"error","error":{"type":%q,"message":%s%s}}`, kind, mcpwire.JSON(r.Message), details)
}
