package anthropic

import (
	"bytes"
	"net/http"
	"slices"

	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

// A request masks a body. Everything is scanned, known to the proxy or not,
// except for what the API needs back exactly as it gave it.
type request struct {
	conversation *pii.Conversation
	tools        []string // the names that the body defines
	role         string   // of the message being masked
}

// structure are the keys of the objects and arrays that a request or reply is built of.
var structure = []string{"tools", "tool_choice", "messages", "content", "citations", "content_block", "delta"}

// A level is a kind of object in a body.
type level int

const (
	levelBody level = iota
	levelTool
	levelMessage
	levelBlock
	levelInnerBlock // in a tool's result, or a citation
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
		r.conversation.Observe(n.Raw())
		return nil
	}
	for _, child := range children {
		inner, known := at, true
		if isObject {
			inner, known = at.below(child.Key)
		}
		var err error
		if known && child.Opened {
			err = r.walk(child, inner)
		} else if !isHandle(child.Key, child.Raw()) {
			err = child.Mask(r.conversation)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
	case at == levelBody && key == "tool_choice", at == levelBlock && (key == "content" || key == "citations"):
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
		"encrypted_content", "encrypted_index":
		return value[0] == '"' && !bytes.ContainsAny(value, ` @\`)
	}
	return false
}
