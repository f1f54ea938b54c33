package detect

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"speedwave/hub/pii/internal/gazetteer"
)

// A phraseRule finds an address, a birth date or a document's number by the words that it is written with.
type phraseRule struct {
	kind  Kind
	leads string // words or a shape at which the rule is tried; one with a capital is sought only with it
	back  int    // how many words before the lead the phrase may begin
	regex string // for the phrase; a group, if it has one, narrows what is masked
	valid func(s *Scanner, start, end int) bool
}

// The shapes are leads that no word is.
const (
	postcodeShape = "<postcode>" // the town after 00-950
	streetShape   = "<street>"   // a Polish adjective before a number
	serialShape   = "<serial>"   // two or three capitals before digits
)

const longestPhrase = 160 // bytes

// The parts of phrases.
const (
	properNoun = `\p{Lu}[\pL'’-]*`
	townName   = properNoun + `(?: \p{Lu}\p{Ll}[\pL-]+)?`
	houseNo    = `\d{1,4}(?:[A-Za-z]| [A-H]\b)?(?:(?: ?/ ?|-)\d{1,4}[A-Za-z]?){0,2}\b(?:,? ` + polishFlat + `){0,3}`
	polishFlat = `(?i:m|mieszk\pL*|lok|lokal\pL*|kl|klatka|bud|budynek|blok|pok)\.? ?(?:nr )?` +
		`(?:[A-Z]?\d{1,4}[A-Za-z]?|[A-Z])\b`
	polishTown = `\d\d-\d{3} ` + townName
	polishRoad = `(?:(?:\d{1,4}(?:-go)?|\pL{1,4}\.) ?)*` + properNoun +
		`(?: (?:` + properNoun + `|\pL{1,4}\.|\d{3,4}|i)){0,4},? (?:nr )?`
	polishEnd = houseNo + `(?:,? ` + polishTown + `)?`
	roadWords = "ul ulica ulicy ulicę ulicą al aleja alei aleje aleję alejach pl plac placu os osiedle osiedlu rondo " +
		"rondzie rynek rynku skwer bulwar bulwarze wybrzeże trakt szosa"
	roadTypes = "street St avenue Ave road Rd Boulevard Blvd Lane Ln Drive Dr Court Ct Place Way Terrace Square " +
		"Parkway Pkwy Highway Hwy Circle Crescent Close Gardens Trail Plaza Ridge Grove Mews Row Alley Expressway " +
		"Turnpike Crossing Heights"
	englishRoad = `\d{1,5}[A-Za-z]?,?(?: (?:` + properNoun + `\.?|\d+(?:st|nd|rd|th))){1,4}`
	flatNo      = `(?:,? (?i:apt|apartment|suite|ste|unit|flat|floor)\.? #?\w{1,5}\b|,? #\d+)?`
	englishTown = `(?:, ` + townName + `,? (?:[A-Z]{2},? \d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})\b)`
	monthName   = `(?:jan|feb|ma[rjy]|apr|ju[nl]|aug|sep|oct|nov|dec|sty|lut|kwi|cze|lip|sie|wrz|pa[źz]|lis|gru)\pL*\.?`
	dayNo       = `\d\d?(?:st|nd|rd|th|-?go|\.)?`
	anyDate     = `\d{1,4}[-./ ](?:\d\d?|[ivx]{1,4})[-./ ]\d{1,4}|\d{8}|` + dayNo + `[-/ ]?(?:of )?` + monthName +
		`(?:,?[-/ ]?\d{4}|[-/]\d\d)?|` + monthName + ` (?:the )?(?:\d{4}|` + dayNo + `(?:,? \d{4})?)`
	birthWords = "born dob birthday birthdate ur urodzenia urodziny urodzony urodzona urodzonego urodzonej urodzonym " +
		"urodzoną urodził urodziła urodziłem urodziłam"
	// fewWords may stand between a lead and its value.
	fewWords   = `[.:]?(?:[ ,]+\(?\pL+[):]?){0,5}?[ ,:–-]+`
	documentNo = `(?:[ ,:#(]+(?i:no|nr|number|num|numer\pL*|seri\pL+|is|was|to|i|o|card)\b\.?)*[ :#)|*–-]+` +
		`([A-Z]{0,5}(?:[ -]| nr )?\d[A-Z\d]*(?:[ /-]\d[A-Z\d]*){0,3})\b`
)

