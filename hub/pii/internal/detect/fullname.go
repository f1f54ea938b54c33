package detect

import (
	"slices"
	"strings"

	"speedwave/hub/pii/internal/gazetteer"
)

const (
	// otherMeaning has the classes that make a name doubtful.
	otherMeaning = gazetteer.Word | gazetteer.Thing | gazetteer.Model
	longestRun   = 8 // words
)

// surely reports whether the word is a name of the class, and nothing else.
func (w proseWord) surely(class gazetteer.Class) bool { return w.Is(class) && !w.Is(otherMeaning) }

func (w proseWord) commonly(class gazetteer.Class) bool { return w.Is(class) && w.Is(gazetteer.Common) }

// possibly reports whether the word is a name or unknown. The census has most ordinary words as rare surnames.
func (w proseWord) possibly() bool {
	return w.form == titleCase && !w.Is(gazetteer.Model) && (!w.Is(otherMeaning) || w.commonly(gazetteer.Name))
}

// surnameEndings are those of Slavic surnames in their cases, and of other families that the gazetteer knows little of.
var surnameEndings = strings.Fields("ski ska ską skiego skiej skiemu skim cki cka cką ckiego ckiej ckiemu ckim dzki " +
	"dzka wicz wicza wiczem wiczowi czyk czyka czuk czuka enko ová ský ić ov ova sson sen escu poulos shvili")

// lookUp classifies a word. One of several parts is a given name or an ordinary word if all its parts are.
func (w *proseWord) lookUp(text string) {
	if w.form == initial {
		return
	}
	word, all := text[w.start:w.end], gazetteer.Given|gazetteer.Word
	for part := range strings.SplitSeq(word, "-") {
		class := gazetteer.Lookup(part)
		if len(part) < len(word) && (len(part) == 1 || class.Is(gazetteer.English) && !class.Is(gazetteer.Common)) {
			class |= gazetteer.Thing // Joda-Time
		}
		w.Class, all = w.Class|class, all&class
	}
	w.Class = w.Class&^(gazetteer.Given|gazetteer.Word) | all
	if w.Class == 0 && w.form == titleCase && hasSurnameEnding(word) {
		w.Class = gazetteer.Surname
	}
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
		for n := 0; n < 2 && w.form == lowerCase && w.end-w.start <= 5 && roleOf(text[w.start:w.end]) == roleParticle; n++ {
			w = wordAfter(text, w)
		}
	}
	end := run[len(run)-1].end
	isPatron := func(w proseWord) bool { return roleBefore(text, w.start)&rolePatron != 0 }
	for i := 0; i < len(run); i++ {
		if n := s.nameLength(run[i:], i > 0); n > 0 && !slices.ContainsFunc(run[:i+1], isPatron) {
			s.nameEnd = s.foundOf(Person, run[i].start, run[i+n-1].end)
			i += n - 1
		}
	}
	return end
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
	if len(word) < len("JAN") || byteAt(s.text, first.end) != ' ' || first.form == lowerCase && roleOf(word)&roleGiven == 0 {
		return first.end
	}
	if first.Class = gazetteer.Lookup(word); !first.commonly(gazetteer.Given) {
		return first.end
	}
	last := wordAfter(s.text, first)
	if last.end-last.start <= len("a.") {
		last = wordAfter(s.text, last)
	}
	last.lookUp(s.text)
	if last.form != first.form || !last.surely(gazetteer.Surname) || first.Is(gazetteer.Word) && !last.Is(gazetteer.Common) {
		return first.end
	}
	return s.foundOf(Person, first.start, last.end)
}

