package catalog

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"speedwave/hub/internal/schema"
	"speedwave/hub/mcpwire"
)

// readingVerbs leaves out "query", "select" and "check", which also name tools that run statements or tick boxes.
var readingVerbs = []string{
	"browse", "count", "describe", "fetch", "find", "get", "inspect", "list", "look", "lookup", "read", "retrieve",
	"search", "show", "view",
}

// TypeOf returns a tool's type, and whether it is Delete only because the tool leaves out destructiveHint, whose
// default in MCP is true. A tool with no annotations whose name starts with a verb of reading counts as a Write: it
// runs without approval, but a name alone does not get it past a read-only switch. A pin covers both the name and the
// annotations, so a pinned tool keeps its type.
func TypeOf(name string, annotations json.RawMessage) (_ mcpwire.ToolType, undeclared bool) {
	hints := schema.Parse(annotations)
	switch destructive := hints.Get("destructiveHint"); {
	case hints.Get("readOnlyHint").Is(true):
		return mcpwire.Read, false
	case destructive.Is(true):
		return mcpwire.Delete, false
	case destructive.Is(false), saysNothing(hints) && slices.Contains(readingVerbs, firstWord(name)):
		return mcpwire.Write, false
	}
	return mcpwire.Delete, true
}

// saysNothing passes over null, which some SDKs write for each annotation that is not set.
func saysNothing(annotations *schema.Node) bool {
	for _, value := range annotations.Members() {
		if value.Kind() != schema.Null {
			return false
		}
	}
	return true
}

func firstWord(name string) string {
	name = camelCase(name)
	if end := strings.IndexFunc(name, func(r rune) bool { return !unicode.IsLower(r) }); end >= 0 {
		return name[:end]
	}
	return name
}