var phraseRules = []phraseRule{
	{Address, roadWords, 0, `(?i:(?:ul|al|pl|os)\. ?|(?:ul|\pL{4,}) )` + polishRoad + polishEnd, isNoSelector},
	{Address, "ul", 0, `(?i:ul)\. ?\pL+(?: \pL+){0,2} ` + polishEnd, nil},
	{Address, "rynek rynku", 0, `R\pL+ \d{1,3}[A-Za-z]?(?:/\d+)?\b`, nil},
	{Address, postcodeShape, 6, `(` + townName + ` ` + houseNo + `),? *[\n\f]\s*\d\d-\d{3} \p{Lu}`, nil},
	{Address, postcodeShape, 6, `(?:` + townName + ` ` + houseNo + `,? )?` + polishTown, endsInTown},
	{Address, streetShape, 0, `(\pL+ ` + houseNo + `)(?:, | we? )\p{Lu}\p{Ll}`, beginsWithPlace},
	{Address, streetShape, 0, `\pL+ \d{1,3}[A-Za-z]?(?:/|,? m\.? ?|,? lok\. ?)\d{1,3}[A-Za-z]?\b`, beginsWithPlace},
	{Address, "gmina gm poczta powiat", 4, `(` + townName + ` ` + houseNo + `),? \(?(?:gm|poczta|powiat)`, nil},
	{Address, "adres adresem adresu przy mieszka mieszkam zam zamieszkały zamieszkała wsi wieś miejscowości", 0,
		`\pL+(?: \p{Ll}+){0,2}[.:]? (` + polishRoad + polishEnd + `)`, beginsWithPlace},
	{Address, "skr skrytka skrytkę skrytki", 0, `(?i:skr\pL*\.? ?poczt\pL*\.? (?:nr )?)` + polishEnd, nil},

	{Address, roadTypes, 5, englishRoad + ` (?i:` + strings.ReplaceAll(roadTypes, " ", "|") + `)\b(?: [NS][EW]\b)?` +
		flatNo + englishTown + `?`, hasCapitalRoad},
	{Address, serialShape, 7, englishRoad + flatNo + englishTown, nil}, // at the state before a ZIP code
	{Address, "lives living resides residing", 0, `\pL+ at (` + englishRoad + flatNo + englishTown + `?)`, nil},
	{Address, "box", 2, `(?i:p\.? ?o\.? box) \d+` + englishTown + `?`, nil},

	{BirthDate, birthWords, 0, `(?i)\pL+` + fewWords + `(` + anyDate + `)\b`, nil},
	{BirthDate, "birth", 1, `(?i)(?:of birth|birth date)` + fewWords + `(` + anyDate + `)\b`, nil},

	{nationalID, serialShape, 0, `[A-Z]{3} ?\d{6}\b|[ACEF][A-Z] ?\d{7}\b`, isPolishDocument},
	{nationalID, serialShape, 0, `[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]\b`, isNoOtherCode},
	{nationalID, "passport paszport paszportu paszportem dowód dowodu dowodem", 0,
		`\pL+(?: (?i:osobist|tożsamo)\pL+)?` + documentNo, hasSixDigits},
	{nationalID, "driver drivers driving prawo prawa prawem prawie prawu national identity", 0,
		`(?i:(?:driver['’]?s?|driving) licen[cs]e|praw\pL+ jazdy|` +
			`national (?:insurance|id|identity)|identity card)` + documentNo, hasSixDigits},
}

// phrase tries the rules at their lead, and returns the end of what it found, or else lead.
func (s *Scanner) phrase(rules []compiledRule, lead int) int {
	if len(rules) == 0 || classesOf(s.text[max(0, lead-labelBytes):min(len(s.text), lead+labelBytes)])&digit == 0 {
		return lead
	}
	for _, rule := range rules {
		for back := rule.back; back >= 0; back-- {
			start := wordsBack(s.text, lead, back)
			if start < 0 {
				continue
			}
			m := rule.compiled().FindStringSubmatchIndex(s.text[start:min(len(s.text), lead+longestPhrase)])
			if m == nil || start+m[1] <= lead {
				continue
			}
			if from, to := start+m[len(m)-2], start+m[len(m)-1]; rule.valid == nil || rule.valid(s, from, to) {
				if s.foundOf(rule.kind, from, to) > lead {
					return to
				}
				break
			}
		}
	}
	return lead
}

