// Package openai is what OpenAI's two APIs have in common: their members, tools, errors and whole replies.
// Each API is a package below it, with its paths and its stream.
package openai

import (
	"fmt"
	"net/http"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/proxy/internal/format"
)

// An API is a [format.Format] of OpenAI's.
type API struct {
	Paths  map[string]format.Route
	Stream func(*Reply) format.Reply
}

// Routes implements [format.Format].
func (a API) Routes() map[string]format.Route { return a.Paths }

// Mask implements [format.Format].
func (a API) Mask(body []byte, c format.Checkpoint) ([]byte, format.Reply, error) {
	root, err := Members.Parse(body)
	if err != nil {
		return nil, nil, err
	}
	masker := Members.NewMasker(c.Turn, "tools", "instructions", "input", "messages")
	r := request{Masker: masker, tools: map[string]*format.Node{}}
	if err := r.Walk(root, format.Place{}, r.enter); err != nil {
		return nil, nil, err
	}
	c.Send(root)
	shape := root.Get("text").Get("format").Text("type") + root.Get("response_format").Text("type")
	return c.Sent, a.Stream(&Reply{Checkpoint: c, tools: r.tools, inJSON: strings.HasPrefix(shape, "json")}), nil
}

// ErrorBody implements [format.Format].
func (API) ErrorBody(r format.Refusal) []byte {
	kind := "invalid_request_error"
	if r.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return fmt.Appendf(nil, `{"error":{"message":%s,"type":%q,"param":null,"code":null}}`, mcpwire.JSON(r.Message), kind)
}
