package detect

import (
	"slices"
	"strings"

	"speedwave/hub/pii/internal/gazetteer"
)

// The gazetteer's classes.
const (
	given, surname, someName, common = gazetteer.Given, gazetteer.Surname, gazetteer.Name, gazetteer.Common
	english, rare, notPerson, model  = gazetteer.English, gazetteer.Rare, gazetteer.Thing, gazetteer.Model
	// otherMeaning has the classes that make a name doubtful.
	otherMeaning = gazetteer.Word | notPerson | model
)

const longestRun = 8 // words

// surely reports whether the word is a name of the class, and nothing else.
func (w proseWord) surely(class gazetteer.Class) bool { return w.Is(class) && !w.Is(otherMeaning) }

func (w proseWord) commonly(class gazetteer.Class) bool { return w.Is(class) && w.Is(common) }

func (w proseWord) role(text string) wordRole { return roleOf(text[w.start:w.end]) }

// possibly reports whether the word is a name or unknown. The census has most ordinary words as rare surnames.
func (w proseWord) possibly() bool {
	return w.form == titleCase && !w.Is(model) && (!w.Is(otherMeaning) || w.commonly(someName))
}

// surnameEndings are those of Slavic surnames in their cases, and of other families that the gazetteer knows little of.
var surnameEndings = strings.Fields("ski ska ską skiego skiej skiemu skim cki cka cką ckiego ckiej ckiemu ckim dzki " +
	"dzka wicz wicza wiczem wiczowi czyk czyka czuk czuka enko ová ský ić ov ova sson sen escu poulos shvili")

// lookUp classifies a word. One of several parts is a given name or an ordinary word if all its parts are.
func (w *proseWord) lookUp(text string) {
	if w.form == initial {
		return
	}
	w.Class = wordClasses.of(text[w.start:w.end], classOfParts)
	if w.Class == 0 && w.form == titleCase && hasSurnameEnding(text[w.start:w.end]) {
		w.Class = surname
	}
}

var wordClasses memo[gazetteer.Class]

func classOfParts(word string) (some gazetteer.Class) {
	all := given | gazetteer.Word
	for part := range strings.SplitSeq(word, "-") {
		class := gazetteer.Lookup(part)
		if len(part) < len(word) && (len(part) == 1 || class.Is(english) && !class.Is(common)) {
			class |= notPerson // Joda-Time
		}
		some, all = some|class, all&class
	}
	return some&^(given|gazetteer.Word) | all
}

// fullNames finds the people in the run of words that begins with w and has its letter case, and returns its end.
func (s *Scanner) fullNames(w proseWord) int {
	text := s.text
	if w.form == lowerCase || w.form == upperCase {
		return s.uncasedName(w)
	}
	run := make([]proseWord, 0, longestRun)
	for (w.form == titleCase || w.form == initial) && len(run) < longestRun {
		w.lookUp(text)
		run = append(run, w)
		w = wordAfter(text, w)
		for n := 0; n < 2 && w.form == lowerCase && w.end-w.start <= 5 && w.role(text)&^roleRule == roleParticle; n++ {
			w = wordAfter(text, w)
		}
	}
	for i := 0; i < len(run); i++ {
		if n := s.nameLength(run[i:], i > 0); n > 0 {
			if roleBefore(text, run[i].start)&rolePatron == 0 {
				s.nameEnd = s.foundOf(Person, run[i].start, run[i+n-1].end)
			}
			i += n - 1
		}
	}
	return run[len(run)-1].end
}

// wordAfter reads the word that one space parts from w, or none if w is an initial.
func wordAfter(text string, w proseWord) proseWord {
	for _, gap := range [...]string{" ", "\u00a0"} {
		if strings.HasPrefix(text[w.end:], gap) {
			return readWord(text, w.end+len(gap))
		}
	}
	if w.form == initial && text[w.end-1] == '.' {
		return readWord(text, w.end)
	}
	return proseWord{}
}

// uncasedName finds "jan kowalski" and "JAN KOWALSKI". With no capital to go by, both words have to convince.
func (s *Scanner) uncasedName(first proseWord) int {
	word := s.text[first.start:first.end]
	if len(word) < len("JAN") || byteAt(s.text, first.end) != ' ' {
		return first.end
	}
	if first.Class = gazetteer.Lookup(word); !first.commonly(given) {
		return first.end
	}
	last := wordAfter(s.text, first)
	if last.end-last.start == 1 || last.form == initial {
		last = wordAfter(s.text, last)
	}
	last.lookUp(s.text)
	if last.form != first.form || !last.surely(surname) || first.Is(gazetteer.Word) && !last.Is(common) {
		return first.end
	}
	return s.foundOf(Person, first.start, last.end)
}

