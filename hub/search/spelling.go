package search

import (
	"hash/fnv"
	"maps"
	"slices"
	"strings"
)

// A speller finds the catalogue's words that are close to a given one.
type speller struct {
	sorted []string
	// nearby is sorted, and holds hash<<32 | index in sorted for each word and
	// for each way to drop one of its letters. Words that are one slip apart
	// share a hash, so a look-up costs the same for any size of vocabulary.
	nearby []uint64
}

const shortestSlip = 4

func newSpeller(vocabulary map[string]termID) *speller {
	s := &speller{sorted: slices.Sorted(maps.Keys(vocabulary))}
	for i, word := range s.sorted {
		if len(word) >= shortestSlip && isASCII(word) {
			for drop := range len(word) + 1 {
				s.nearby = append(s.nearby, hashWithout(word, drop)|uint64(i))
			}
		}
	}
	slices.Sort(s.nearby)
	return s
}

func hashWithout(word string, drop int) uint64 {
	h := fnv.New32a()
	h.Write([]byte(word[:drop]))
	h.Write([]byte(word[min(drop+1, len(word)):]))
	return uint64(h.Sum32()) << 32
}

// corrections returns the words that are one slip of the finger away.
func (s *speller) corrections(word string) []string {
	var found []string
	for drop := range len(word) + 1 {
		hash := hashWithout(word, drop)
		for i, _ := slices.BinarySearch(s.nearby, hash); i < len(s.nearby) && s.nearby[i]>>32 == hash>>32; i++ {
			if known := s.sorted[uint32(s.nearby[i])]; oneSlip(word, known) && !slices.Contains(found, known) {
				found = append(found, known)
			}
		}
	}
	return found
}

// oneSlip reports whether a letter was added, dropped, changed or swapped with
// the next. People rarely miss the first letter, and words that differ there
// are usually different words.
func oneSlip(a, b string) bool {
	same := commonPrefix(a, b)
	a, b = a[same:], b[same:]
	if len(a) > len(b) {
		a, b = b, a
	}
	switch {
	case same == 0 || b == "":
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

// completions returns the first few words that start with prefix.
func (s *speller) completions(prefix string) []string {
	const most = 24
	start, _ := slices.BinarySearch(s.sorted, prefix)
	end := start
	for end < len(s.sorted) && end-start < most && strings.HasPrefix(s.sorted[end], prefix) {
		end++
	}
	return s.sorted[start:end]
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
