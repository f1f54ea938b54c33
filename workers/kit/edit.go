package kit

import (
	"strings"
)

// Keeps reports whether a text holds all of the one that it replaces, so that
// nothing is lost. Line ends and space around the text do not count.
func Keeps(text, former string) bool {
	return strings.Contains(strings.ReplaceAll(text, "\r", ""), strings.TrimSpace(strings.ReplaceAll(former, "\r", "")))
}
