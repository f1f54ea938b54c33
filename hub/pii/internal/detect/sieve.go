package detect

import (
	"iter"
	"sync"
)

// A sieve finds the few places in a text where a value could begin, at the
// cost of one table look-up a byte and no branch that depends on words.
//
// It is a shift-or matcher for eight patterns of eight positions each: the
// byte before a place, and seven from it on. An entry has a byte for each
// position, in which a pattern's bit is clear if the pattern allows the
// entry's character there.
type sieve struct {
	entries [256]uint64
	cues    [256][cueBuckets][]rowCue // by their first byte and a few bits of the next, in the order of the table
}

// A rowCue is a cue with the category that it belongs to.
type rowCue struct {
	cue
	kind Kind
}

// The patterns, as bits.
const (
	sieveNumber uint8 = 1 << iota
	sieveCode
	sievePunctuation
	sieveShortWords
	sieveLongWords // and the three bits above it, among which the words are shared out

	sieveWidth = 8
	cueBuckets = 8
)

var theSieve = sync.OnceValue(func() *sieve {
	s := new(sieve)
	for c := range s.entries {
		s.entries[c] = ^uint64(0)
	}
	inNumber := digit | hyphen | dot | plusSlash | foreign
	s.add(sieveNumber, not(digit), []byteSet{in(digit, "+(")}, in(inNumber, " ()"))
	s.add(sieveCode, not(wordByte), []byteSet{in(letter, ""), in(letter, ""), in(digit, ""), in(digit, "")},
		in(letter|inNumber, " ()"))
	s.add(sievePunctuation, anyByte, []byteSet{in(0, "%:")}, anyByte) // URL-encoding and data URLs
	for k, category := range Builtin() {
		for _, c := range category.cues {
			s.addCue(c)
			for next, cues := range s.cues[c.text[0]] {
				if len(c.text) == 1 || int(c.text[1])%cueBuckets == next {
					s.cues[c.text[0]][next] = append(cues, rowCue{c, Kind(k)})
				}
			}
		}
	}
	return s
})

type byteSet func(c byte) bool

func anyByte(byte) bool { return true }

func not(set class) byteSet { return func(c byte) bool { return !is(c, set) } }

func in(set class, more string) byteSet {
	return func(c byte) bool { return is(c, set) || among(c, more) }
}

func (s *sieve) addCue(c cue) {
	var head []byteSet
	for i := range len(c.text) {
		head = append(head, in(0, c.text[i:i+1]))
	}
	switch long := sieveLongWords << (c.text[0] % 4); {
	case c.inWord:
		s.add(sievePunctuation, anyByte, head, anyByte)
	case c.then != 0:
		s.add(long, not(wordByte), head, in(c.then, ""))
	case len(c.text) >= sieveWidth-1:
		s.add(long, not(wordByte), head, anyByte)
	default: // among the long words, it would let any byte through their later positions
		s.add(sieveShortWords, not(wordByte), head, anyByte)
	}
}

// add widens a pattern to take one byte of before, then one of each of head, then any number of rest.
func (s *sieve) add(pattern uint8, before byteSet, head []byteSet, rest byteSet) {
	for position := range sieveWidth {
		allows := rest
		if position == 0 {
			allows = before
		} else if position <= len(head) {
			allows = head[position-1]
		}
		for c := range s.entries {
			if allows(byte(c)) {
				s.entries[c] &^= uint64(pattern) << (8 * position)
			}
		}
	}
}

// places yields each place in text at which patterns match, and those patterns. It sees the text between zero bytes.
func (s *sieve) places(text string) iter.Seq2[int, uint8] {
	const noMatch, lag = 0xff << 56, sieveWidth - 2 // a match shows once the bytes after its place have been read
	return func(yield func(int, uint8) bool) {
		state := ^uint64(0xff) | s.entries[0]
		for i := range len(text) {
			if state = state<<8 | s.entries[text[i]]; state < noMatch && !yield(i-lag, ^uint8(state>>56)) {
				return
			}
		}
		for i := len(text); i < len(text)+lag; i++ {
			if state = state<<8 | s.entries[0]; state < noMatch && !yield(i-lag, ^uint8(state>>56)) {
				return
			}
		}
	}
}
