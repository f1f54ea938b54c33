package pii

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// A handle is the payload of a token inside a script: a number in a few rare letters, which no search finds by chance.
// Spellings of a value that differ only in case have the same letters. Those are all in lower case for the value in
// lower case, all in upper case for the value in upper case, and mixed for the others, so that a token changes case
// with its text.
const (
	handleLetters = "jqxz"
	handleLength  = 16
	allUpper      = 1<<handleLength - 1
)

// handles are the values behind the tokens of one script.
type handles struct {
	// base is added to each number. It is random, so that a handle which has strayed into another script is not valid.
	base    uint32
	numbers map[sealed]uint32 // by the value in lower case
	entries []handleEntry
	bytes   int // of their values
}

type handleEntry struct {
	sealed          // in lower case
	mixed  []string // the other spellings
}

func newHandles() handles { return handles{base: rand.Uint32(), numbers: map[sealed]uint32{}} }

// appendToken appends the token that stands for a value.
func (h *handles) appendToken(dst []byte, held sealed) []byte {
	spelled := held.value
	held.value = strings.ToLower(spelled)
	number, known := h.numbers[held]
	// The search of mixed stays short, as a value with very many spellings starts a new entry.
	if !known || len(h.entries[number].mixed) == 1<<10 {
		held.value, number = strings.Clone(held.value), uint32(len(h.entries))
		h.bytes += len(held.value)
		h.numbers[held], h.entries = number, append(h.entries, handleEntry{sealed: held})
	}
	capitals := h.entries[number].capitalsFor(spelled)
	dst = append(append(append(dst, '['), held.category...), mark...)
	for i := range handleLength {
		dst = append(dst, handleLetters[(h.base+number)>>(2*i)&3]-byte(capitals>>i&1)*('a'-'A'))
	}
	return append(dst, ']')
}

// capitalsFor returns a bit for each letter of the handle that is in upper case for a spelling.
func (e *handleEntry) capitalsFor(spelled string) int {
	switch spelled {
	case e.value:
		return 0
	case strings.ToUpper(e.value):
		return allUpper
	}
	if !slices.Contains(e.mixed, spelled) {
		e.mixed = append(e.mixed, strings.Clone(spelled))
	}
	return slices.Index(e.mixed, spelled) + 1
}

// open returns what a token stands for, if its payload is one of these handles.
func (h *handles) open(t token) (sealed, bool) {
	var number uint32
	capitals := 0
	for i := range len(t.payload) {
		letter := strings.IndexByte(handleLetters, t.payload[i]|('a'-'A'))
		if letter < 0 {
			return sealed{}, false
		}
		if number |= uint32(letter) << (2 * i); t.payload[i] < 'a' {
			capitals |= 1 << i
		}
	}
	number -= h.base
	if len(t.payload) != handleLength || number >= uint32(len(h.entries)) || h.entries[number].category != t.category {
		return sealed{}, false
	}
	e := h.entries[number]
	switch {
	case capitals == allUpper:
		e.value = strings.ToUpper(e.value)
	case capitals > len(e.mixed):
		return sealed{}, false
	case capitals > 0:
		e.value = e.mixed[capitals-1]
	}
	return e.sealed, true
}

// HasToken reports whether a text holds what looks like a token.
func HasToken(text string) bool { return strings.Contains(text, mark) }

// A Head is the place of a token's category and mark in a text.
type Head struct {
	Start, End int
	// Email says that the token stands for the part of an e-mail address before the "@".
	Email bool
}

// Heads returns those of the tokens in a text.
func Heads(text string) (heads []Head) {
	for t, ok := nextToken(text, 0); ok; t, ok = nextToken(text, t.end) {
		start := t.start + strings.Index(text[t.start:], t.category)
		heads = append(heads, Head{start, start + len(t.category) + len(mark), t.category == emailCategory})
	}
	return heads
}
