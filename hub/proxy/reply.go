package proxy

import (
	"slices"
	"strings"

	"speedwave/hub/pii"
)

// A reply decides where the tokens in the provider's answer are restored. What
// it does not recognise passes with its tokens, which is always safe.
type reply struct {
	settings *settings
	tools    []string // the names that the request defined
	tally    *pii.Tally
}

// message restores a reply that came in one piece.
func (r *reply) message(body []byte) []byte {
	message, err := parse(body)
	if err != nil || message.get("content") == nil {
		return body
	}
	for _, block := range message.get("content").children {
		if target, ok := r.targetOf(block); ok {
			r.restoreMembers(block, target, "text", "citations", "input")
		}
	}
	return message.bytes()
}

// restoreMembers restores whole members of a content block or delta.
func (r *reply) restoreMembers(block *node, target pii.Target, keys ...string) {
	if !target.JSON {
		target.JSON, target.KeepStrings = true, true
	}
	for _, key := range keys {
		if m := block.get(key); m != nil {
			m.set([]byte(r.settings.engine.NewStream(target, r.tally).End(string(m.raw()))))
		}
	}
}

// targetOf says how a block's text or input is restored, if at all.
func (r *reply) targetOf(block *node) (pii.Target, bool) {
	switch block.text("type") {
	case "text":
		return pii.Target{Secrets: true}, true
	case "tool_use":
		name := block.text("name")
		// An editing tool takes file content, which is text even where it is a number.
		edits := r.settings.rules.EditsFiles(name)
		return pii.Target{JSON: true, Secrets: edits, KeepStrings: edits}, !r.isHubTool(name)
	case "server_tool_use", "mcp_tool_use":
		return pii.Target{JSON: true}, true
	}
	return pii.Target{}, false
}

// isHubTool reports whether a tool is one of the hub's two, which restore
// tokens themselves. Clients put a name of the user's choice before them, so a
// namesake is taken for another server's only if it was defined without its twin.
func (r *reply) isHubTool(name string) bool {
	for _, pair := range [][2]string{{"execute_code", "search_tools"}, {"search_tools", "execute_code"}} {
		if prefix, ok := strings.CutSuffix(name, pair[0]); ok {
			return prefix == "" || strings.Contains(strings.ToLower(prefix), "speedwave") ||
				slices.Contains(r.tools, prefix+pair[1]) || !slices.Contains(r.tools, name)
		}
	}
	return false
}
