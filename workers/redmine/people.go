package redmine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// matchPerson takes a full name, or else some words of one in any order, with or without accents.
// Of people who are equally near, it offers the earlier.
func (c choices) matchPerson(all []named, ref kit.Ref) (named, error) {
	all, words := slices.Clone(all), wordsOf(string(ref))
	// Two people whose names differ only in letter case are not told apart by it.
	matches := kit.Closest(all, kit.Caseless(string(ref)), func(n named) string { return kit.Caseless(n.Name) })
	if len(matches) == 0 && len(words) > 0 {
		matches = kit.Filter(all, func(n named) bool { return remoteness(n, words) == 0 })
	}
	switch len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		slices.SortStableFunc(all, func(a, b named) int { return remoteness(a, words) - remoteness(b, words) })
		return named{}, fmt.Errorf("%s: %w %q; pass the id of one of the nearest, %s, or see %s",
			c.argument, errUnknown, abridge(string(ref)), offer(all, 3), c.tool)
	}
	return named{}, fmt.Errorf("%s: %q is ambiguous among %d; pass the id of one of %s; %s tells them apart",
		c.argument, abridge(string(ref)), len(matches), offer(matches, 4), c.tool)
}

// offer lists people as JSON, whose key has their names masked. Only a few fit into an error once they are tokens.
func offer(people []named, most int) string {
	entry := func(person named) string { return fmt.Sprintf(`{"id":%d,"person":%q}`, person.ID, person.Name) }
	return "[" + strings.Join(kit.Each(people[:min(most, len(people))], entry), ",") + "]"
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(text.Fold(name), func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == '-' })
}

// remoteness counts the letters by which the words differ from those of a person's name.
func remoteness(person named, words []string) (sum int) {
	for _, word := range words {
		least := math.MaxInt16
		for _, own := range wordsOf(person.Name) {
			least = min(least, levenshtein.ComputeDistance(word, own))
		}
		sum += least
	}
	return sum
}
