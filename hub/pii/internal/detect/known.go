package detect

import (
	"cmp"
	"slices"
	"strings"
)

const (
	shortestRecalled = 6
	filterBits       = 16
)

// Known finds values that were seen before, in one pass however many there are:
// a bit filter on each position's first bytes rules out nearly all of them.
type Known struct {
	kinds    map[string]Kind
	outlines map[string][]outline // of the values with these first bytes, longest first
	filter   [1 << filterBits / 64]uint64
}

// An outline is enough of a value to rule it out without a look-up.
type outline struct {
	length int
	last   byte
}

// Add makes a value known, unless it is too ordinary to stand for itself.
func (m *Known) Add(value string, k Kind) {
	if _, known := m.kinds[value]; known || isOrdinary(value) {
		return
	}
	if m.kinds == nil {
		m.kinds, m.outlines = map[string]Kind{}, map[string][]outline{}
	}
	value = strings.Clone(value) // or it would hold on to all of its text
	m.kinds[value] = k
	head := value[:shortestRecalled]
	own := outline{len(value), value[len(value)-1]}
	order := func(a, b outline) int { return cmp.Or(b.length-a.length, cmp.Compare(a.last, b.last)) }
	if at, found := slices.BinarySearchFunc(m.outlines[head], own, order); !found {
		m.outlines[head] = slices.Insert(m.outlines[head], at, own)
	}
	var window uint64
	for _, c := range []byte(head) {
		window = window<<8 | uint64(c)
	}
	bit := filterBit(window)
	m.filter[bit/64] |= 1 << (bit % 64)
}

// filterBit hashes the last shortestRecalled bytes of a window.
func filterBit(window uint64) uint64 {
	return (window << (64 - 8*shortestRecalled)) * 0x9e3779b97f4a7c15 >> (64 - filterBits)
}

// Recall appends the places of known values in text[from:].
func (m *Known) Recall(spans []Span, text string, from int) []Span {
	if m.kinds == nil {
		return spans
	}
	var window uint64
	for i := from; i < len(text); i++ {
		window = window<<8 | uint64(text[i])
		bit := filterBit(window)
		start := i + 1 - shortestRecalled
		if m.filter[bit/64]&(1<<(bit%64)) == 0 || start < from {
			continue
		}
		for _, o := range m.outlines[text[start:i+1]] {
			if start+o.length > len(text) || text[start+o.length-1] != o.last {
				continue
			}
			if k, known := m.kinds[text[start:start+o.length]]; known {
				from = start + o.length
				spans = append(spans, Span{Start: start, End: from, Kind: k, recalled: true})
				break
			}
		}
	}
	return spans
}

// isOrdinary reports whether a value is too short or common to stand for
// itself: a password "postgres" must not hide every mention of the database.
func isOrdinary(value string) bool {
	const longestWord, shortestNumber = 12, 7
	switch {
	case len(value) < shortestRecalled:
		return true
	case only(value, digit):
		return len(value) < shortestNumber
	}
	return len(value) <= longestWord && only(value, letter) && (only(value[1:], lower) || value == strings.ToUpper(value))
}
