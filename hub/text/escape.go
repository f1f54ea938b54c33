package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

var shortEscapes = map[rune]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}

// Escape makes one line that is safe to show to a person. Each character that a terminal would obey, or that hides or
// reorders text, is written as JSON would escape it, so compact JSON keeps its meaning.
func Escape(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else if short, ok := shortEscapes[r]; ok {
			b.WriteString(short)
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		}
	}
	return b.String()
}

// EscapeLines is [Escape] for text that keeps its layout: lines end in "\n", and a tab becomes four spaces.
func EscapeLines(s string) string {
	lines := strings.Split(strings.ReplaceAll(s, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = Escape(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

// A terminal's colours, as SGR parameters.
const Bold, Faint, Red, Green, Yellow, Cyan = "1", "2", "31", "32", "33", "36" //nolint:revive // one table

// Paint colours s, if that is wanted and a colour is given.
func Paint(wanted bool, color, s string) string {
	if !wanted || color == "" || s == "" {
		return s
	}
	return "\x1b[" + color + "m" + s + "\x1b[0m"
}
