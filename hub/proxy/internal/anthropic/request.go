package anthropic

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

// A request masks a body. Everything is scanned, known to the proxy or not,
// except for what the API needs back exactly as it gave it.
type request struct {
	turn    *pii.Turn
	tools   []string          // the names that the body defines
	role    string            // of the message being masked
	media   *format.Node      // the data that was last masked as media
	stopped map[string]string // why each call with this id did not run
}

// structure are the keys of the objects and arrays that a request or reply is built of.
var structure = []string{"tools", "tool_choice", "messages", "content", "source", "citations", "content_block", "delta"}

// A level is a kind of object in a body.
type level int

const (
	levelBody level = iota
	levelTool
	levelMessage
	levelBlock
	levelInnerBlock // in a tool's result or a document, a block's source, or a citation
)

// promptOrder is the order in which the provider's cache reads a body; other
// members come last. Masking follows it, so that a new message cannot change
// what precedes it.
var promptOrder = map[string]int{"tools": -3, "system": -2, "messages": -1}

func (r *request) mask(body []byte) ([]byte, error) {
	root, err := format.Parse(body, structure...)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(root.Children, continuesThread) {
		return nil, errThread
	}
	if err := r.walk(root, levelBody); err != nil {
		return nil, err
	}
	return root.Bytes(), nil
}

var errThread = format.Refusal{
	Status: http.StatusBadRequest,
	Code:   "thread_unsupported_request", // at which clients send the turn again in full
	Message: "nothing was sent, because a thread's earlier turns say what must be masked in this one; " +
		`send the whole conversation, without "thread"`,
}

// continuesThread reports whether a member of a body leaves the history to the provider. Only a thread's first
// request is known to hold all of it.
func continuesThread(member *format.Node) bool {
	if member.Key != "thread" || string(member.Raw()) == "null" {
		return false
	}
	thread, err := format.Parse(member.Raw())
	return err != nil || thread.Text("type") != "create" || thread.Text("previous_message_id") != ""
}

// walk masks an object of the given level, or an array of them.
func (r *request) walk(n *format.Node, at level) error {
	children, isObject := n.Children, n.Raw()[0] == '{'
	source := n.Get("source")
	switch {
	case at == levelBody:
		children = slices.SortedStableFunc(slices.Values(children), func(a, b *format.Node) int {
			return promptOrder[a.Key] - promptOrder[b.Key]
		})
	case at == levelTool && isObject:
		r.tools = append(r.tools, n.Text("name"))
	case at == levelMessage && isObject:
		r.role = n.Text("role")
	case at == levelBlock && r.role == "assistant" && isSigned(n):
		r.turn.Observe(n.Raw())
		return nil
	case at == levelBlock && n.Text("type") == "tool_use":
		if tool, why, stopped := format.Stopped(n.Text("name")); stopped && isHandle("name", n.Get("name").Raw()) {
			n.Get("name").Set(mcpwire.AppendQuoted(nil, tool))
			r.stopped[n.Text("id")] = why
		}
	case at == levelBlock && r.stopped[n.Text("tool_use_id")] != "" && n.Get("content") != nil:
		children = slices.DeleteFunc(slices.Clone(children), func(c *format.Node) bool { return c == n.Get("content") })
		if err := r.explain(n.Get("content"), r.stopped[n.Text("tool_use_id")]); err != nil {
			return err
		}
	case at >= levelBlock && source.Text("type") == "base64" && source.Text("data") != "":
		if r.withholds(n, at) {
			return nil
		}
	}
	for _, child := range children {
		inner, known := at, true
		if isObject {
			inner, known = at.below(child.Key)
		}
		var err error
		if known && child.Opened {
			err = r.walk(child, inner)
		} else if child != r.media && !isHandle(child.Key, child.Raw()) {
			err = child.Mask(r.turn)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// explain masks the client's answer to a call that was stopped, and puts the reason before it.
func (r *request) explain(content *format.Node, why string) error {
	answer, err := r.turn.MaskMember("", content.Raw())
	reason := mcpwire.AppendQuoted(nil, why)
	switch {
	case err != nil:
		return err
	case answer[0] == '"':
		reason = slices.Concat(reason[:len(reason)-1], answer[1:])
	case answer[0] == '[' && len(content.Children) > 0:
		reason = fmt.Appendf(nil, `[{"type":"text","text":%s},%s`, reason, answer[1:])
	}
	content.Set(reason)
	return nil
}

// withholds masks the data of an image or the like, and reports whether a line of text took the block's place.
func (r *request) withholds(block *format.Node, at level) bool {
	source := block.Get("source")
	pasted := r.role == "user" && at == levelBlock && block.Text("type") == "image"
	fetched := r.role == "assistant" && at == levelInnerBlock // by the provider's own tool
	data := source.Text("data")
	out, withheld := r.turn.MaskMedia(data, source.Text("media_type"), pasted || fetched)
	if r.media = source.Get("data"); withheld {
		line := fmt.Appendf(nil, `{"type":"text","text":%s`, mcpwire.AppendQuoted(nil, out))
		if mark, err := r.turn.MaskMember("", block.Get("cache_control").Raw()); err == nil {
			line = fmt.Appendf(line, `,"cache_control":%s`, mark)
		}
		block.Set(append(line, '}'))
	} else if out != data {
		r.media.Set(mcpwire.AppendQuoted(nil, out))
	}
	return withheld
}

// below returns the level of the objects under a key.
func (at level) below(key string) (level, bool) {
	switch {
	case at == levelBody && key == "tools":
		return levelTool, true
	case at == levelBody && key == "messages":
		return levelMessage, true
	case at == levelMessage && key == "content":
		return levelBlock, true
	case at == levelBody && key == "tool_choice",
		at >= levelBlock && (key == "content" || key == "source" || key == "citations"):
		return levelInnerBlock, true
	}
	return 0, false
}

// isSigned reports whether the provider rejects a block unless it comes back unchanged.
func isSigned(block *format.Node) bool {
	kind := block.Text("type")
	return kind == "thinking" && block.Text("signature") != "" || kind == "redacted_thinking"
}

// isHandle reports whether a member is one of the API's names, ids or opaque
// values, which a token would make invalid.
func isHandle(key string, value []byte) bool {
	switch key {
	case "type", "role", "model", "id", "tool_use_id", "name", "tool_name", "server_name",
		"signature", "encrypted_content", "encrypted_index":
		return value[0] == '"' && !bytes.ContainsAny(value, ` @\`)
	}
	return false
}
