package anthropic

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/proxy/internal/format"
)

// A request masks a body by the table of members.
type request struct {
	format.Masker
	tools   []string          // the names that the body defines
	role    string            // of the message being masked
	media   *format.Node      // the data that was last masked as media
	stopped map[string]string // why each call with this id did not run
}

// A place says where an object stands.
type place struct {
	key string // of the object, or of its list
	// depth counts the members "content" above it: 1 for a message's block, and more for what lies in a block.
	depth int
}

func (at place) isBlock() bool { return at == place{"content", 1} }

// promptOrder is the order in which the provider's cache reads a body; other
// members come last. Masking follows it, so that a new message cannot change
// what precedes it.
var promptOrder = map[string]int{"tools": -3, "system": -2, "messages": -1}

func (r *request) mask(root *format.Node) ([]byte, error) {
	if slices.ContainsFunc(root.Children, continuesThread) {
		return nil, errThread
	}
	if err := r.walk(root, place{}); err != nil {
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
	return member.Key == "thread" && string(member.Raw()) != "null" &&
		(member.Text("type") != "create" || member.Text("previous_message_id") != "")
}

// walk masks an object, or a list of them.
func (r *request) walk(n *format.Node, at place) error {
	children, kind, source := n.Children, n.Text("type"), n.Get("source")
	switch {
	case n.Raw()[0] != '{':
	case at.key == "":
		children = slices.SortedStableFunc(slices.Values(children), func(a, b *format.Node) int {
			return promptOrder[a.Key] - promptOrder[b.Key]
		})
	case at.key == "tools" || at.key == "definition":
		r.tools = append(r.tools, n.Text("name"))
	case at == place{"messages", 0}:
		r.role = n.Text("role")
	case at.isBlock() && isSigned(n) && (r.role == "assistant" || kind == "compaction"):
		r.Observe(n.Raw())
		return nil
	case at.isBlock() && kind == "tool_use":
		if tool, why, stopped := format.Stopped(n.Text("name")); stopped && !strings.ContainsAny(tool, ` @`) {
			n.Get("name").Set(mcpwire.AppendQuoted(nil, tool))
			r.stopped[n.Text("id")] = why
		}
	case at.isBlock() && r.stopped[n.Text("tool_use_id")] != "" && n.Get("content") != nil:
		children = slices.DeleteFunc(slices.Clone(children), func(c *format.Node) bool { return c == n.Get("content") })
		if err := r.explain(n.Get("content"), r.stopped[n.Text("tool_use_id")]); err != nil {
			return err
		}
	case at.depth > 0 && source.Text("type") == "base64" && source.Text("data") != "":
		if r.withholds(n, at) {
			return nil
		}
	}
	for _, child := range children {
		inner := place{cmp.Or(child.Key, at.key), at.depth}
		if child.Key == "content" {
			inner.depth++
		}
		var err error
		switch {
		case child.Opened:
			err = r.walk(child, inner)
		case child != r.media:
			err = r.Mask(child, members.Of(child.Key, kind, at.key))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// explain masks the client's answer to a call that was stopped, and puts the reason before it.
func (r *request) explain(content *format.Node, why string) error {
	answer, err := r.MaskMember("", content.Raw())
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
func (r *request) withholds(block *format.Node, at place) bool {
	source := block.Get("source")
	pasted := r.role == "user" && at.isBlock() && block.Text("type") == "image"
	fetched := r.role == "assistant" && !at.isBlock() // by the provider's own tool
	data := source.Text("data")
	out, withheld := r.MaskMedia(data, source.Text("media_type"), pasted || fetched)
	if r.media = source.Get("data"); withheld {
		line := fmt.Appendf(nil, `{"type":"text","text":%s`, mcpwire.AppendQuoted(nil, out))
		if mark, err := r.MaskMember("", block.Get("cache_control").Raw()); err == nil {
			line = fmt.Appendf(line, `,"cache_control":%s`, mark)
		}
		block.Set(append(line, '}'))
	} else if out != data {
		r.media.Set(mcpwire.AppendQuoted(nil, out))
	}
	return withheld
}
