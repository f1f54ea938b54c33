// Package anthropic is the proxy's knowledge of Anthropic's Messages API.
package anthropic

import (
	"net/http"
	"regexp"
	"sync"

	"speedwave/hub/mcpwire"
	"speedwave/hub/proxy/internal/format"
)

// Messages is the [format.Format] of the API.
type Messages struct{}

var modelsPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/v1/models(/\w[\w.:-]*)?$`) })

// Route leaves out batches and files, whose bodies are not scanned.
func (Messages) Route(method, path string) format.Route {
	switch get, post := method == http.MethodGet, method == http.MethodPost; {
	case post && path == "/v1/messages":
		return format.Converse
	case post && path == "/v1/messages/count_tokens", get && modelsPath().MatchString(path):
		return format.Forward
	case get && (path == "/" || path == "/api/hello"):
		return format.Probe
	}
	return format.Unknown
}

// Serves implements [format.Format].
func (Messages) Serves() string {
	return "POST /v1/messages, POST /v1/messages/count_tokens and GET /v1/models"
}

// Mask implements [format.Format].
func (Messages) Mask(body []byte, c format.Checkpoint) ([]byte, format.Reply, error) {
	root, err := members.Parse(body)
	if err != nil {
		return nil, nil, err
	}
	r := request{Masker: format.Masker{Turn: c.Turn}, stopped: map[string]string{}}
	masked, err := r.mask(root)
	return masked, &reply{
		Checkpoint: c, request: masked, tools: r.tools, signs: root.Get("compaction").Text("type") != "",
		inJSON: root.Get("output_config").Get("format").Text("type") != "" || root.Get("output_format").Text("type") != "",
	}, err
}

type errorBody struct {
	Type  string `json:"type"`
	Error struct {
		Type    string `json:"type"`
		Message string `json:"message"`
		Details struct {
			Code string `json:"error_code"`
		} `json:"details,omitzero"`
	} `json:"error"`
}

// ErrorBody implements [format.Format].
func (Messages) ErrorBody(r format.Refusal) []byte {
	body := errorBody{Type: "error"}
	body.Error.Message, body.Error.Details.Code = r.Message, r.Code
	switch {
	case r.Status == http.StatusNotFound:
		body.Error.Type = "not_found_error"
	case r.Status == http.StatusRequestEntityTooLarge:
		body.Error.Type = "request_too_large"
	case r.Status < http.StatusInternalServerError:
		body.Error.Type = "invalid_request_error"
	default:
		body.Error.Type = "api_error"
	}
	return mcpwire.JSON(body)
}
