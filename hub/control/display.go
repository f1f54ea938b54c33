package control

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Display lays out a call's arguments for the person who must judge them.
// Characters that a terminal would obey, or that hide or reorder text, are
// written as escapes.
func Display(arguments json.RawMessage) string {
	var indented bytes.Buffer
	if err := json.Indent(&indented, arguments, "", "  "); err != nil {
		return fmt.Sprintf("%q", arguments)
	}
	return escape(indented.String())
}

// dialogWidth fits a dialog in a terminal of 80 columns.
const dialogWidth = 74

// DisplayBriefly is [Display] for a dialog that may show only the start of its
// first few lines, as Claude Code's does. The shortest arguments come first, so
// that a long text cannot push an id out of view.
func DisplayBriefly(arguments json.RawMessage) string {
	var compact bytes.Buffer
	var object map[string]json.RawMessage
	if json.Compact(&compact, arguments) != nil || json.Unmarshal(compact.Bytes(), &object) != nil || len(object) == 0 {
		return Display(arguments)
	}
	var members []string
	for key, value := range object {
		members = append(members, escape(fmt.Sprintf("%q: %s", key, value)))
	}
	slices.SortFunc(members, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	lines := []string{members[0]}
	for _, member := range members[1:] {
		if last := len(lines) - 1; len(lines[last])+len(", ")+len(member) <= dialogWidth {
			lines[last] += ", " + member
		} else {
			lines = append(lines, member)
		}
	}
	return strings.Join(lines, ",\n")
}

func escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		}
	}
	return b.String()
}
