package cli

import (
	"bytes"
	"encoding/json"

	"speedwave/hub/text"
)

// displayArguments lays out a call's arguments for the person who must judge them.
func displayArguments(arguments json.RawMessage) string {
	var indented bytes.Buffer
	if json.Indent(&indented, arguments, "", "  ") != nil {
		return text.Escape(string(arguments))
	}
	return text.EscapeLines(indented.String())
}
