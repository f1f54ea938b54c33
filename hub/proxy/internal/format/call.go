package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
)

// A stop is a reason not to run a tool call. No API lets a proxy fail a call, so the call gets the name of a tool that
// does not exist, and no input. The client answers with an error and goes on, and in later requests that name says
// what the model is to hear. A stop thus needs no state, and works for any tool of any client.
type stop struct {
	cause        error
	prefix, text string
}

// ErrMixed is for a script of the client's that could carry the hub's tokens to a tool that knows nothing of them.
var ErrMixed = errors.New("it calls execute_code together with another tool, which would get tokens in place of " +
	"their values. Call execute_code in a script of its own, and copy the tokens from its result into the next")

var errLines = errors.New("the value of a token has several lines, and in a patch all but the first would lack their " +
	"prefix. Leave that token out of the patch, also out of its context, and copy or move the value with a command")

var stops = []stop{
	{errLines, "not_run_value_has_lines__", errLines.Error()},
	{pii.ErrSecret, "not_run_secret_needs_edit_tool__", "it held the token of a secret, which would have been used " +
		"in place of the secret. Secrets are restored only in your edit tools, so change the file with one of those, " +
		"and in a script call no other tool beside it. Have a command read a secret from its file or variable, " +
		"and elsewhere leave the token out"},
	{pii.ErrWithheld, "not_run_withheld_bytes__", pii.ErrWithheld.Error()},
	{pii.ErrSyntax, "not_run_value_is_syntax__", pii.ErrSyntax.Error()},
	{ErrMixed, "not_run_hub_needs_own_script__", ErrMixed.Error()},
	{pii.ErrDamaged, "not_run_damaged_token__", "it held a token that is cut, altered, encoded or not known any more, " +
		"so its value could not be put back. Copy each token whole, and read its source again if that is gone. " +
		"Text that only looks like a token can be written once it has come from the user or a tool"},
}

// StopPrefix returns what goes before the name of a call that must not run because of err, or "" if it may.
func StopPrefix(err error) string {
	if i := slices.IndexFunc(stops, func(s stop) bool { return errors.Is(err, s.cause) }); i >= 0 {
		return stops[i].prefix
	}
	return ""
}

// NoteCall gives a call that was stopped its tool's own name back, and keeps the reason for [Masker.Explain].
func (m *Masker) NoteCall(call *Node, id string) {
	for _, s := range stops {
		if tool, ok := strings.CutPrefix(call.Text("name"), s.prefix); ok && !strings.ContainsAny(tool, ` @`) {
			call.Get("name").Set(mcpwire.AppendQuoted(nil, tool))
			m.stopped[id] = "Speedwave did not run this call, and dropped its input, because " + s.text +
				". The tool itself works, whatever the client says next.\n\n"
		}
	}
}

// Explain masks the client's answer to a call that was stopped, and puts the reason before it. It leaves
// any other answer alone. textType is the API's type for a part that is text.
func (m *Masker) Explain(content *Node, id, textType string) error {
	if content == nil || id == "" || m.stopped[id] == "" {
		return nil
	}
	answer, err := m.MaskMember("", content.Raw())
	reason := mcpwire.AppendQuoted(nil, m.stopped[id])
	switch {
	case err != nil:
		return err
	case answer[0] == '"':
		reason = slices.Concat(reason[:len(reason)-1], answer[1:])
	case answer[0] == '[' && len(content.Children) > 0:
		reason = fmt.Appendf(nil, `[{"type":%q,"text":%s},%s`, textType, reason, answer[1:])
	}
	content.SetMasked(reason)
	return nil
}

// commandKeys are the arguments in which clients' tools take what a shell will read.
var commandKeys = [][]byte{[]byte(`"command"`), []byte(`"commands"`), []byte(`"cmd"`), []byte(`"chars"`)}

// RestoreArguments restores the whole input of the client's tool, which is JSON. An error stops the call.
func (c *Checkpoint) RestoreArguments(name string, input []byte) ([]byte, error) {
	// An editing tool takes file content, which is text even where it is a number.
	edits := c.Rules.EditsFiles(name)
	runs := !edits && slices.ContainsFunc(commandKeys, func(key []byte) bool { return bytes.Contains(input, key) })
	return c.RestoreFor(input, pii.Target{JSON: true, Secrets: edits, KeepStrings: edits, Command: runs}, name)
}

// RestoreFor restores an input that goes to these tools. An error stops the call.
func (c *Checkpoint) RestoreFor(input []byte, target pii.Target, tools ...string) ([]byte, error) {
	lines := func(text []byte) int {
		if target.JSON {
			return bytes.Count(bytes.ReplaceAll(text, []byte(`\\`), nil), []byte(`\n`))
		}
		return bytes.Count(text, []byte("\n"))
	}
	restored, err := c.RestoreInput(input, target, c.given)
	if slices.Contains(tools, "apply_patch") && lines(restored) > lines(input) {
		return nil, errLines
	}
	return restored, err
}

// given yields the parts of the request that came from a person or a tool. The tools' definitions only describe tokens.
func (c *Checkpoint) given(yield func([]byte) bool) {
	root, _ := Parse(c.Sent, func(key string) bool { return key == "messages" || key == "input" })
	system := cmp.Or(root.Get("system"), root.Get("instructions"))
	history := cmp.Or(root.Get("messages"), root.Get("input"))
	if !yield(system.Raw()) || history.List() == nil && !yield(history.Raw()) {
		return
	}
	for _, item := range history.List() {
		byModel := item.Text("role") == "assistant" || item.Text("type") == "reasoning"
		if !byModel && !yield(cmp.Or(item.Get("content"), item.Get("output")).Raw()) {
			return
		}
	}
}

// IsHubTool reports whether a tool is one of the hub's two, which take sealed tokens and restore them themselves.
// Clients put a prefix of the user's choice before the names. So such a name counts as another server's only if the
// request defines it without the other of the two.
func IsHubTool(name string, defined []string) bool {
	for _, pair := range [][2]string{{"execute_code", "search_tools"}, {"search_tools", "execute_code"}} {
		if prefix, ok := strings.CutSuffix(name, pair[0]); ok {
			return prefix == "" || strings.Contains(strings.ToLower(prefix), "speedwave") ||
				slices.Contains(defined, prefix+pair[1]) || !slices.Contains(defined, name)
		}
	}
	return false
}
