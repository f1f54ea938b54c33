package anthropic

import (
	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

// A reply decides where the tokens in the provider's answer are restored.
type reply struct {
	format.Checkpoint
	request []byte       // masked
	tools   []string     // the names that the request defined
	blocks  []*openBlock // of a stream
	calls   []*heldCall  // of a stream, in order
}

func (r *reply) Whole(body []byte) []byte {
	message, err := format.Parse(body, structure...)
	if err != nil || message.Get("content") == nil {
		return body
	}
	for _, block := range message.Get("content").Children {
		if r.isClientsCall(block) {
			r.restoreCall(block, nil)
		} else if target, ok := targetOf(block); ok {
			r.restoreMembers(block, target, "text", "citations", "input")
		}
	}
	return message.Bytes()
}

// isClientsCall reports whether a block calls a tool that knows nothing of tokens, and has not run yet.
func (r *reply) isClientsCall(block *format.Node) bool {
	return block.Text("type") == "tool_use" && block.Text("name") != "" && !format.IsHubTool(block.Text("name"), r.tools)
}

// restoreCall restores or stops a call. It returns what is to be sent for the part of its input that was streamed.
func (r *reply) restoreCall(block *format.Node, streamed []byte) []byte {
	tool, member := block.Text("name"), block.Get("input")
	name, input := r.Call(tool, member.Raw(), r.given)
	if name == tool {
		name, streamed = r.Call(tool, streamed, r.given)
	}
	if name != tool {
		block.Get("name").Set(mcpwire.AppendQuoted(nil, name))
		input, streamed = []byte("{}"), nil
	}
	if member != nil {
		member.Set(input)
	}
	return streamed
}

// given yields the parts of the request that the model did not write. The tools' definitions only describe tokens.
func (r *reply) given(yield func([]byte) bool) {
	root, err := format.Parse(r.request, "messages")
	if err != nil || !yield(root.Get("system").Raw()) || root.Get("messages") == nil {
		return
	}
	for _, message := range root.Get("messages").Children {
		if message.Text("role") != "assistant" && !yield(message.Raw()) {
			return
		}
	}
}

// restoreMembers restores whole members of a content block or delta.
func (r *reply) restoreMembers(block *format.Node, target pii.Target, keys ...string) {
	if !target.JSON {
		target.JSON, target.KeepStrings = true, true
	}
	for _, key := range keys {
		if m := block.Get(key); m != nil {
			m.Set([]byte(r.NewStream(target).End(string(m.Raw()))))
		}
	}
}

// targetOf says how the text or input of a block other than a client's call is restored, if at all.
func targetOf(block *format.Node) (pii.Target, bool) {
	switch block.Text("type") {
	case "text":
		return pii.Target{Secrets: true}, true
	case "tool_use":
		return pii.Target{JSON: true, Sealed: true}, true
	case "server_tool_use", "mcp_tool_use":
		return pii.Target{JSON: true}, true
	}
	return pii.Target{}, false
}
