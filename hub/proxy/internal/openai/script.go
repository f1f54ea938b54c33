package openai

import (
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
	"speedwave/hub/text"
)

var (
	// literals are JavaScript's strings, templates and comments.
	literals = text.Pattern(`(?s)"([^"\\\n]|\\.)*"|'([^'\\\n]|\\.)*'|\x60([^\x60\\]|\\.)*\x60|//[^\n]*|/\*.*?\*/`)
	// inTemplate finds a template's escapes and expressions.
	inTemplate = text.Pattern(`(?s)\\(\$|\\)?|\$\{[^}]*`)
	// toolUse has no name if a script takes a tool in another way than tools.name.
	toolUse = text.Pattern(`\btools\b(?:\s*\.\s*(\w+))?`)
)

// isScript reports whether a freeform tool is like Codex's exec, in which a model calls others as tools.name(...).
func isScript(tool *format.Node) bool {
	return strings.Contains(tool.Text("description"), "JavaScript")
}

// maskScript masks the strings of a script first, as their escapes would hide a value from the masking of the whole.
func (r *request) maskScript(input *format.Node) error {
	script := literals().ReplaceAllFunc(mcpwire.AppendText(nil, input.Raw()), func(literal []byte) []byte {
		if masked, err := r.MaskMember("", literal); err == nil { // it fails for a literal that is no JSON
			return masked
		}
		return literal
	})
	masked, err := r.MaskMember("", mcpwire.AppendQuoted(nil, script))
	input.SetMasked(masked)
	return err
}

// restoreScript treats a script as the hub's or an edit tool's input if it calls only those, and else as a command.
func (r *Reply) restoreScript(script string) ([]byte, error) {
	code := codeOf(script)
	var called []string
	for _, use := range toolUse().FindAllStringSubmatch(code, -1) {
		called = append(called, use[1])
	}
	only := func(is func(string) bool) bool {
		return len(called) > 0 && !slices.ContainsFunc(called, func(name string) bool { return !is(name) })
	}
	isHubs := func(name string) bool { return format.IsHubTool(name, called) }
	runsInHub := func(name string) bool { return isHubs(name) && strings.HasSuffix(name, "execute_code") }
	if only(isHubs) {
		return []byte(r.NewStream(pii.Target{Sealed: true}).End(script)), nil
	} else if slices.ContainsFunc(called, runsInHub) {
		return nil, format.ErrMixed
	}
	edits := only(r.Rules.EditsFiles)
	target := pii.Target{JSON: true, KeepStrings: true, Secrets: edits, Command: !edits}
	restored, err := r.RestoreFor([]byte(script), target, called...)
	if err == nil && codeOf(string(restored)) != code { // a value has ended its string, or stood in none
		return nil, pii.ErrSyntax
	}
	return restored, err
}

// codeOf returns a script without the text of its literals. A template's expressions stay. So do the escapes outside
// double quotes, which a raw template would not read, and which maskScript would not see through.
func codeOf(script string) string {
	return literals().ReplaceAllStringFunc(script, func(literal string) string {
		if literal[0] == '"' || literal[0] == '/' {
			return " "
		}
		return " " + strings.Join(inTemplate().FindAllString(literal, -1), " ") + " "
	})
}
