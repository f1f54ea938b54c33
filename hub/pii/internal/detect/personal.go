package detect

import (
	"regexp"
	"strings"
	"unicode"

	"speedwave/hub/pii/internal/gazetteer"
)

// A key only says what its value may be: an "owner" can be a team, and an "address" a server's. So values are tested.

// longestPlaced bounds a value that is known by its place.
const longestPlaced = 200

// A member is a value with the sense of its key.
type member struct {
	key        sense
	start, end int
	literal    bool // it is in quotes or in a cell, so it is no type or variable
}

// placed reports the personal data that a member holds.
func (s *Scanner) placed(m member) {
	if m.key == noSense || m.key > document || m.end-m.start > longestPlaced {
		return
	}
	start := skip(s.text[:m.end], m.start, space)
	value := strings.TrimRight(s.text[start:m.end], " \t\r\n\f")
	switch {
	case value == "":
	case m.key <= ownName:
		s.names(m, start, value)
	case m.key == birth:
		if date := strings.TrimRight(datePattern.FindString(value), "-./,:+ "); classesOf(date)&digit != 0 &&
			(len(date) >= len("1984") || date == value && date != "0") && !is(byteAt(value, len(date)), wordByte) {
			s.foundOf(BirthDate, start, start+len(date))
		}
	case m.key == document:
		if number := documentPattern.FindString(value); hasSixDigits(s, start, start+len(number)) {
			s.foundOf(nationalID, start, start+len(number))
		}
	case m.key == postcode && postcodePattern.MatchString(value), m.key != postcode && isPostal(value, m):
		s.foundOf(Address, start, start+len(value))
	}
}

var (
	datePattern = regexp.MustCompile(`(?i)^-{0,2}(?:(?:\d+(?:st|nd|rd|th|t|z)?|(?:of|[ivx]+)\b|` + monthName +
		`|(?:mon|tue|wed|thu|fri|sat|sun)\pL*)[-./,:+ ]*)+`)
	documentPattern = regexp.MustCompile(`^(?:[A-Z]{1,5}[ -]?|[a-z]{1,3})?\d[A-Z\d]*(?:[ ./-][A-Z\d]+){0,5}\b`)
	postcodePattern = regexp.MustCompile(`^(?:\d{2}-\d{3}|\d{3,6}(?:[ -]\d{2,4}| ?[A-Z]{2})?|` +
		`[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d])$`)
	houseNumberPattern = regexp.MustCompile(`\b\d+[A-Za-z]{0,2}\b`)
	captionPattern     = regexp.MustCompile(`(?i)^(?:street|ulica|n/a|none|null)\b|\badd?res`)
	notPostalPattern   = regexp.MustCompile(`(?: [a-z]+){5}|\d\.\d+\.\d|\b0x|\w:\w|::|\w\(|%\w|[@=<>{}\[\]\\$_|*"]`)
)

// isPostal tells a postal address, or a line of one, from an address in a network or in memory, and from a caption.
func isPostal(value string, m member) bool {
	has, last := classesOf(value), value[strings.LastIndexByte(value, ' ')+1:]
	capitals, spaced := has&(upper|foreign) != 0, strings.ContainsAny(value, " ;")
	switch {
	case !is(value[0], alnum|foreign) && value[0] != '#', notPostalPattern.MatchString(value):
		return false
	case has&digit != 0 && spaced:
		numbered := is(value[0], digit) || is(value[len(value)-1], digit)
		return houseNumberPattern.MatchString(value) && (capitals || m.literal && has&letter != 0 && numbered)
	case m.key == postal: // "Rose Cottage, Mill Lane" and "rue Lepic"
		return spaced && isCapitalised(last) &&
			(strings.Contains(value, ", ") || !gazetteer.Lookup(last).Is(gazetteer.English))
	case captionPattern.MatchString(value):
		return false
	}
	return m.literal && (capitals || has&digit != 0) || isCapitalised(last) && !isTypeName(value)
}

