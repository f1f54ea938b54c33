package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"speedwave/hub/text"
)

// longestWord, in bytes, keeps hashes and encoded data out of the vocabulary.
const longestWord = 48

type class int

const (
	separator class = iota
	lower
	upper
	digit
	unspaced // of a script that is written without spaces
)

func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z':
		return lower
	case unicode.IsUpper(r):
		return upper
	case unicode.IsDigit(r):
		return digit
	case r < utf8.RuneSelf:
		return separator
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai):
		return unspaced
	case unicode.IsLetter(r) || unicode.IsMark(r):
		return lower
	}
	return separator
}

// words yields the words of prose and identifiers, in lower case and without
// accents. Text without spaces gives its characters and each adjacent pair.
func words(prose string) iter.Seq[string] {
	return func(yield func(string) bool) {
		emit := func(word string) bool { return word == "" || len(word) > longestWord || yield(text.Fold(word)) }
		start, previous, previousAt := 0, separator, 0
		for i, r := range prose {
			current, end := classOf(r), i+utf8.RuneLen(r)
			if !continues(previous, current) || current == upper && startsWord(prose[end:]) {
				if previous != separator && previous != unspaced && !emit(prose[start:i]) {
					return
				}
				start = i
			}
			if current == unspaced && (!yield(prose[i:end]) || previous == unspaced && !yield(prose[previousAt:end])) {
				return
			}
			previous, previousAt = current, i
		}
		if previous != separator && previous != unspaced {
			emit(prose[start:])
		}
	}
}

// continues reports whether two characters belong to one word. Digits stay
// with their letters, as in k8s and base64.
func continues(previous, current class) bool {
	switch current {
	case lower, digit:
		return previous == lower || previous == upper || previous == digit
	default:
		return previous == current
	}
}

// startsWord reports whether the capital before rest begins a word, as the S
// of HTTPServer does and the L of URLs does not.
func startsWord(rest string) bool {
	isLower := func(i int) bool { return i < len(rest) && 'a' <= rest[i] && rest[i] <= 'z' }
	return isLower(0) && (rest[0] != 's' || isLower(1))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func stem(word string) string {
	if !isASCII(word) {
		return word
	}
	// The stemmer keeps the s of a word without a vowel, as in MRs and PDFs.
	if base, plural := strings.CutSuffix(word, "s"); plural && len(base) >= 2 && !strings.ContainsAny(base, "aeiouys") {
		return base
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}
