package kit

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"bytes"
	"fmt"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"speedwave/hub/text"
)

// Closest returns the items that have the typed name, or else those that have it in another letter case, or else with
// other accents. Several mean that it is ambiguous. An item has a name for each of the given functions.
func Closest[T any](items []T, typed string, names ...func(T) string) (found []T) {
	plain := func(name string) string { return text.Fold(Caseless(name)) }
	for _, form := range []func(string) string{strings.TrimSpace, Caseless, plain} {
		wanted := form(typed)
		found = Filter(items, func(item T) bool {
			return slices.ContainsFunc(names, func(name func(T) string) bool { return form(name(item)) == wanted })
		})
		if len(found) > 0 {
			break
		}
	}
	return found
}

// Caseless is the same for names that differ in letter case, in spacing, or in how Unicode composes their letters.
func Caseless(name string) string {
	return strings.ToLower(norm.NFC.String(strings.Join(strings.Fields(name), " ")))
}

// Keeps reports whether a text holds all of the one that it replaces, so that
// nothing is lost. Line ends and space around the text do not count.
func Keeps(text, former string) bool {
	return strings.Contains(strings.ReplaceAll(text, "\r", ""), strings.TrimSpace(strings.ReplaceAll(former, "\r", "")))
}

// DecodeText converts a file to UTF-8 from the encoding that the argument "encoding" names. A byte order mark overrules
// the name.
func DecodeText(data []byte, name string) ([]byte, error) {
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("encoding: unknown %q; use a name such as windows-1250, iso-8859-2 or utf-16le", name)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), data)
	if err != nil || bytes.ContainsRune(decoded, '\ufffd') {
		return nil, fmt.Errorf("encoding: the file is not valid %s; try another encoding", name)
	}
	return decoded, nil
}