// names reports the people in a value, which may be a list, with an address or a remark after each.
func (s *Scanner) names(m member, start int, value string) {
	if only(value, base64URL|dot) &&
		(classesOf(value)&upper == 0 || m.key == account && !gazetteer.Lookup(value).Is(gazetteer.Given)) {
		if m.key >= somebody && s.Categories[Username].Mode != Off && isUsername(value, m) {
			s.foundOf(Username, start, start+len(value))
		}
		return
	}
	surname, given, _ := strings.Cut(value, ", ")
	twoPeople := strings.Contains(surname, " ") && strings.Contains(given, " ")
	if given != "" && !twoPeople && !strings.Contains(given, ",") && isName(value, m) {
		s.foundOf(Person, start, start+len(value))
		return
	}
	for value != "" {
		item, size := value, len(value)
		for _, separator := range [...]string{",", ";", " & ", " / ", " - ", " and ", " i "} {
			if at := strings.Index(item, separator); at >= 0 {
				item, size = item[:at], at+len(separator)
			}
		}
		for _, remark := range [...]string{"<", " (", " |"} {
			item, _, _ = strings.Cut(item, remark)
		}
		from := skip(item, 0, blank)
		if name := strings.TrimRight(item[from:], " \t"); isName(name, m) {
			s.foundOf(Person, start+from, start+from+len(name))
		} else if !m.literal || m.key < somebody {
			return // the rest is code or a sentence
		}
		start, value = start+size, value[size:]
	}
}

// isUsername tells a word in lower case, or one under a key such as "login", from code and from a stand-in.
func isUsername(value string, m member) bool {
	class := gazetteer.Lookup(value)
	return is(value[0], letter) && !isTypeName(value) && !isPlaceholder("", value) && !isOneOf(value, "me", "self") &&
		!class.Is(gazetteer.Model) && (m.literal || !class.Is(gazetteer.Word))
}

// isName reports whether a value is a person's name. The less sure its place is, the more its words must say.
func isName(value string, m member) bool {
	var (
		words, distinct, ordinary int // distinct words can only be names, and ordinary ones cannot
		all, last                 gazetteer.Class
		small, odd                bool // a word is in lower case; one is an acronym or in camel case
	)
	for word := range strings.FieldsFuncSeq(value, partsName) {
		if strings.ContainsFunc(word, isNotInName) || notPersonal[strings.ToLower(word)] {
			return false
		}
		if len(word) == 1 || particles[word] {
			continue
		}
		switch last = gazetteer.Lookup(word); {
		case !last.Is(gazetteer.Word | gazetteer.Thing | gazetteer.Model):
			distinct++
		case !last.Is(gazetteer.Name) && len(word) > len("Ng") || last.Is(gazetteer.Model):
			ordinary++
		}
		words, all = words+1, all|last
		small = small || unicode.IsLower([]rune(word)[0])
		odd = odd || !last.Is(gazetteer.Name) && classesOf(word[1:])&upper != 0 && !strings.ContainsAny(word, "'’")
	}
	given, spaced := all.Is(gazetteer.Given), strings.ContainsAny(value, " +\u00a0")
	switch {
	case words == 0, words > 6, strings.Contains(value, "++"), !is(value[0], letter|foreign),
		!spaced && (small || strings.Contains(value, ".")),
		all.Is(gazetteer.Model) && distinct == 0 && (words == ordinary || !last.Is(gazetteer.Common)):
		return false
	case small:
		return m.key >= likelyName && words > 1 && ordinary == 0 && !odd &&
			(m.literal && distinct == words && value == strings.ToLower(value) || given && distinct > 0)
	case m.key == ownName && (words == 1 || !spaced):
		return senseOf(value) != ownName && senseOf(value) != anyName &&
			(m.literal || !odd && ordinary == 0 && !isTypeName(value))
	case words == 1 || !spaced:
		listed := all.Is(gazetteer.Name) && distinct > 0 || all.Is(gazetteer.Common) && !all.Is(gazetteer.Thing)
		return m.key >= somebody && (listed && (m.literal || given && !isTypeName(strings.ToLower(value))) ||
			distinct > 0 && ordinary == 0 && !odd && (m.literal || spaced))
	case m.key == perhapsName:
		return ordinary == 0 && !odd && (distinct == words || distinct > 0 && (given || last.Is(gazetteer.Common)))
	case m.key == likelyName && !given:
		return ordinary == 0 && distinct > 0
	}
	return ordinary == 0 || ordinary == 1 && (distinct > 0 || given && all.Is(gazetteer.Common))
}

func partsName(r rune) bool { return strings.ContainsRune(" ,.-+\u00a0", r) }

func isNotInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsMark(r) && r != '\'' && r != '’'
}

var (
	// particles are the parts of a name that say nothing of whether it is one.
	particles = setOf(`van von der den de del della di da do dos das du la le el al bin ibn ter ten zu vel
		dr mgr inż prof`)
	// notPersonal are the words of a firm's or a team's name, or of an account that is nobody's.
	notPersonal = setOf(`inc llc ltd limited corp corporation company gmbh plc sp spółka group holdings
		foundation institute university labs software systems solutions services technologies team zespół dział
		department support project authors contributors developers maintainers community admin administrator bot
		ci ca actions system service server client agent user anonymous anonim unknown unassigned nobody none null
		the`)
)
