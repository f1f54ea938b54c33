package search

import (
	"slices"
	"sort"
	"strings"
)

// A vocabulary is the words of a catalogue, sorted.
type vocabulary []string

// shortestSlip is the length from which a word may be taken for a typo.
const shortestSlip = 4

// startingWith returns the words that start with prefix.
func (v vocabulary) startingWith(prefix string) []string {
	start, _ := slices.BinarySearch(v, prefix)
	rest := v[start:]
	return rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i], prefix) })]
}

// corrections returns the words that are one typo away. People rarely miss the first letter, and words that differ
// there are usually different words.
func (v vocabulary) corrections(word string) []string {
	var found []string
	for _, known := range v.startingWith(word[:1]) {
		if len(known) >= shortestSlip && oneSlip(word, known) && isASCII(known) {
			found = append(found, known)
		}
	}
	return found
}

// oneSlip reports whether a letter was added, dropped, changed or swapped with the next.
func oneSlip(a, b string) bool {
	same := commonPrefix(a, b)
	a, b = a[same:], b[same:]
	if len(a) > len(b) {
		a, b = b, a
	}
	switch {
	case b == "":
		return false
	case len(a) != len(b):
		return a == b[1:]
	}
	return a[1:] == b[1:] || a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
}

func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// segment cuts a run-together word into the fewest known words, or returns nil.
func segment(word string, known func(string) bool) []string {
	const shortestPart = 2
	if len(word) < 5 || len(word) > longestWord {
		return nil
	}
	// parts[i] is the least number of words that spell word[i:], and next[i] where the first ends.
	var parts, next [longestWord + 1]uint8
	for i := len(word) - shortestPart; i >= 0; i-- {
		for end := i + shortestPart; end <= len(word); end++ {
			if end < len(word) && parts[end] == 0 || end-i == len(word) || parts[i] != 0 && parts[end] >= parts[i] {
				continue
			}
			if known(word[i:end]) {
				parts[i], next[i] = parts[end]+1, uint8(end)
			}
		}
	}
	var found []string
	for i := 0; parts[i] != 0; i = int(next[i]) {
		found = append(found, word[i:next[i]])
	}
	return found
}
