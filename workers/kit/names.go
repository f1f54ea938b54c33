package kit

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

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
