package anthropic

import (
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

// A reply decides where the tokens in the provider's answer are restored.
type reply struct {
	format.Checkpoint
	tools  []string     // the names that the request defined
	blocks []*openBlock // of a stream
}

func (r *reply) Whole(body []byte) []byte {
	message, err := format.Parse(body, structure...)
	if err != nil || message.Get("content") == nil {
		return body
	}
	for _, block := range message.Get("content").Children {
		if target, ok := r.targetOf(block); ok {
			r.restoreMembers(block, target, "text", "citations", "input")
		}
	}
	return message.Bytes()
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

// targetOf says how a block's text or input is restored, if at all.
func (r *reply) targetOf(block *format.Node) (pii.Target, bool) {
	switch block.Text("type") {
	case "text":
		return pii.Target{Secrets: true}, true
	case "tool_use":
		return r.ToolInput(block.Text("name"), r.tools)
	case "server_tool_use", "mcp_tool_use":
		return pii.Target{JSON: true}, true
	}
	return pii.Target{}, false
}
