package detect

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"speedwave/hub/pii/internal/gazetteer"
)

// prose reads the words of running text, for the names among them and for the phrases that they announce. It is one
// pass for all the categories that stand in sentences.
func (s *Scanner) prose() {
	text, lexicon := s.text, theLexicon()
	done, runEnd := 0, 0
	s.listEnd = 0 // this pass starts over, before the last list of numbers
	for at := lexicon.nextHead(text, 0); at >= 0; at = lexicon.nextHead(text, max(done, at+1)) {
		if isDull(text, at) || isGlued(text, at) {
			continue
		}
		w := readWord(text, at)
		role := w.role(text)
		done = s.phrase(lexicon.rulesAt(text, w, role), at)
		if done == at && w.form != noWord && at >= runEnd && (w.form != lowerCase || role&roleGiven != 0) {
			runEnd = s.fullNames(w)
		}
		done = max(done, w.end)
	}
}

var dullWords memo[uint8]

// isDull is a quick test for a word that can begin no name and no phrase, as the first of most sentences cannot.
func isDull(text string, start int) bool {
	end := skip(text, start+1, lower)
	switch {
	case is(text[start], lower):
		return !is(byteAt(text, end), foreign) && roleOf(text[start:end]) == 0
	case end-start < 2 || byteAt(text, end) != ' ' || !is(byteAt(text, end+1), lower),
		is(byteAt(text, start-2), digit): // a town after its postcode
		return false
	}
	return dullWords.of(text[start:end], func(word string) uint8 {
		class := gazetteer.Lookup(word)
		if class.Is(gazetteer.Word) && !class.Is(someName) && roleOf(word)&roleRule == 0 {
			return 1
		}
		return 0
	}) == 1
}

// isGlued reports whether the word at start is a part of a path, an address, an identifier or base64.
func isGlued(text string, start int) bool {
	switch byteAt(text, start-1) {
	case '_', '.', '\\', '/', '@', '$', '#':
		return true
	case '-', '+':
		return is(byteAt(text, start-2), base64Std|base64URL)
	case ' ':
		return false
	}
	previous, _ := utf8.DecodeLastRuneInString(text[:start])
	return previous >= utf8.RuneSelf && unicode.In(previous, unicode.Latin, unicode.Mn)
}

// A proseWord is a run of letters. Hyphens and apostrophes join its parts before a capital, as in O'Neill-Nowak.
type proseWord struct {
	start, end int
	form       wordForm
	gazetteer.Class
}

type wordForm uint8

const (
	noWord wordForm = iota // or an identifier
	lowerCase
	titleCase
	upperCase
	initial // a capital by itself; the word includes its full stop
)

// readWord reads the word at start, but does not look it up.
func readWord(text string, start int) proseWord {
	w := proseWord{start: start, end: start}
	letters, capitals, heads := 0, 0, 0 // heads are the capitals that begin a part
reading:
	for part := start; w.end < len(text); {
		if run := skip(text, w.end, lower); run > w.end {
			letters, w.end = letters+run-w.end, run
			continue
		}
		r, size := utf8.DecodeRuneInString(text[w.end:])
		switch {
		case unicode.IsUpper(r):
			if before := text[part:w.end]; before == "" || before == "Mc" || before == "Mac" || before == "De" {
				heads++
			}
			letters, capitals = letters+1, capitals+1
		case (r == '-' || r == '\'' || r == '’') && capitals > 0 && isCapitalised(text[w.end+size:]):
			part = w.end + size
		case r >= utf8.RuneSelf && unicode.In(r, unicode.Latin, unicode.Mn):
			letters++
		default:
			break reading
		}
		w.end += size
	}
	switch next := byteAt(text, w.end); {
	case letters == 1 && capitals == 1 && next == '.':
		w.form, w.end = initial, w.end+1
	case letters == 0 || is(next, wordByte) || next == '(' || next == '=' || next == '@',
		strings.HasPrefix(text[w.end:], "'t"), // Don't
		is(next, dot|plusSlash|hyphen) && is(byteAt(text, w.end+1), wordByte|plusSlash):
	case capitals == 0:
		w.form = lowerCase
	case letters == 1:
		w.form = initial
	case capitals == letters:
		w.form = upperCase
	case capitals == heads:
		w.form = titleCase
	}
	return w
}

// roleBefore returns the role of the word before at, as far as the punctuation between them lets it count.
func roleBefore(text string, at int) wordRole {
	end := skipBack(text, at, space)
	broken := classesOf(text[end:at])&lineEnd != 0
	mark := byteAt(text, end-1)
	if mark == '.' || mark == ',' || mark == '!' {
		end--
	}
	word := text[wordStart(text, end):end]
	switch role := roleOf(word); {
	case strings.HasSuffix(text[:end], "name is") || strings.HasSuffix(text[:end], "azywam się"):
		return roleLead
	case role == 0 || isGlued(text, end-len(word)):
		return 0
	case broken:
		return role & roleClosing
	case mark == ',' && role&roleClosing != 0:
		return role & roleLead
	case mark == ',' || mark == '!' || mark == '.' && len(word) > len("prof"),
		word == "ms" || word == "MS" || word == "miss":
		return 0
	default:
		return role &^ roleClosing
	}
}
