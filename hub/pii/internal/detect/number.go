package detect

import (
	"slices"
	"strings"
)

const (
	maxGroups = 14 // an account number written in pairs has 13
	maxDigits = 26
	minDigits = 7
	// zeroFraction is what a program adds that has taken an identifier for a floating-point number.
	zeroFraction = ".0"
)

// A group is a run of digits in a number.
type group struct {
	end       int  // in the text, after any closing parenthesis
	size      int  // in digits
	separator byte // what stands before it: ' ', '-', '.', '/' or 0
	bracketed bool
}

// A number is a run of digit groups that may be an identifier.
type number struct {
	scanner    *Scanner
	start, end int
	plus       bool
	groups     []group
	digits     []byte
	// attached is set for the tail of a code or path, as in ZAM-0603202021.
	attached bool
	// partial is set if the run of digit groups goes on before or after the number.
	partial bool

	labelled bool
	near     labels
}

// readNumber reads the run of digit groups at start. Since spaces also separate
// numbers from each other, it tries the longest reading first and then the
// ones that end at an earlier space.
func (s *Scanner) readNumber(start int) int {
	// Digits may follow a label, as in NIP5213467894 or pesel_44051401359, but not any other word.
	glued := is(s.text[start], digit) && is(byteAt(s.text, start-1), wordByte)
	if glued {
		word := skipBack(s.text, start, letter|underscore)
		if start-word > longestLabel || is(byteAt(s.text, word-1), digit) || isPercentEscape(s.text, word-1) {
			return skip(s.text, start, wordByte)
		}
	}
	var buffer [maxGroups]group
	groups, digits, next := readGroups(buffer[:0], s.text, start)
	if digits < minDigits {
		return next
	}
	n, runEnd := &s.number, groups[len(groups)-1].end
	n.groups, n.digits = append(n.groups[:0], groups...), n.digits[:0]
	for _, c := range []byte(s.text[start:runEnd]) {
		if is(c, digit) {
			n.digits = append(n.digits, c)
		}
	}
	before := byteAt(s.text, start-1)
	for count := len(groups); digits >= minDigits; count-- {
		last := groups[count-1]
		end, ok := s.numberEnd(last.end)
		valueEnd := end
		if !ok && count == 1 && len(groups) == 2 && s.text[last.end:runEnd] == zeroFraction {
			valueEnd = runEnd
			_, ok = s.numberEnd(runEnd)
		}
		if ok && !last.bracketed {
			*n = number{
				scanner: s, start: start, end: end, groups: n.groups[:count], digits: n.digits[:digits],
				plus:     s.text[start] == '+' || strings.HasPrefix(s.text[start:], "(+"),
				attached: glued || before == '/' || is(before, hyphen|dot) && is(byteAt(s.text, start-2), alnum),
				partial:  count < len(groups) || before == ' ' && is(byteAt(s.text, start-2), digit),
			}
			for k := range s.Categories {
				if valid := s.Categories[k].number; valid != nil && valid(n) {
					s.listEnd, s.listLabels = n.end, n.labels()
					return s.foundOf(Kind(k), start, valueEnd)
				}
			}
		}
		digits -= last.size
	}
	return next
}

// readGroups appends the groups at start, and returns how many digits they have and where the next number could start.
func readGroups(groups []group, text string, start int) (_ []group, digits, next int) {
	at := start
	if text[at] == '+' {
		at++
	}
	var separator byte
	for len(groups) < maxGroups {
		first := at
		bracketed := byteAt(text, at) == '('
		if bracketed {
			first++
			if at == start && byteAt(text, first) == '+' {
				first++
			}
		}
		end := skip(text, first, digit)
		size := end - first
		if size == 0 || digits+size > maxDigits || bracketed && (size > 5 || byteAt(text, end) != ')') {
			break
		}
		if bracketed {
			end++
		}
		if len(groups) == 0 || next == groups[len(groups)-1].end && separator != ' ' {
			next = end
		}
		groups = append(groups, group{end: end, size: size, separator: separator, bracketed: bracketed})
		digits += size
		separator, at = readSeparator(text, end)
	}
	if !is(text[start], digit) {
		return groups, digits, start + 1 // the sign or parenthesis may not belong to the number
	}
	return groups, digits, skip(text, max(next, start), wordByte)
}

