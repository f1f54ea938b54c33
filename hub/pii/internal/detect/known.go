package detect

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	shortestRecalled = 6
	filterBits       = 16
)

// Known finds values that were seen before, in one pass however many there are:
// a bit filter on each position's first bytes rules out nearly all of them.
type Known struct {
	// Strict is for the output of a script, which may have made anything of a name or an address. Their words are then
	// found in any letter case, cut short and run together. It must be set before the first value is added.
	Strict bool
	// Spared, if set, gives words in lower case that are taken for no name by themselves.
	Spared func() map[string]bool

	nameWords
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
	if _, known := m.kinds[value]; known {
		return
	}
	switch {
	case k == Person, m.Strict && (k == Address || k == Username):
		plain := value
		for _, layer := range recallLayers {
			plain = layer.Decode(plain)
		}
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
	time.DateOnly, "2006-01", "20060102", "2006/01/02", "1/2/2006", "01/02/2006", "02/01/2006", "2.01.2006", "02.01.2006",
	"2.1.2006", "02-01-2006", "January 2, 2006", "Jan 2, 2006", "Jan 02 2006", "2 January 2006", "2 Jan 2006", "02 Jan 2006",
}

// recallLayers are taken off a text before its words are looked up.
var recallLayers = append(layers[:len(layers):len(layers)], percentEscapes)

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

// Recall returns the places of known values in text. They may overlap.
func (m *Known) Recall(text string) (spans []Span) {
	if m.words != nil {
		encoded := make([]string, 0, 8)
		plain := text
		for _, layer := range recallLayers {
			encoded, plain = append(encoded, plain), layer.Decode(plain)
		}
		spans = m.recallWords(nil, plain)
		for i := len(recallLayers) - 1; i >= 0 && len(spans) > 0; i-- {
			recallLayers[i].Locate(encoded[i], spans)
		}
	}
	var window uint64
	for i, from := 0, 0; i < len(text) && m.kinds != nil; i++ {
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
			if k, known := m.kinds[text[start:start+o.length]]; known && !isInWord(text, start, start+o.length, k) {
				from = start + o.length
				spans = append(spans, Span{Start: start, End: from, Kind: k, recalled: true})
				break
			}
		}
	}
	return spans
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
