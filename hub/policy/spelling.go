package policy

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

func isWildcard(glob string) bool { return strings.ContainsAny(glob, "*?") }

// words returns the words of a name or pattern, in lower case.
func words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(snake(name)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// fold makes the ways to write one name equal.
func fold(name string) string { return strings.Join(words(name), "") }

// spellings are a tool's folded name, without and with its worker's.
func spellings(t Tool) []string { return []string{fold(t.Name), fold(t.Worker) + fold(t.Name)} }

// isNear reports whether two folded names differ by one edit, by two if they are long, or in the order of letters.
func isNear(typed, name string) bool {
	return levenshtein.ComputeDistance(typed, name) <= min(2, max(1, len(name)/4)) || isAnagram(typed, name)
}

// isSlip reports whether letters inside a word were dropped, doubled or swapped. It is stricter than isNear, because a
// wildcard is often meant to match nothing yet, and "remove*" is no mistake for remote_list.
func isSlip(typed, word string) bool {
	if len(word) < 4 || typed == word || typed[0] != word[0] || typed[len(typed)-1] != word[len(word)-1] {
		return false
	}
	return isAnagram(typed, word) || len(typed) != len(word) && levenshtein.ComputeDistance(typed, word) == 1
}

func isAnagram(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}

// mayMeanWorker also takes a part of a name for the whole, as "crm" for "acme-crm", and the other way round.
func mayMeanWorker(typed, name string) bool {
	if isWildcard(typed) {
		return slices.ContainsFunc(words(name), func(word string) bool { return isSlip(fold(typed), word) })
	}
	return isNear(fold(typed), fold(name)) || slices.Contains(words(name), fold(typed)) || slices.Contains(words(typed), fold(name))
}

// nearest returns the methods whose names are closest to what was typed.
func nearest(typed string, tools []Tool) []string {
	const most = 3
	typed = fold(typed)
	distances := map[string]int{}
	var methods []string
	for _, t := range tools {
		if _, seen := distances[t.Method]; !seen {
			names := spellings(t)
			distances[t.Method] = min(levenshtein.ComputeDistance(typed, names[0]), levenshtein.ComputeDistance(typed, names[1]))
			methods = append(methods, t.Method)
		}
	}
	slices.SortStableFunc(methods, func(a, b string) int { return distances[a] - distances[b] })
	return methods[:min(most, len(methods))]
}
