package detect

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	shortestRecalled = 6
	filterBits       = 16
	// Each known value has a window of four bytes at each of its first stride places, so a search may skip the others.
	stride = shortestRecalled - 4 + 1
)

// Known finds values that were seen before, in one pass however many there are:
// a bit filter rules out nearly all places.
type Known struct {
	// Strict is for the output of a script, which may have made anything of a name or an address. Their words are then
	// found in any letter case, cut short and run together. It must be set before the first value is added.
	Strict bool
	// Spared, if set, gives words in lower case that are taken for no name by themselves.
	Spared func() map[string]bool

	nameWords
	kinds    map[string]Kind
	outlines map[string][]outline // of the values with these first bytes, longest first
	// filter has, for the hash of a window, a bit for each place that it has in some value.
	filter *[1 << filterBits]uint8
}

// An outline is enough of a value to rule it out without a look-up.
type outline struct {
	length int
	last   byte
}

// Add makes a value known, unless it is too ordinary to stand for itself.
func (m *Known) Add(value string, k Kind) {
	if _, known := m.kinds[value]; known {
		return
	}
	switch {
	case k == Person, m.Strict && (k == Address || k == Username):
		plain := Peel(value).Without(percentEscapes).Plain
		m.addWords(plain, k)
		m.addExact(plain, k)
		m.addExact(strings.ToLower(plain), k)
	case m.Strict && k == BirthDate && len(value) >= len("1.2.1984"):
		m.addDate(value)
	}
	m.addExact(value, k)
}

// addDate adds the other spellings of a date, and what is left of it when it is cut within its year.
func (m *Known) addDate(value string) {
	value, _, _ = strings.Cut(value, "T")
	for _, given := range dateSpellings {
		if date, err := time.Parse(given, value); err == nil {
			for _, layout := range dateSpellings {
				m.addExact(date.Format(layout), BirthDate)
			}
		}
	}
	for cut := 1; cut <= 2 && cut < len(value); cut++ {
		m.addExact(value[:len(value)-cut], BirthDate)
	}
}

// dateSpellings are what a script commonly makes of a date.
var dateSpellings = [...]string{
	time.DateOnly, "2006-01", "20060102", "2006/01/02", "1/2/2006", "01/02/2006", "02/01/2006",
	"2.01.2006", "02.01.2006", "2.1.2006", "02-01-2006",
	"January 2, 2006", "Jan 2, 2006", "Jan 02 2006", "2 January 2006", "2 Jan 2006", "02 Jan 2006",
}

// Renumber moves the values to their categories' places in a new table. One whose category has gone is a secret.
func (m *Known) Renumber(from, to []Category) {
	if m == nil {
		return
	}
	for value, k := range m.kinds {
		m.kinds[value] = SensitiveField
		if i := slices.IndexFunc(to, func(c Category) bool { return c.Name == from[k].Name }); i >= 0 {
			m.kinds[value] = Kind(i)
		}
	}
}

// Empty reports whether there is nothing to recall.
func (m *Known) Empty() bool { return m == nil || m.kinds == nil && m.words == nil }

func (m *Known) addExact(value string, k Kind) {
	if _, known := m.kinds[value]; known || isOrdinary(value) {
		return
	}
	if m.kinds == nil {
		m.kinds, m.outlines, m.filter = map[string]Kind{}, map[string][]outline{}, new([1 << filterBits]uint8)
	}
	value = strings.Clone(value) // or it would hold on to all of its text
	m.kinds[value] = k
	head := value[:shortestRecalled]
	own := outline{len(value), value[len(value)-1]}
	order := func(a, b outline) int { return cmp.Or(b.length-a.length, cmp.Compare(a.last, b.last)) }
	if at, found := slices.BinarySearchFunc(m.outlines[head], own, order); !found {
		m.outlines[head] = slices.Insert(m.outlines[head], at, own)
	}
	for at := range stride {
		m.filter[hashWindow(value[at:])] |= 1 << at
	}
}

// hashWindow hashes the first four bytes of s.
func hashWindow(s string) uint32 {
	return binary.LittleEndian.Uint32([]byte(s[:4])) * 0x9e3779b1 >> (32 - filterBits)
}

// Recall returns the places of known values in a text as it was written. They may overlap.
func (m *Known) Recall(t Text, limit Limit) (spans []Span) {
	if m.words != nil {
		t = t.Without(percentEscapes)
		spans = m.recallWords(t.Plain, limit)
		t.locateAll(spans)
	}
	if m.kinds == nil {
		return spans
	}
	text, filter, done := t.Written, m.filter, 0
	for at := nextWindow(filter, text, 0); at >= 0; at = nextWindow(filter, text, at+stride) {
		places := filter[hashWindow(text[at:])]
		for place := min(at, stride-1); place >= 0; place-- {
			if places>>place&1 == 0 || at-place < done {
				continue
			}
			if span, found := m.valueAt(text, at-place); found {
				spans, done = append(spans, span), span.End
				limit.Check(len(spans) / 2) // a name is found in both ways
			}
		}
	}
	return spans
}

// nextWindow returns the next place in steps of stride that passes the filter, or -1.
func nextWindow(filter *[1 << filterBits]uint8, text string, at int) int {
	for ; at <= len(text)-4; at += stride {
		if filter[hashWindow(text[at:at+4])] != 0 {
			return at
		}
	}
	return -1
}

// valueAt returns the longest known value that begins at start.
func (m *Known) valueAt(text string, start int) (Span, bool) {
	head := text[start:min(len(text), start+shortestRecalled)]
	if len(head) < shortestRecalled || m.filter[hashWindow(head)]&1 == 0 ||
		m.filter[hashWindow(head[stride-1:])]>>(stride-1) == 0 {
		return Span{}, false
	}
	for _, o := range m.outlines[head] {
		if end := start + o.length; end <= len(text) && text[end-1] == o.last {
			if k, known := m.kinds[text[start:end]]; known && !isInWord(text, start, end, k) {
				return Span{Start: start, End: end, Kind: k, preferred: true}, true
			}
		}
	}
	return Span{}, false
}

// isInWord reports whether a name, an address or a date is only a part of a longer word or number.
func isInWord(text string, start, end int, k Kind) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	if k == BirthDate {
		return unicode.IsDigit(before) || unicode.IsDigit(after)
	}
	escaped := byteAt(text, start-2) == '\\'
	return (k == Person || k == Username || k == Address) && (!escaped && joins(before, 'a') || joins('a', after))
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
