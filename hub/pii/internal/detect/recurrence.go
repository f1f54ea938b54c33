package detect

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"speedwave/hub/pii/internal/gazetteer"
	"speedwave/hub/text"
)

const (
	shortestStem   = 3
	shortestPart   = 4 // "Nov" and "Mon" are more often dates than names that were cut
	shortestInside = 5 // of a name that is looked for within a longer word
	longestName    = 40
)

// nameWords finds the words of known names again, one by one. All keys are folded.
type nameWords struct {
	words map[string]*nameWord
	stems map[string]*nameWord
	parts map[string]*nameWord // starts and ends of words, only for [Known.Strict]
	// neighbours has each word with the initial of the word beside it in a name.
	neighbours map[neighbour]bool
	heads      [1 << 15 / 64]uint64 // a filter on the first three letters
}

type nameWord struct {
	folded string
	kind   Kind
	minor  bool // an initial, a particle or a number, which says nothing by itself
}

type neighbour struct {
	word    *nameWord
	initial byte
}

func (m *Known) addWords(value string, k Kind) {
	if m.words == nil {
		m.words, m.stems, m.parts = map[string]*nameWord{}, map[string]*nameWord{}, map[string]*nameWord{}
		m.neighbours = map[neighbour]bool{}
	}
	hasCapitals := value != strings.ToLower(value)
	var previous *nameWord
	for start, end := nextWord(value, 0); start < end && end-start <= longestName; start, end = nextWord(value, end) {
		word := value[start:end]
		minor := utf8.RuneCountInString(word) < 2 || is(word[0], digit) || hasCapitals && startsLower(word) ||
			k == Address && len(word) < shortestInside
		w := m.addWord(text.Fold(word), k, minor)
		if previous != nil {
			m.neighbours[neighbour{previous, w.folded[0]}], m.neighbours[neighbour{w, previous.folded[0]}] = true, true
			if m.Strict && k == Person {
				m.addWord(previous.folded+w.folded, k, minor && previous.minor)
			}
		}
		previous = w
	}
}

func (m *Known) addWord(folded string, k Kind, minor bool) *nameWord {
	if w := m.words[folded]; w != nil {
		w.minor = w.minor && minor
		return w
	}
	w := &nameWord{folded: strings.Clone(folded), kind: k, minor: minor}
	m.words[w.folded] = w
	head := headOf(folded)
	m.heads[head/64] |= 1 << (head % 64)
	if k == Person {
		for _, stem := range stemsOf(w.folded) {
			m.stems[stem] = w
		}
	}
	for n := 1; m.Strict && n < len(folded); n++ {
		m.parts[w.folded[:n]], m.parts[w.folded[n:]] = w, w
	}
	return w
}

// endings are those of Polish cases and of English plurals, each with the letters that it replaces in the stem.
var endings = map[string]string{
	"a": "", "e": "", "i": "", "o": "", "u": "", "y": "", "s": "", "ie": "", "em": "", "iem": "", "owi": "", "ego": "",
	"iego": "", "emu": "", "iemu": "", "ej": "", "iej": "", "im": "", "ym": "", "owie": "", "ow": "", "om": "",
	"ami": "", "ach": "", "ich": "",
	"cie": "t", "ce": "k", "rze": "r", "dzie": "d", "dze": "g", "ek": "k", "ec": "c", "el": "l",
}

// stemsOf returns a word and what it may be without an ending. Two forms of one name have a stem in common.
func stemsOf(folded string) []string {
	stems := []string{folded}
	for cut := max(shortestStem, len(folded)-len("owie")); cut < len(folded); cut++ {
		if last, ok := endings[folded[cut:]]; ok {
			stems = append(stems, folded[:cut]+last)
		}
	}
	return stems
}

// recallWords returns the places of known words. Those that follow each other as they did in a name become one span,
// which needs a word that is sure by itself, or two words and some length.
func (m *Known) recallWords(s string, limit Limit) (spans []Span) {
	var run Span
	var last *nameWord // of the run
	isName := false
	for start, end := nextWord(s, 0); ; start, end = nextWord(s, end) {
		follows := last != nil && start < end && (isJoint(s[run.End:start]) || last.minor && s[run.End:start] == ". ")
		var w *nameWord
		var sure bool
		if start < end && (follows || m.Strict || !startsLower(s[start:end]) && m.mayKnow(s[start:end])) {
			w, sure = m.match(s, start, end)
		}
		if w != nil && follows && m.neighbours[neighbour{last, w.folded[0]}] {
			run.End, last = end, w
			isName = isName || sure || end-run.Start > len("ab cd") && classesOf(s[run.Start:end])&(letter|foreign) != 0
			continue
		}
		if isName {
			spans = append(spans, run)
			limit.Check(len(spans))
		}
		if start == end {
			return spans
		}
		if last, isName = w, sure; w != nil {
			run = Span{Start: start, End: end, Kind: w.kind, preferred: true}
		} else if !m.Strict {
			end = m.beforeCapital(s, end)
		}
	}
}

func isJoint(gap string) bool {
	return gap == "’" || gap == "\u00a0" || len(gap) == 1 && strings.ContainsAny(gap, " -'._+/")
}

