package detect

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Pattern returns a category for the matches of regex, or of its group "value" if it has one.
func Pattern(name string, regex *regexp.Regexp) Category {
	group := max(regex.SubexpIndex("value"), 0)
	return Category{
		Name: name,
		// Decoding would remove the backslash or CR that such an expression looks for.
		asWritten: strings.Contains(regex.String(), `\\`) || strings.Contains(regex.String(), `\r`),
		search: func(s *Scanner) {
			for _, m := range regex.FindAllStringSubmatchIndex(s.text, -1) {
				if start, end := m[2*group], m[2*group+1]; start < end {
					s.found(start, end)
				}
			}
		},
	}
}

// Keywords returns the category KEYWORD, for whole words and phrases in any letter case. No phrase may be blank.
func Keywords(phrases []string) Category {
	category, all := Category{Name: "KEYWORD"}, keywords{}
	for _, phrase := range phrases {
		all.add(phrase)
		category.search = all.search
	}
	return category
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

func (k keywords) search(s *Scanner) {
	var previous rune
	for start, r := range s.text {
		if !joins(previous, r) {
			for _, words := range k[unicode.ToLower(r)] {
				if end, ok := phraseEnd(s.text, start, words); ok {
					s.found(start, end)
				}
			}
		}
		previous = r
	}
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
