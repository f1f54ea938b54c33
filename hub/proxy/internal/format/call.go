package format

import (
	"bytes"
	"errors"
	"iter"
	"slices"
	"strings"

	"speedwave/hub/pii"
)

// A stop is a reason not to run a tool call. No API lets a proxy fail a call, so the call gets the name of a tool that
// does not exist, and no input. The client answers with an error and goes on, and in later requests that name says
// what the model is to hear. A stop thus needs no state, and works for any tool of any client.
type stop struct {
	cause        error
	prefix, text string
}

var stops = []stop{
	{pii.ErrSecret, "not_run_secret_needs_edit_tool__", "it held the token of a secret, which would have been used " +
		"in place of the secret. Secrets are restored only in your edit tools, so change the file with one of those. " +
		"Have a command read a secret from its file or variable, and elsewhere leave the token out"},
	{pii.ErrWithheld, "not_run_withheld_bytes__", pii.ErrWithheld.Error()},
	{pii.ErrSyntax, "not_run_value_is_syntax__", pii.ErrSyntax.Error()},
	{pii.ErrDamaged, "not_run_damaged_token__", "it held a token that is cut, altered, encoded or not known any more, " +
		"so its value could not be put back. Copy each token whole, and read its source again if that is gone. " +
		"Text that only looks like a token can be written once it has come from the user or a tool"},
}

// Stopped recognises the name of a call that was stopped. It returns the tool's own name, and the reason.
func Stopped(name string) (tool, why string, stopped bool) {
	for _, s := range stops {
		if tool, ok := strings.CutPrefix(name, s.prefix); ok {
			return tool, "Speedwave did not run this call, and dropped its input, because " + s.text +
				". The tool itself works, whatever the client says next.\n\n", true
		}
	}
	return name, "", false
}

// Call restores the whole input of a call of the client's tool, and returns the name and the input that the client is
// to get. given are the parts of the masked request that came from a person or a tool.
func (c Checkpoint) Call(name string, input []byte, given iter.Seq[[]byte]) (string, []byte) {
	// An editing tool takes file content, which is text even where it is a number.
	edits := c.Rules.EditsFiles(name)
	runs := !edits && bytes.Contains(input, []byte(`"command"`))
	input, err := c.RestoreInput(input, pii.Target{JSON: true, Secrets: edits, KeepStrings: edits, Command: runs}, given)
	if i := slices.IndexFunc(stops, func(s stop) bool { return errors.Is(err, s.cause) }); i >= 0 {
		return stops[i].prefix + name, nil
	}
	return name, input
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
