package control

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

// Display lays out a call's arguments for the person who must judge them.
// Characters that a terminal would obey, or that hide or reorder text, are
// written as escapes.
func Display(arguments json.RawMessage) string {
	var indented bytes.Buffer
	if err := json.Indent(&indented, arguments, "", "  "); err != nil {
		return fmt.Sprintf("%q", arguments)
	}
	var b strings.Builder
	for _, r := range indented.String() {
		if r == '\n' || unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}
