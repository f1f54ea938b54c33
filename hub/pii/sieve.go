package pii

import (
	"strings"
	"sync"
)

// A sieve finds the few places in a text where a value could begin, at the
// cost of one table look-up a byte and no branch that depends on words.
//
// It is a shift-or matcher for eight patterns of eight positions each: the
// byte before a place, and seven from it on. An entry has a byte for each
// position, in which a pattern's bit is clear if the pattern allows the
// entry's character there.
type sieve [256]uint64

// The patterns, as bits.
const (
	sieveNumber uint8 = 1 << iota
	sieveIBAN
	sievePunctuation
	sieveShortWords // flags and announcements
	sieveLongWords  // and the three bits above it, which share key prefixes and announcements

	sieveWidth = 8
)

var theSieve = sync.OnceValue(func() *sieve {
	s := new(sieve)
	for c := range s {
		s[c] = ^uint64(0)
	}
	in := func(set class, more string) byteSet {
		return func(c byte) bool { return is(c, set) || strings.IndexByte(more, c) >= 0 }
	}
	not := func(set class) byteSet { return func(c byte) bool { return !is(c, set) } }
	literal := func(text string) []byteSet {
		var sets []byteSet
		for i := range len(text) {
			sets = append(sets, in(0, text[i:i+1]))
		}
		return sets
	}
	anything := not(0)
	inNumber := in(digit|hyphen|dot|plusSlash|foreign, " ()")

	s.add(sieveNumber, not(digit), []byteSet{in(digit, "+(")}, inNumber)
	s.add(sieveIBAN, not(wordByte), []byteSet{in(letter, ""), in(letter, ""), in(digit, ""), in(digit, "")},
		func(c byte) bool { return is(c, letter) || inNumber(c) })
	s.add(sievePunctuation, anything, []byteSet{in(0, "@:=>%")}, anything)
	addWord := func(word string, rest byteSet) {
		pattern := sieveLongWords << (word[0] % 4)
		if len(word) < sieveWidth-1 && rest(' ') {
			pattern = sieveShortWords // it would let nearly anything through the later positions of the others
		}
		s.add(pattern, not(wordByte), literal(word), rest)
	}
	addWord("--", anything)
	addWord("-u ", anything)
	for _, a := range announcements {
		addWord(a.word, anything)
	}
	addWord("eyJ", in(base64URL, ""))
	for _, format := range keyFormats {
		for prefix := range strings.FieldsSeq(format.prefixes) {
			addWord(prefix, in(format.body, ""))
		}
	}
	return s
})

type byteSet func(c byte) bool

// add widens a pattern to take one byte of before, then one of each of head, then any number of rest.
func (s *sieve) add(pattern uint8, before byteSet, head []byteSet, rest byteSet) {
	for position := range sieveWidth {
		allows := rest
		if position == 0 {
			allows = before
		} else if position <= len(head) {
			allows = head[position-1]
		}
		for c := range s {
			if allows(byte(c)) {
				s[c] &^= uint64(pattern) << (8 * position)
			}
		}
	}
}

// A sifting is one pass of a sieve over a text, which it sees between zero bytes.
type sifting struct {
	sieve *sieve
	text  string
	read  int
	state uint64
}

func sift(text string) sifting {
	s := theSieve()
	return sifting{sieve: s, text: text, state: ^uint64(0xff) | s[0]}
}

// next returns the next place and the patterns that match there, or no patterns at the end.
func (s *sifting) next() (at int, patterns uint8) {
	const noMatch = 0xff << 56
	table, text, state, i := s.sieve, s.text, s.state, s.read
	for ; i < len(text); i++ {
		if state = state<<8 | table[text[i]]; state < noMatch {
			break
		}
	}
	if i >= len(text) {
		for ; i < len(text)+sieveWidth-2; i++ {
			if state = state<<8 | table[0]; state < noMatch {
				break
			}
		}
		if i >= len(text)+sieveWidth-2 {
			return 0, 0
		}
	}
	s.state, s.read = state, i+1
	return i - (sieveWidth - 2), ^uint8(state >> 56)
}
