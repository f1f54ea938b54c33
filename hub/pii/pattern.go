package pii

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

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

// add takes an accented letter as one character and as two, which is how macOS and PDF readers give it.
func (k keywords) add(phrase string) {
	for _, spelling := range slices.Compact([]string{norm.NFC.String(phrase), phrase, norm.NFD.String(phrase)}) {
		words := strings.Fields(spelling)
		first, _ := utf8.DecodeRuneInString(words[0])
		k[unicode.ToLower(first)] = append(k[unicode.ToLower(first)], words)
	}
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
		start := len(text) - len(strings.TrimLeftFunc(text[at:], unicode.IsSpace))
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
