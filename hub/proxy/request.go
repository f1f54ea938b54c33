package proxy

import (
	"bytes"
	"slices"
	"strings"

	"speedwave/hub/pii"
)

// A request masks a body. Everything is scanned, known to the proxy or not,
// except for what the API needs back exactly as it gave it.
type request struct {
	conversation *pii.Conversation
	tools        []string // the names that the body defines
	role         string   // of the message being masked
}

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
	root, err := parse(body)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(root.children, continuesThread) {
		return nil, errThread
	}
	if err := r.structure(root, levelBody); err != nil {
		return nil, err
	}
	return root.bytes(), nil
}

// continuesThread reports whether a member of a body leaves the history to the provider. Only a thread's first
// request is known to hold all of it.
func continuesThread(member *node) bool {
	if member.key != "thread" || string(member.raw()) == "null" {
		return false
	}
	thread, err := parse(member.raw())
	return err != nil || thread.text("type") != "create" || thread.text("previous_message_id") != ""
}

// structure masks an object of the given level, or an array of them.
func (r *request) structure(n *node, at level) error {
	children, isObject := n.children, n.raw()[0] == '{'
	switch {
	case at == levelBody:
		children = slices.SortedStableFunc(slices.Values(children), func(a, b *node) int { return promptOrder[a.key] - promptOrder[b.key] })
	case at == levelTool && isObject:
		r.tools = append(r.tools, n.text("name"))
	case at == levelMessage && isObject:
		r.role = n.text("role")
	case at == levelBlock && r.role == "assistant" && isSigned(n):
		r.conversation.Observe(n.raw())
		return nil
	}
	for _, child := range children {
		inner, known := at, true
		if isObject {
			inner, known = at.below(child.key)
		}
		var err error
		if known && child.opened {
			err = r.structure(child, inner)
		} else if !isHandle(child.key, child.raw()) {
			err = r.content(child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// content masks all of a node. A key that is spelled like the API's own stays,
// even if it is also a keyword of the project.
func (r *request) content(n *node) error {
	value, err := r.conversation.MaskMember(n.key, n.raw())
	if err != nil {
		return err
	}
	n.set(value)
	if strings.Trim(n.key, "abcdefghijklmnopqrstuvwxyz_") == "" {
		return nil
	}
	key, err := r.conversation.MaskJSON(quote(n.key))
	if err == nil && unquote(key) != n.key {
		n.from, n.edited = n.start, slices.Concat(key, []byte(":"), value)
	}
	return err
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
func isSigned(block *node) bool {
	kind := block.text("type")
	return kind == "thinking" && block.text("signature") != "" || kind == "redacted_thinking"
}

// isHandle reports whether a member is one of the API's names, ids or opaque
// values, which a token would make invalid.
func isHandle(key string, value []byte) bool {
	switch key {
	case "type", "role", "model", "id", "tool_use_id", "name", "tool_name", "server_name", "encrypted_content", "encrypted_index":
		return value[0] == '"' && !bytes.ContainsAny(value, ` @\`)
	}
	return false
}
