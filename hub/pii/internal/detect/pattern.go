package detect

import (
	"regexp"
	"strings"
	"unicode"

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
	category, all := Category{Name: "KEYWORD"}, new(keywords)
	for _, phrase := range phrases {
		// An accented letter may be one character or two, which is how macOS and PDF readers give it.
		for _, spelling := range []string{phrase, norm.NFC.String(phrase), norm.NFD.String(phrase)} {
			all.add(strings.Join(strings.Fields(spelling), " "))
		}
		category.search = all.search
	}
	return category
}

// keywords is a tree of the project's phrases by their characters in lower case, so their number costs no time.
type keywords struct {
	next map[rune]*keywords
	ends bool
}

func (k *keywords) add(phrase string) {
	for _, r := range phrase {
		if r = foldCase(r); k.next[r] == nil {
			if k.next == nil {
				k.next = map[rune]*keywords{}
			}
			k.next[r] = new(keywords)
		}
		k = k.next[r]
	}
	k.ends = true
}

func (k *keywords) search(s *Scanner) {
	var previous rune
	for start, r := range s.text {
		if !joins(previous, r) {
			if length := k.longest(s.text[start:]); length > 0 {
				s.found(start, start+length)
			}
		}
		previous = r
	}
}

// longest returns the length of the longest phrase with which text begins, with any white space between its words.
func (k *keywords) longest(text string) (length int) {
	var last rune
	for at, r := range text {
		if k.ends && !joins(last, r) {
			length = at
		}
		if unicode.IsSpace(r) {
			if r = ' '; last == ' ' {
				continue
			}
		}
		if k, last = k.next[foldCase(r)], r; k == nil {
			return length
		}
	}
	if k.ends {
		return len(text)
	}
	return length
}

func foldCase(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// joins reports whether two neighbouring characters are parts of one word.
func joins(a, b rune) bool {
	return (isSpacedLetter(a) || unicode.IsDigit(a)) && (isSpacedLetter(b) || unicode.IsDigit(b))
}