// match returns the known word that s[start:end] spells, and whether it stands for a name by itself.
func (m *Known) match(s string, start, end int) (*nameWord, bool) {
	word := s[start:end]
	if bare := strings.Trim(word, "0123456789"); m.Strict && bare != "" && m.words[text.Fold(word)] == nil {
		word = bare // a script has joined it to a number
	}
	folded, capital, class := text.Fold(word), !startsLower(word), gazetteer.Lookup(word)
	w := m.words[folded]
	exact := w != nil
	if w == nil && capital && !class.Is(english) { // "Make" is no form of "Mach"
		for _, stem := range stemsOf(folded) {
			if w = m.stems[stem]; w != nil {
				break
			}
		}
	}
	if w == nil && m.Strict {
		if w = m.parts[folded]; w != nil && len(folded) < shortestPart {
			return w, false
		} else if w == nil {
			w = m.within(folded)
		}
	}
	switch {
	case w == nil, w.minor, class.Is(gazetteer.Model), !capital && (!m.Strict || m.Spared != nil && m.Spared()[word]):
		return w, false
	case !m.Strict && (byteAt(s, start-1) == '_' || byteAt(s, end) == '_' || byteAt(s, end) == '('):
		return w, false
	case !class.Is(gazetteer.Word | gazetteer.Thing):
		return w, true
	case m.Strict && exact:
		amongWords := byteAt(s, start-1) == ' ' && is(byteAt(s, start-2), letter|foreign) ||
			byteAt(s, end) == ' ' && is(byteAt(s, end+1), letter|foreign)
		return w, capital || !amongWords && (len(word) == len(s) || !is(byteAt(s, end), quote) && byteAt(s, end) != ':')
	default:
		return w, capital && (exact || class.Is(gazetteer.Name)) && !isInCode(s, start, end) &&
			isCapitalOfName(s, start, end, class)
	}
}

// isCapitalOfName reports whether an ordinary word has its capital for being a name. It has in the middle of a
// sentence. At the start it may be a given name, unless what follows makes it a verb, as in "Mark each task".
func isCapitalOfName(s string, start, end int, class gazetteer.Class) bool {
	if byteAt(s, start-1) == ' ' && (is(byteAt(s, start-2), lower|foreign) || byteAt(s, start-2) == ',') {
		return true
	}
	next := skip(s, end, blank)
	return class.Is(given) && class.Is(common) && !objectWords[s[next:skip(s, next, letter)]]
}

// isInCode reports whether a word is spelt as code spells a type or a function.
func isInCode(s string, start, end int) bool {
	before, after, lead := byteAt(s, start-1), byteAt(s, end), skipBack(s, start, blank)
	if before == '(' && after == ')' {
		return false
	}
	isOperand := among(before, "*&.</([{") && before != after // *Mark* is emphasis
	isQualified := after == '[' || after == '<' && before != '>' || after == '.' && is(byteAt(s, end+1), letter)
	isBraced := byteAt(s, lead-1) == '{' || among(byteAt(s, skip(s, end, blank)), "{}=")
	return isOperand || isQualified || isBraced || codeWords[s[skipBack(s, lead, letter):lead]]
}

var (
	objectWords = setOf(`the a an each every all any this that these those it them him her me us you we they I he she
		my your his its our their as`)
	codeWords = setOf(`class type struct interface enum func function def return new import extends implements const`)
)

// IsPlainWord reports whether s is an ordinary word in lower case.
func IsPlainWord(s string) bool { return only(s, lower) && gazetteer.Lookup(s).Is(gazetteer.Word) }

// within returns a known word that lies inside a longer one, as in "jkowalski".
func (m *Known) within(folded string) *nameWord {
	for start := range folded {
		for end := start + shortestInside; end <= len(folded); end++ {
			if w := m.words[folded[start:end]]; w != nil && !gazetteer.Lookup(w.folded).Is(gazetteer.Word) {
				return w
			} else if w == nil && m.parts[folded[start:end]] == nil {
				break
			}
		}
	}
	return nil
}

// beforeCapital returns the start of the next word that may be a known one with a capital, and skips all others fast.
func (m *Known) beforeCapital(s string, from int) int {
	for at := from; ; at = skip(s, at+1, alnum) { // the capitals inside a word, as in base64, begin none
		if at = skipUntil(s, at, upper|foreign); at == len(s) || !is(s[at-1], alnum) && m.mayKnow(s[at:]) {
			return at
		}
	}
}

// mayKnow rules out most words without folding them.
func (m *Known) mayKnow(word string) bool {
	head := headOf(word)
	return m.heads[head/64]&(1<<(head%64)) != 0 || classesOf(word[:min(len(word), shortestStem)])&foreign != 0
}

func headOf(word string) (head uint) {
	for i := 0; i < shortestStem && is(byteAt(word, i), alnum|foreign); i++ {
		head = head<<5 | uint(word[i]&31)
	}
	return head
}

// nextWord returns the first run of letters and digits in s[from:], which is empty at the end.
func nextWord(s string, from int) (start, end int) {
	for start, end = from, from; end < len(s); {
		if end = skip(s, end, alnum); end == len(s) {
			break
		}
		r, size := utf8.DecodeRuneInString(s[end:])
		switch {
		case r >= utf8.RuneSelf && (unicode.IsLetter(r) || end > start && unicode.Is(unicode.Mn, r)):
			end += size
		case end > start:
			return start, end
		default:
			start, end = end+size, end+size
		}
	}
	return start, end
}

func startsLower(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return unicode.IsLower(r)
}
