package detect

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A class is a set of bytes. The scanner tests them with one table look-up. A byte may be in several classes or in
// none, so the complement of a set's bits does not stand for the other bytes.
type class uint32

const (
	lower class = 1 << iota
	upper
	digit
	underscore
	hyphen
	dot
	plusSlash
	hexLetter
	blank
	lineEnd
	quote
	backslash
	bracket
	angle
	equalsSign
	atSign
	colonSign
	invisible // a space or a control character
	foreign   // a byte of a character beyond ASCII

	codeMark   // what code, logs and URLs have, and headings do not
	recordMark // punctuation that [recordReader.mark] reads
	layoutMark // a byte without which a text has no key and no layout, encoded or not
	layerMark  // the first byte of what [Peel] takes off

	letter    = lower | upper
	alnum     = letter | digit
	wordByte  = alnum | underscore
	hexDigit  = digit | hexLetter
	base64URL = wordByte | hyphen
	base64Std = alnum | plusSlash
	space     = blank | lineEnd
)

// softBreak stands for an escaped line end. It ends a line, but not a quoted string.
const softBreak = '\f'

var classes = func() (table [256]class) {
	for class, bytes := range map[class]string{
		lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		digit: "0123456789", hexLetter: "abcdefABCDEF",
		underscore: "_", hyphen: "-", dot: ".", plusSlash: "+/", equalsSign: "=", atSign: "@", colonSign: ":",
		blank: " \t", lineEnd: "\r\n\f", quote: "\"'`", backslash: `\`, bracket: "[]", angle: "<>",
		codeMark: ":={}<>@$", recordMark: "{}[]<>:=@\n\f", layoutMark: "<:=@(|\t\n\f\\%", layerMark: "\x00\r\x1b\\",
	} {
		for _, c := range []byte(bytes) {
			table[c] |= class
		}
	}
	for c := range table {
		if c <= ' ' {
			table[c] |= invisible
		} else if c >= utf8.RuneSelf {
			table[c] = foreign
		}
	}
	return table
}()

func is(c byte, set class) bool { return classes[c]&set != 0 }

func among(c byte, bytes string) bool { return strings.IndexByte(bytes, c) >= 0 }

// byteAt returns s[i], or 0 outside s.
func byteAt(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// indexFrom returns the place of the first c in s from i on, or else the end of s.
func indexFrom(s string, i int, c byte) int {
	if next := strings.IndexByte(s[i:], c); next >= 0 {
		return i + next
	}
	return len(s)
}

// skip returns the end of the run of bytes in set that starts at i.
func skip(s string, i int, set class) int {
	for i < len(s) && is(s[i], set) {
		i++
	}
	return i
}

// skipBytes is skip for bytes that have no class of their own.
func skipBytes(s string, i int, bytes string) int {
	for i < len(s) && among(s[i], bytes) {
		i++
	}
	return i
}

// skipBack returns the start of the run of bytes in set that ends at i.
func skipBack(s string, i int, set class) int {
	for i > 0 && is(s[i-1], set) {
		i--
	}
	return i
}

// skipUntil returns the place of the first byte in set from i on, or else the end of s.
func skipUntil(s string, i int, set class) int {
	for ; i+4 <= len(s); i += 4 { // four bytes share one branch
		if b := s[i : i+4]; (classes[b[0]]|classes[b[1]]|classes[b[2]]|classes[b[3]])&set != 0 {
			break
		}
	}
	for i < len(s) && !is(s[i], set) {
		i++
	}
	return i
}

// skipBackUntil returns the place after the last byte in set before i, but goes back no further than floor.
func skipBackUntil(s string, floor, i int, set class) int {
	for floor = max(floor, 0); i > floor && !is(s[i-1], set); {
		i--
	}
	return i
}

// classesOf returns the classes that occur in s.
func classesOf(s string) (found class) {
	for i := range len(s) {
		found |= classes[s[i]]
	}
	return found
}

// only reports whether every byte of s is in set.
func only(s string, set class) bool { return skip(s, 0, set) == len(s) }

// backslashesBefore counts the backslashes that end at i.
func backslashesBefore(s string, i int) int { return i - skipBack(s, i, backslash) }

// backslashesAt counts the backslashes that start at i.
func backslashesAt(s string, i int) int { return skip(s, i, backslash) - i }

// isOneOf reports whether word is one of the others, in any letter case.
func isOneOf(word string, others ...string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		return len(word) == len(other) && strings.EqualFold(word, other)
	})
}

type wordSet map[string]bool

func setOf(words string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func (set wordSet) has(word string) bool { return set[word] }

// byMeaning returns the meaning of each word, from a list of words for each meaning.
func byMeaning[Meaning comparable](lists map[Meaning]string) map[string]Meaning {
	meanings := map[string]Meaning{}
	for meaning, list := range lists {
		for word := range strings.FieldsSeq(list) {
			meanings[word] = meaning
		}
	}
	return meanings
}
