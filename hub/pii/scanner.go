package pii

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A scanner reads a text once, word by word, and calls a detector where a
// value of its kind could be. Each detector returns the offset to go on from.
// The spans that they propose may overlap, and know nothing of the rules' modes.
type scanner struct {
	text  string
	key   string // the JSON key that the text belongs to
	spans []span
	depth int // of percent-decoding

	buffer *numberBuffer

	// What has been read already, so that no detector reads a long run twice.
	authorityEnd, encodedEnd, keyEnd, valueEnd int

	// The last number found lends its labels to the next one in a list.
	listEnd    int
	listLabels labels
}

// maxPercentDepth allows for a URL in the query of another.
const maxPercentDepth = 2

// scan proposes the values in text.
func scan(rules *ruleSet, text, key string) []span {
	uncoloured := colourCodes.decode(text)
	s := scanner{text: nestedEscapes.decode(uncoloured), key: key}
	s.run()
	if rules.categories[kindIP].mode != modeOff {
		s.addresses()
	}
	s.spans = rules.match(s.spans, s.text, false)
	nestedEscapes.locate(uncoloured, s.spans)
	colourCodes.locate(text, s.spans)
	if isSecretMember(key, text) {
		s.found(kindSensitiveField, 0, len(text))
	} else if isCredentialHeader(key) {
		header := scanner{text: text, spans: s.spans}
		header.headerValue(key, 0)
		s.spans = header.spans
	}
	return rules.match(s.spans, text, true)
}

func (s *scanner) run() {
	text := s.text
	for i := 0; i < len(text); {
		c := classes[text[i]]
		switch {
		case c&(wordByte|trigger) == 0:
			i++
		case c&(letter|underscore) != 0:
			end := i + 1
			for end < len(text) && classes[text[end]]&wordByte != 0 {
				end++
			}
			if end-i > 1 && (classes[text[end-1]]|classes[byteAt(text, i+2)])&digit != 0 || mayOpen(text[i], byteAt(text, i+1)) {
				end = s.word(i, end)
			}
			i = end
		case c&digit != 0:
			i = s.number(i, false)
		default:
			i = s.punctuation(i)
		}
	}
}

// word looks at a word that begins like a key or has digits in telling places.
func (s *scanner) word(start, end int) int {
	if mayOpen(s.text[start], byteAt(s.text, start+1)) {
		if next := s.apiKey(start, end); next > start {
			return next
		}
	}
	if next := s.iban(start); next > start {
		return next
	}
	// NIP5213467894, PL521-346-78-94, pesel_44051401359
	if digits := skipBack(s.text, end, digit); end-digits >= 3 && digits-start <= longestLabel && only(s.text[start:digits], letter|underscore) {
		return s.number(digits, true)
	}
	return end
}

func (s *scanner) punctuation(at int) int {
	next := byteAt(s.text, at+1)
	switch s.text[at] {
	case '@':
		return s.email(at)
	case ':':
		if next == '/' && byteAt(s.text, at+2) == '/' {
			return s.authority(at + 3)
		}
		return s.assignment(at)
	case '=':
		return s.assignment(at)
	case '>':
		s.element(at)
	case '%':
		return s.percent(at)
	case '-':
		if next == '-' {
			return s.dashes(at)
		}
	case '+', '(':
		if (is(next, digit) || next == '+' || next == '(') && !is(byteAt(s.text, at-1), digit) {
			return s.number(at, false)
		}
	case ';':
		if strings.HasPrefix(s.text[at:], ";base64,") {
			return skip(s.text, at+len(";base64,"), base64Std) // a data URL
		}
	}
	return at + 1
}

func (s *scanner) found(k kind, start, end int) int {
	s.spans = append(s.spans, span{start: start, end: end, kind: k})
	return end
}

// percent scans the decoded form of the URL or form data around an escape.
func (s *scanner) percent(at int) int {
	if !isPercentEscape(s.text, at) {
		return at + 1
	}
	if at >= s.encodedEnd && s.depth < maxPercentDepth {
		start, end := at, at
		for start > s.encodedEnd && !is(s.text[start-1], space|quote) {
			start--
		}
		for end < len(s.text) && !is(s.text[end], space|quote) && s.text[end] != '\\' {
			end++
		}
		s.encodedEnd = end
		encoded := s.text[start:end]
		inner := scanner{text: percentEscapes.decode(encoded), key: s.key, depth: s.depth + 1}
		inner.run()
		percentEscapes.locate(encoded, inner.spans)
		for _, found := range inner.spans {
			s.found(found.kind, start+found.start, start+found.end)
		}
	}
	return at + 3
}

// match appends the matches of the project's patterns: those that read the
// text as it is written, or the others.
func (set *ruleSet) match(spans []span, text string, asWritten bool) []span {
	for _, p := range set.patterns {
		if p.readsEscapes != asWritten {
			continue
		}
		for _, m := range p.regex.FindAllStringSubmatchIndex(text, -1) {
			if start, end := m[2*p.group], m[2*p.group+1]; start < end {
				spans = append(spans, span{start: start, end: end, kind: p.kind})
			}
		}
	}
	if !asWritten {
		spans = set.keywords.match(spans, text)
	}
	return spans
}

// keywords are the project's words and phrases, as lists of words, by their first letter in lower case.
type keywords map[rune][][]string

func (k keywords) add(phrase string) {
	words := strings.Fields(phrase)
	first, _ := utf8.DecodeRuneInString(words[0])
	k[unicode.ToLower(first)] = append(k[unicode.ToLower(first)], words)
}

func (k keywords) match(spans []span, text string) []span {
	if len(k) == 0 {
		return spans
	}
	var previous rune
	for start, r := range text {
		if !joins(previous, r) {
			for _, words := range k[unicode.ToLower(r)] {
				if end, ok := phraseEnd(text, start, words); ok {
					spans = append(spans, span{start: start, end: end, kind: kindKeyword})
				}
			}
		}
		previous = r
	}
	return spans
}

// phraseEnd reports whether the words stand at at, in any case and with any white space between them.
func phraseEnd(text string, at int, words []string) (int, bool) {
	for i, word := range words {
		start := skip(text, at, space)
		if i > 0 && start == at || !hasPrefixFold(text[start:], word) {
			return 0, false
		}
		at = start + len(word)
	}
	last, _ := utf8.DecodeLastRuneInString(text[:at])
	next, _ := utf8.DecodeRuneInString(text[at:])
	return at, !joins(last, next)
}

// joins reports whether two neighbouring characters are parts of one word.
func joins(a, b rune) bool {
	return (isSpacedLetter(a) || unicode.IsDigit(a)) && (isSpacedLetter(b) || unicode.IsDigit(b))
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
