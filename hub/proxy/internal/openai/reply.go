package openai

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

// A Reply restores whole objects of either API.
type Reply struct {
	format.Checkpoint
	tools  map[string]*format.Node // see request
	inJSON bool                    // the request asked for text that is JSON
}

// Whole implements [format.Reply].
func (r *Reply) Whole(body []byte) []byte {
	return Members.Edit(body, func(n *format.Node) { r.restore(n, "") })
}

// restore restores an object, or a list of them, which is the value of key. A reasoning item keeps its aliases, so
// that it goes back as it came.
func (r *Reply) restore(n *format.Node, key string) {
	kind := n.Text("type")
	if IsCall(n, key) {
		r.restoreCall(n)
		return
	}
	for _, child := range n.Children {
		switch sort := Members.Of(child.Key, kind); {
		case strings.Contains(kind, "reasoning"):
		case child.Opened:
			r.restore(child, cmp.Or(child.Key, key))
		case sort&(format.Text|format.Input) != 0 && mcpwire.IsString(child.Raw()):
			child.EditText(r.NewText(child.Key).End)
		case sort&(format.Text|format.Input) != 0:
			child.Set([]byte(r.NewStream(format.TextTarget(true)).End(string(child.Raw()))))
		}
	}
}

// NewText returns what restores the text of a member with this key.
func (r *Reply) NewText(key string) *pii.Stream {
	if key == "arguments" { // of a tool that the provider runs
		return r.NewStream(pii.Target{JSON: true})
	}
	return r.NewStream(format.TextTarget(r.inJSON && (key == "text" || key == "content" || key == "output_text")))
}

// builtIn are the items that call a tool of the client's which the API itself defines, and which so has no name.
var builtIn = []string{"apply_patch_call", "shell_call", "local_shell_call", "computer_call"}

// IsCall reports whether an object, which is the value of key, is a call that the client is to run.
func IsCall(n *format.Node, key string) bool {
	kind := cmp.Or(n.Text("type"), key)
	return kind == "function_call" || kind == "custom_tool_call" || key == "function" || key == "custom" ||
		slices.Contains(builtIn, kind) && n.Get("environment").Text("type") != "container_reference"
}

// restoreCall restores or stops a call. Some servers send its arguments as an object, and not in a string.
func (r *Reply) restoreCall(call *format.Node) {
	name, member := fullName(call.Text("namespace"), call), cmp.Or(call.Get("arguments"), call.Get("input"))
	if kind := call.Text("type"); slices.Contains(builtIn, kind) {
		name, member = strings.TrimSuffix(kind, "_call"), call
	} else if member == nil {
		return
	}
	input, quoted := member.Raw(), mcpwire.IsString(member.Raw())
	if quoted {
		input = mcpwire.AppendText(nil, input)
	}
	input, err := r.restoreInput(name, input, member.Key == "input")
	if err != nil && member == call {
		input = fmt.Appendf(nil, `{"type":"function_call","call_id":%s,"name":%q,"arguments":"{}"}`,
			mcpwire.JSON(call.Text("call_id")), format.StopPrefix(err)+name)
	} else if err != nil {
		call.Get("name").EditText(func(name string) string { return format.StopPrefix(err) + name })
		input = []byte("{}")
	}
	if quoted {
		input = mcpwire.AppendQuoted(nil, input)
	}
	member.Set(input)
}

// restoreInput restores the whole input of a tool, which is JSON unless it is freeform.
func (r *Reply) restoreInput(name string, input []byte, freeform bool) ([]byte, error) {
	edits := r.Rules.EditsFiles(name)
	switch {
	case format.IsHubTool(name, slices.Collect(maps.Keys(r.tools))):
		return []byte(r.NewStream(pii.Target{Sealed: true}).End(string(input))), nil
	case !freeform:
		return r.RestoreArguments(name, input)
	case !edits && isScript(r.tools[name]):
		return r.restoreScript(string(input))
	}
	return r.RestoreFor(input, pii.Target{Secrets: edits, Command: !edits}, name)
}