// readSeparator reads what may stand between two groups, in the spellings of
// word processors and URL queries too.
func readSeparator(text string, at int) (separator byte, next int) {
	switch c := byteAt(text, at); c {
	case '-', '.', '/':
		return c, at + 1
	case ' ', '+':
		if strings.HasPrefix(text[at:], " - ") || strings.HasPrefix(text[at:], " / ") {
			return ' ', at + 3
		}
		return ' ', at + 1
	case 0xc2, 0xe2:
		for _, wide := range [...]string{"\u00a0 ", "\u2009 ", "\u202f ", "\u2010-", "\u2011-", "\u2012-", "\u2013-"} {
			if size := len(wide) - 1; strings.HasPrefix(text[at:], wide[:size]) {
				return wide[size], at + size
			}
		}
	}
	return 0, at
}

// numberEnd reports whether a number can end at at, and takes in a phone's extension.
func (s *Scanner) numberEnd(at int) (int, bool) {
	text := s.text
	if byteAt(text, at) == 'x' && is(byteAt(text, at+1), digit) {
		if end := skip(text, at+1, digit); end-at <= 6 {
			return end, !is(byteAt(text, end), wordByte)
		}
	}
	c := byteAt(text, at)
	if is(c, alnum) || c == '%' && !isPercentEscape(text, at) {
		return at, false
	}
	separator, next := readSeparator(text, at)
	if c == ':' { // a time of day
		return at, !is(byteAt(text, at+1), digit) || at-skipBack(text, at, digit) > 2
	}
	return at, separator != '-' && separator != '.' || !is(byteAt(text, next), digit)
}

// labels returns what the words near the number say that it is.
func (n *number) labels() labels {
	if !n.labelled {
		n.labelled, n.near = true, n.scanner.labelsAt(n.start)
	}
	return n.near
}

// shaped reports whether the groups have these sizes.
func (n *number) shaped(sizes ...int) bool { return hasSizes(n.groups, sizes...) }

func hasSizes(groups []group, sizes ...int) bool {
	return slices.EqualFunc(groups, sizes, func(g group, size int) bool { return g.size == size })
}

// joinedBy reports whether nothing but the given separators stands between the digits.
func (n *number) joinedBy(separators string) bool {
	for _, g := range n.groups[1:] {
		if g.bracketed || !among(g.separator, separators) {
			return false
		}
	}
	return !n.plus && !n.groups[0].bracketed && n.end == n.groups[len(n.groups)-1].end
}

// standsAlone reports whether nothing suggests that the number is something else.
func (n *number) standsAlone() bool {
	return !n.attached && (!n.partial || n.joinedBy("-")) && n.labels()&labelOther == 0 && !n.hasUnit()
}

// inDump reports whether the number is a stretch of a longer row of equal
// groups, such as a hex dump or an account number.
func (n *number) inDump() bool {
	text, size := n.scanner.text, n.groups[0].size
	if len(n.groups) == 1 || !n.joinedBy(" ") || n.groups[1].size != size {
		return false
	}
	gap := 1
	if size == 2 {
		gap = 2 // between the halves of a line of bytes
	}
	// One neighbour without a digit may be a word, such as "de".
	evidence := 0
	weigh := func(distance int, word string) bool {
		fits := distance <= gap && len(word) == size && only(word, hexDigit)
		if fits {
			if evidence++; classesOf(word)&digit != 0 {
				evidence++
			}
		}
		return fits && evidence < 2
	}
	for at, more := n.start, true; more; {
		end := skipBack(text, at, blank)
		start := skipBack(text, end, alnum)
		at, more = start, weigh(at-end, text[start:end])
	}
	for at, more := n.end, true; more; {
		start := skip(text, at, blank)
		end := skip(text, start, alnum)
		at, more = end, weigh(start-at, text[start:end])
	}
	return evidence >= 2
}

// hasUnit reports whether the next word makes the number a quantity.
func (n *number) hasUnit() bool {
	text := n.scanner.text
	return byteAt(text, n.end) == ' ' && units[text[n.end+1:skip(text, n.end+1, wordByte|foreign)]]
}

var units = setOf(`B kB KB KiB MB bytes ns µs ms zł PLN EUR USD`)

// value reads digits[from:to] as a decimal number.
func (n *number) value(from, to int) int {
	v := 0
	for _, c := range n.digits[from:to] {
		v = v*10 + int(c-'0')
	}
	return v
}