// nameLength returns how many words at the head of run are a name. inRun says that a capitalised word came before.
func (s *Scanner) nameLength(run []proseWord, inRun bool) int {
	text, first := s.text, run[0]
	roleAt := func(w proseWord) wordRole { return roleOf(text[w.start:w.end]) }
	if first.form != initial && !first.Is(gazetteer.Name) && !first.possibly() {
		return 0
	}
	before := roleBefore(text, first.start)
	if before&roleTitle == 0 && first.form != initial && !first.Is(gazetteer.Given) && !first.possibly() ||
		first.form != initial && roleAt(first)&(roleTitle|roleLead|rolePatron) != 0 {
		return 0
	}
	n := 1
	for n < len(run) && continuesName(run[n-1], run[n]) && roleAt(run[n])&roleNamesake == 0 {
		if n > 1 && !run[n].Is(gazetteer.Name) && run[n-1].form != initial && !run[n-1].Is(gazetteer.Given) {
			break // the name is whole, and an unknown word after it is its firm or its town
		}
		n++
	}
	for n > 1 && run[n-1].form == initial && text[run[n-1].end-1] != '.' {
		n--
	}
	last := run[n-1]
	after := roleAt(wordAfter(text, last))
	switch {
	case before&roleTitle != 0 && (first.form != initial || n > 1):
		if first.possibly() || first.form == initial || first.Is(gazetteer.Surname) && !first.Is(gazetteer.Model) {
			return n
		}
	case after&roleNamesake != 0:
	case n > 2 && first.form != initial && !first.Is(gazetteer.Given) && run[1].commonly(gazetteer.Given) && !last.Is(gazetteer.Given):
	case n > 1 && isFullName(text, run[:n]):
		return n
	case !first.possibly() || n < len(run) || before&roleArticle != 0 || byteAt(text, first.start-1) == '`':
	case first.Is(gazetteer.Thing) && n == 1 && byteAt(text, last.end) == ' ' && after&roleVerb == 0: // ask Jenkins to
	case before&roleLead != 0 && (first.Is(gazetteer.Name) || n > 1 && last.Is(gazetteer.Name)),
		before&roleClosing != 0 && endsLine(text, last.end) && (first.Is(gazetteer.Given) || !first.Is(otherMeaning)),
		after&roleVerb != 0 && (first.Is(gazetteer.Name) && !first.Is(gazetteer.Thing) || first.commonly(gazetteer.Given)),
		s.continuesList(first.start) && (first.surely(gazetteer.Given) || first.commonly(gazetteer.Given) || n > 1 && last.Is(gazetteer.Name)),
		first.surely(gazetteer.Surname) && beforeGivenName(text, last.end),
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
	case !spaced || word == text || is(before, quote) && after == before || w.Is(otherMeaning) || len(word) < len("Ann"):
		return false
	case w.Is(gazetteer.Common) && !strings.Contains(word, "-"):
		return w.Is(gazetteer.Given) || len(word) >= len("Nowak") // many short surnames are jargon, as Mach is
	}
	return !w.Is(gazetteer.Rare) && (w.Is(gazetteer.Given) && len(word) > len("Anna") || hasSurnameEnding(word))
}

func hasSurnameEnding(word string) bool {
	return len(word) > len("Nowak") && slices.ContainsFunc(surnameEndings, func(e string) bool { return strings.HasSuffix(word, e) })
}

// beforeGivenName recognises the comma and the given name of "Brandt, Anna" at at.
func beforeGivenName(text string, at int) bool {
	if !strings.HasPrefix(text[at:], ", ") {
		return false
	}
	w := readWord(text, at+len(", "))
	w.lookUp(text)
	return w.form == titleCase && w.commonly(gazetteer.Given) && !w.Is(otherMeaning) && wordAfter(text, w).form != titleCase
}

// beginsSentence reports whether the word before at is capitalised because it is the first of a sentence.
func beginsSentence(text string, at int) bool {
	return !is(byteAt(text, skipBack(text, wordStart(text, at-1), blank)-1), alnum|foreign)
}

// continuesName reports whether w can follow previous in a name. Polish capitalises no headings, so any of its words can.
func continuesName(previous, w proseWord) bool {
	if previous.form == initial || previous.Is(gazetteer.Given) {
		return w.form == initial || w.possibly() || !w.Is(gazetteer.English|gazetteer.Thing|gazetteer.Model) ||
			previous.surely(gazetteer.Common) && w.Is(gazetteer.Surname) && !w.Is(gazetteer.Model)
	}
	return w.form == initial || w.form == titleCase && !w.Is(otherMeaning) || w.commonly(gazetteer.Name) && !previous.Is(otherMeaning)
}

// isFullName reports whether two or more words are a name with nothing around them to say so.
func isFullName(text string, words []proseWord) bool {
	first, last := words[0], words[len(words)-1]
	switch {
	case last.form == initial: // Anna K.
		return first.surely(gazetteer.Given) || first.surely(gazetteer.Common)
	case first.form == initial: // J. Kowalski
		return text[first.end-1] == '.' && (last.surely(gazetteer.Surname) || last.commonly(gazetteer.Surname) && !last.Is(gazetteer.English))
	case words[1].form == initial && first.possibly(): // Ottilie K. Brandt
		return first.Is(gazetteer.Given) || last.surely(gazetteer.Surname) || text[words[1].end-1] == '.' && !last.Is(otherMeaning)
	case first.surely(gazetteer.Given):
		return first.Is(gazetteer.Common) || !last.Is(gazetteer.Thing)
	case first.commonly(gazetteer.Given) && !first.Is(gazetteer.Model): // Mark Brown
		return last.Is(gazetteer.Surname) || !last.Is(otherMeaning)
	case first.Is(gazetteer.Given):
		return last.surely(gazetteer.Surname)
	}
	// The surname first, or an unknown given name. Two surnames are a firm.
	return !first.Is(otherMeaning) && last.surely(gazetteer.Given) && (first.Is(gazetteer.Surname) || last.Is(gazetteer.Common)) ||
		first.Class == 0 && last.surely(gazetteer.Surname) && (last.Is(gazetteer.Common) || !last.Is(gazetteer.Rare))
}

// continuesList reports whether only a comma or a word such as "and" stands between the last name found and at.
func (s *Scanner) continuesList(at int) bool {
	if s.nameEnd == 0 || at-s.nameEnd > len(", oraz ") {
		return false
	}
	between := s.text[s.nameEnd:at]
	return between == ", " || between == " & " || roleOf(strings.Trim(between, ", ")) == roleJoint
}
