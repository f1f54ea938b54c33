package anthropic

import (
	"fmt"
	"net/http"
	"slices"

	"speedwave/hub/mcpwire"
	"speedwave/hub/proxy/internal/format"
)

// A request masks a body by the table of members.
type request struct {
	*format.Masker
	tools []string // the names that the body defines
	role  string   // of the message being masked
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

// enter deals with what the table cannot say of an object.
func (r *request) enter(n *format.Node, at format.Place) error {
	switch kind, source := n.Text("type"), n.Get("source"); {
	case at.Key == "" && slices.ContainsFunc(n.Children, continuesThread):
		return errThread
	case at.Key == "tools" || at.Key == "definition":
		r.tools = append(r.tools, n.Text("name"))
	case at == format.Place{Key: "messages"}:
		r.role = n.Text("role")
	case at == format.InMessage && isSigned(n) && (r.role == "assistant" || kind == "compaction"):
		r.Observe(n.Raw())
		n.SetMasked(n.Raw())
	case at == format.InMessage && kind == "tool_use":
		r.NoteCall(n, n.Text("id"))
	case at.Depth > 0 && source.Text("type") == "base64" && source.Text("data") != "":
		r.media(n, at == format.InMessage)
	case at == format.InMessage:
		return r.Explain(n.Get("content"), n.Text("tool_use_id"), "text")
	}
	return nil
}

// media masks the data of an image or the like, or puts a line of text in the block's place.
func (r *request) media(block *format.Node, inMessage bool) {
	source := block.Get("source")
	pasted := r.role == "user" && inMessage && block.Text("type") == "image"
	fetched := r.role == "assistant" && !inMessage // by the provider's own tool
	out, withheld := r.MaskMedia(source.Text("data"), source.Text("media_type"), pasted || fetched)
	if source.Get("data").SetMasked(mcpwire.AppendQuoted(nil, out)); withheld {
		line := fmt.Appendf(nil, `{"type":"text","text":%s`, mcpwire.AppendQuoted(nil, out))
		if mark, err := r.MaskMember("", block.Get("cache_control").Raw()); err == nil {
			line = fmt.Appendf(line, `,"cache_control":%s`, mark)
		}
		block.SetMasked(append(line, '}'))
	}
}