// wordsBack returns the start of the nth word before at, or -1 if there is none nearby.
func wordsBack(text string, at, n int) int {
	floor := max(0, at-labelBytes)
	for ; n > 0; n-- {
		end := floor + skipBack(text[floor:], at-floor, space)
		if end == at || end == floor {
			return -1
		}
		at = floor + strings.LastIndexAny(text[floor:end], " \t\n\f\"(>=|") + 1
	}
	return at
}

// isPolishAdjective recognises the name of a street without "ul.", such as Lipowa, Polnej or Piłsudskiego.
func isPolishAdjective(word string) bool {
	stem := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(word, "a"), "ej"), "ego")
	ends := func(ending string) bool { return strings.HasSuffix(stem, ending) }
	return stem != word && (ends("ow") && len(stem) > len("Umow") || ends("sk") || ends("ck") || ends("ki") ||
		ends("n") && !strings.ContainsRune("aeiouy", rune(byteAt(stem, len(stem)-2))))
}

// isPlace reports whether the word at start could be a Polish street or town, which "MB" and "Windows" could not.
func isPlace(text string, start int) bool {
	w := readWord(text, start)
	return w.form != noWord && w.end-w.start > 2 && !gazetteer.Lookup(text[start:w.end]).Is(english|model)
}

// isNoSelector rules out code such as "os.Signal, 1", where the abbreviation is the name of a package.
func isNoSelector(s *Scanner, start, _ int) bool {
	name := start + len("os.")
	if s.text[name-1] != '.' || s.text[name] == ' ' || isOneOf(s.text[start:name], "ul.") {
		return true
	}
	w := readWord(s.text, name)
	return w.form == initial || w.form == titleCase && isPlace(s.text, name) && byteAt(s.text, w.end) != ','
}

// endsInTown rules out a range or the tail of a code, as in "10-100 Requests" and "2024-01-001 Szkic".
func endsInTown(s *Scanner, start, end int) bool {
	return byteAt(s.text, start-1) != '-' && isPlace(s.text, start+strings.LastIndexByte(s.text[start:end], ' ')+1)
}

// beginsWithPlace rules out "przy Ubuntu 22" and "adres IPv4 10.0.0.1".
func beginsWithPlace(s *Scanner, start, end int) bool {
	w := readWord(s.text, start)
	w.lookUp(s.text)
	return isPlace(s.text, start) && w.form == titleCase && !is(byteAt(s.text, end+1), digit) &&
		(!w.Is(notPerson) || isPolishAdjective(s.text[start:w.end]))
}

// hasCapitalRoad rules out "2 Google drive links".
func hasCapitalRoad(s *Scanner, start, end int) bool {
	return !slices.ContainsFunc(strings.Fields(s.text[start:end]), func(word string) bool {
		return only(word, lower) && !isOneOf(word, "street", "road", "avenue", "apt", "suite", "flat", "unit")
	})
}

func hasSixDigits(s *Scanner, start, end int) bool {
	digits := 0
	for _, c := range []byte(s.text[start:end]) {
		if is(c, digit) {
			digits++
		}
	}
	_, notDate := time.Parse(time.DateOnly, s.text[start:end])
	return digits >= 6 && end-start >= 7 && notDate != nil
}

func isNoOtherCode(s *Scanner, start, end int) bool {
	return s.labelsAt(start)&labelOther == 0 && byteAt(s.text, start-1) != '-' && byteAt(s.text, end) != '-'
}

// isPolishDocument checks an identity card's or a passport's number. In both, the first digit is the check digit.
func isPolishDocument(s *Scanner, start, end int) bool {
	code := strings.ReplaceAll(s.text[start:end], " ", "")
	check, sum := skip(code, 0, upper), 0
	for i, c := range code[:check] + code[check+1:] {
		value, _ := strconv.ParseInt(string(c), 36, 0)
		sum += int(value) * [...]int{7, 3, 1}[i%3]
	}
	return sum%10 == int(code[check]-'0') && code[0] <= 'F' && isNoOtherCode(s, start, end)
}
