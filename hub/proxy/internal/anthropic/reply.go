package anthropic

import (
	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

// A reply decides where the tokens in the provider's answer are restored.
type reply struct {
	format.Checkpoint
	tools  []string // the names that the request defined
	inJSON bool     // the request asked for text that follows a JSON schema
	signs  bool     // it asked for a compaction, which is signed

	// Of a stream:
	blocks []*openBlock
	calls  []*heldCall // in order
}

func (r *reply) Whole(body []byte) []byte {
	return members.Edit(body, func(n *format.Node) { r.restoreParts(n, 0) })
}

// restoreParts restores an object, or a list of them, by the table of members. depth counts the members "content" above it.
func (r *reply) restoreParts(n *format.Node, depth int) {
	if r.keepsAliases(n) {
		return
	} else if r.isClientsCall(n) {
		r.restoreCall(n, nil)
		return
	}
	for _, child := range n.Children {
		sort := members.Of(child.Key, n.Text("type"))
		switch {
		case child.Opened && child.Key == "content":
			r.restoreParts(child, depth+1)
		case child.Opened:
			r.restoreParts(child, depth)
		case child.Key == "input":
			child.Set([]byte(r.NewStream(r.inputTarget(n)).End(string(child.Raw()))))
		case sort == format.Input && child.Raw()[0] == '"':
			child.EditText(r.NewStream(r.inputTarget(n)).End)
		case child.Key == "text" && depth <= 1 && child.Raw()[0] == '"':
			child.EditText(r.NewStream(format.TextTarget(r.inJSON)).End)
		case sort&format.Text != 0:
			child.Set([]byte(r.NewStream(format.TextTarget(true)).End(string(child.Raw()))))
		}
	}
}

// keepsAliases reports whether a block is signed, or will be once its stream has ended.
func (r *reply) keepsAliases(block *format.Node) bool {
	return isSigned(block) || r.signs && block.Text("type") == "compaction"
}

// inputTarget is that of a tool's input that the client does not run as it is: the hub's, the provider's, or one that is
// not complete.
func (r *reply) inputTarget(block *format.Node) pii.Target {
	isClients := block.Text("type") == "tool_use" || block.Text("type") == "incomplete_tool_use"
	return pii.Target{JSON: true, Sealed: isClients && (block.Text("name") == "" || format.IsHubTool(block.Text("name"), r.tools))}
}

// isClientsCall reports whether a block calls a tool that knows nothing of tokens, and has not run yet.
func (r *reply) isClientsCall(block *format.Node) bool {
	return block.Text("type") == "tool_use" && block.Text("name") != "" && !format.IsHubTool(block.Text("name"), r.tools)
}

// restoreCall restores or stops a call. It returns what is to be sent for the part of its input that was streamed.
func (r *reply) restoreCall(block *format.Node, streamed []byte) []byte {
	tool, member := block.Text("name"), block.Get("input")
	input, err := r.RestoreArguments(tool, member.Raw())
	if err == nil {
		streamed, err = r.RestoreArguments(tool, streamed)
	}
	if err != nil {
		block.Get("name").Set(mcpwire.AppendQuoted(nil, format.StopPrefix(err)+tool))
		input, streamed = []byte("{}"), nil
	}
	if member != nil {
		member.Set(input)
	}
	return streamed
}