// nameLength returns how many words at the head of run are a name. inRun says that a capitalised word came before.
func (s *Scanner) nameLength(run []proseWord, inRun bool) int {
	text, first := s.text, run[0]
	if first.form != initial && (!first.Is(someName) && !first.possibly() || first.role(text)&rolesBeforeName != 0) {
		return 0
	}
	if len(run) == 1 && !first.possibly() { // as the first word of most sentences is
		if first.form == initial || first.Is(model) || roleBefore(text, first.start)&roleTitle == 0 {
			return 0
		}
		return 1
	}
	n := 1
	for n < len(run) && continuesName(run[:n], run[n]) && run[n].role(text)&(roleBody|roleEponym) == 0 {
		n++
	}
	for n > 1 && run[n-1].form == initial && text[run[n-1].end-1] != '.' {
		n--
	}
	last, next := run[n-1], wordAfter(text, run[n-1])
	before, after := roleBefore(text, first.start), next.role(text)
	switch {
	case before&roleTitle != 0 && (first.form == initial && n > 1 || first.form != initial && !first.Is(model)):
		return n
	case after&roleBody != 0 && next.form != lowerCase, after&(roleBody|roleEponym) != 0 && n == 1:
	case n > 2 && first.form != initial && !first.Is(given) && run[1].commonly(given) && !last.Is(given):
		// The name begins with the next word.
	case n > 1 && isFullName(text, run[:n]):
		return n
	case !first.possibly() || n < len(run) || before&roleArticle != 0 || byteAt(text, first.start-1) == '`':
	case first.Is(notPerson) && n == 1 && byteAt(text, last.end) == ' ' && after&roleVerb == 0: // ask Jenkins to
	case before&roleLead != 0 && (first.Is(someName) || last.Is(someName)),
		before&roleClosing != 0 && endsLine(text, last.end) && (first.Is(given) || !first.Is(otherMeaning)),
		after&roleVerb != 0 && (first.Is(someName) && !first.Is(notPerson) || first.commonly(given)),
		s.continuesList(first.start) && (first.surely(given) || first.commonly(given) || n > 1 && last.Is(someName)),
		first.surely(surname) && beforeGivenName(text, last.end),
		n == 1 && (!inRun || beginsSentence(text, first.start)) && standsAlone(text, first):
		return n
	}
	return 0
}

// standsAlone reports whether a word is a name with nothing to say so. It must not be all of a string, a literal or a
// cell, where "Lucy" is as likely a project, and only the key or the heading can tell.
func standsAlone(text string, w proseWord) bool {
	word, before, after := text[w.start:w.end], byteAt(text, w.start-1), byteAt(text, w.end)
	spaced := (before == 0 || before == '(' || is(before, space|quote|foreign)) && before != '\t' && after != '\t' &&
		(after != ',' && after != ';' || is(byteAt(text, w.end+1), space)) && !strings.HasPrefix(text[w.end:], " |")
	switch {
	case after == ' ' && is(byteAt(text, w.end+1), upper) && byteAt(text, w.end+2) != ' ':
		return false
	case !spaced, word == text, is(before, quote) && after == before, w.Is(otherMeaning), len(word) < len("Ann"):
		return false
	case w.Is(common) && !strings.Contains(word, "-"):
		return w.Is(given) || len(word) >= len("Nowak") // many short surnames are jargon, as Mach is
	}
	return !w.Is(rare) && (w.Is(given) && len(word) > len("Anna") || hasSurnameEnding(word))
}

func hasSurnameEnding(word string) bool {
	ends := func(ending string) bool { return strings.HasSuffix(word, ending) }
	return len(word) > len("Nowak") && slices.ContainsFunc(surnameEndings, ends)
}

// beforeGivenName recognises the comma and the given name of "Brandt, Anna" at at.
func beforeGivenName(text string, at int) bool {
	if !strings.HasPrefix(text[at:], ", ") {
		return false
	}
	w := readWord(text, at+len(", "))
	w.lookUp(text)
	return w.form == titleCase && w.commonly(given) && !w.Is(otherMeaning) && wordAfter(text, w).form != titleCase
}

// beginsSentence reports whether the word before at is capitalised because it is the first of a sentence.
func beginsSentence(text string, at int) bool {
	return !is(byteAt(text, skipBack(text, wordStart(text, at-1), blank)-1), alnum|foreign)
}

// continuesName reports whether w can follow the words of a name.
func continuesName(words []proseWord, w proseWord) bool {
	switch previous := words[len(words)-1]; {
	case w.form == initial:
		return true
	case previous.form == initial || previous.Is(given):
		// Polish headings have no capitals, so a Polish word with one is a surname.
		return w.possibly() || !w.Is(english|notPerson|model) ||
			previous.surely(common) && w.Is(surname) && !w.Is(model)
	case len(words) > 1 && !w.Is(someName): // the name is whole, and this is its firm or its town
		return false
	default:
		return !w.Is(otherMeaning) || w.commonly(someName) && !previous.Is(otherMeaning)
	}
}

// isFullName reports whether two or more words are a name with nothing around them to say so.
func isFullName(text string, words []proseWord) bool {
	first, last := words[0], words[len(words)-1]
	switch {
	case last.form == initial: // Anna K.
		return first.surely(given) || first.surely(common)
	case first.form == initial: // J. Kowalski
		return text[first.end-1] == '.' && (last.surely(surname) || last.commonly(surname) && !last.Is(english))
	case words[1].form == initial && first.possibly(): // Ottilie K. Brandt
		return first.Is(given) || last.surely(surname) || text[words[1].end-1] == '.' && !last.Is(otherMeaning)
	case first.surely(given):
		return first.Is(common) || !last.Is(notPerson)
	case first.commonly(given) && !first.Is(model): // Mark Brown
		return last.Is(surname) || !last.Is(otherMeaning)
	case first.Is(given):
		return last.surely(surname)
	}
	// The surname first, or an unknown given name. Two surnames are a firm.
	return !first.Is(otherMeaning) && last.surely(given) && (first.Is(surname) || last.Is(common)) ||
		first.Class == 0 && last.surely(surname) && (last.Is(common) || !last.Is(rare))
}

// continuesList reports whether only a comma or a word such as "and" stands between the last name found and at.
func (s *Scanner) continuesList(at int) bool {
	if s.nameEnd == 0 || at-s.nameEnd > len(", oraz ") {
		return false
	}
	between := s.text[s.nameEnd:at]
	return between == ", " || between == " & " || roleOf(strings.Trim(between, ", ")) == roleJoint
}
