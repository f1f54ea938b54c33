package hub

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"speedwave/hub/catalog"
	"speedwave/hub/mcpwire"
	"speedwave/hub/sandbox"
	"speedwave/hub/text"
)

// learn notes the shape of a result, for search and for the notices of this script.
func (x *execution) learn(ctx context.Context, tool *catalog.Tool, masked []byte) {
	tool.Learn(masked, x.isPersonal)
	if _, noted := x.read.Load(tool); !noted && tool.Type == mcpwire.Read && ctx.Value(depthKey{}) == nil {
		x.read.Store(tool, nil)
	}
}

func (x *execution) isPersonal(key string) bool { return x.script.AuditText(key) != key }

var (
	untyped = text.Pattern(`(\w+)\.(\S+)` + sandbox.ResultType)
	// takesEnvelopes matches the globals that do right by an envelope.
	takesEnvelopes = text.Pattern(`\b(?:paginate|collectPages|keep)\(`)
)

// noteUnread tells of a list in an envelope that the script has not opened. Taken for the list itself, or for another
// envelope, it looks empty and gives no error.
func (x *execution) noteUnread(code string, output sandbox.Output) {
	console := sync.OnceValue(func() string { return strings.Join(output.Console, "") })
	for key := range x.read.Range {
		tool := key.(*catalog.Tool)
		if names := tool.Envelope(); names != nil && !takesEnvelopes().MatchString(code) && !slices.ContainsFunc(names, func(name string) bool {
			return strings.Contains(output.Text, name) || strings.Contains(console(), name) ||
				regexp.MustCompile(`[.{,"']\s*`+regexp.QuoteMeta(name)+`\b`).MatchString(code)
		}) {
			x.notices.add("The script names no member of a result, so it may have missed the data: " + tool.Path + sandbox.ResultType + ".")
		}
	}
}

// withTypes fills in what a tool returns, where the sandbox has asked for that.
func (x *execution) withTypes(message string) string {
	const room = 240
	return untyped().ReplaceAllStringFunc(message, func(place string) string {
		parts, result := untyped().FindStringSubmatch(place), "a value that search_tools describes"
		if service := x.hub.current().objects[parts[1]]; service != nil && service.Tool(parts[2]) != nil {
			result = service.Tool(parts[2]).Result(room)
		}
		return parts[1] + "." + parts[2] + " returns " + result
	})
}
