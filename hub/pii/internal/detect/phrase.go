package detect

import (
	"slices"
	"speedwave/hub/pii/internal/gazetteer"
	"strconv"
	"strings"
	"time"
)

// A phraseRule finds an address, a birth date or a document's number by the words that it is written with.
type phraseRule struct {
	kind  Kind
	leads string // words in lower case, or a shape, at which the rule is tried
	back  int    // how many words before the lead the phrase may begin
	regex string // for the phrase; a group, if it has one, narrows what is masked
	valid func(s *Scanner, start, end int) bool
}

// The shapes are leads that no word is.
const (
	postcodeShape = "00-000"
	serialShape   = "AA0"
	longestPhrase = 160 // bytes
)

// The parts of phrases.
const (
	properNoun = `\p{Lu}[\pL'’-]*`
	townName   = properNoun + `(?: \p{Lu}\p{Ll}[\pL-]+)?`
	houseNo    = `\d{1,4}[A-Za-z]?(?:[/-]\d{1,4}[A-Za-z]?){0,2}\b(?:,? (?:m|lok|lokal|mieszkania)\.? ?\d{1,4}[A-Za-z]?\b)?`
	polishTown = `\d\d-\d{3} ` + townName
	polishRoad = `(?:(?:\d{1,4}(?:-go)?|\pL{1,4}\.) )*` + properNoun + `(?: (?:` + properNoun + `|\pL{1,4}\.|i)){0,4} (?:nr )?`
	roadWords  = "ul ulica ulicy ulicę ulicą al aleja alei aleje alejach pl plac placu os osiedle osiedlu rondo rynek skwer"
	roadTypes  = "street st avenue ave road rd boulevard blvd lane ln drive dr court ct place way terrace square parkway " +
		"pkwy highway hwy circle crescent close gardens trail plaza ridge grove mews row alley expressway turnpike crossing heights"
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

func anyOf(words string) string { return `(?:` + strings.ReplaceAll(words, " ", "|") + `)` }

var phraseRules = []phraseRule{
	{Address, roadWords, 0, `(?i:(?:ul|al|pl|os)\. ?|(?:ul|\pL{4,}) )` + polishRoad + houseNo + `(?:,? ` + polishTown + `)?`, nil},
	{Address, "ul", 0, `(?i:ul)\. ?\pL+(?: \pL+)? ` + houseNo, nil},
	{Address, postcodeShape, 6, `(` + townName + ` ` + houseNo + `),? *[\n\f]\s*\d\d-\d{3} \p{Lu}`, nil},
	{Address, postcodeShape, 6, `(?:` + townName + ` ` + houseNo + `,? )?` + polishTown, isNoQuantity},
	{Address, "gmina gm poczta powiat", 4, `(` + townName + ` ` + houseNo + `),? \(?(?:gm|poczta|powiat)`, nil},
	{Address, "wsi wieś miejscowości zam zamieszkały zamieszkała", 0, `\pL+\.? (?:we? )?(` + townName + ` ` + houseNo + `)`, nil},
	{Address, "lives live living resides residing", 0, `\pL+ at (\d{1,5}[A-Za-z]?,?(?: ` + properNoun + `){1,4}` + flatNo + englishTown + `?)`, nil},
	{Address, "mieszka mieszkam adresem", 0, `\pL+:? (?:na |przy )?(` + polishRoad + houseNo + `)`, nil},
	{Address, serialShape, 7, `\d{1,5}[A-Za-z]?(?: ` + properNoun + `\.?){1,4}` + flatNo + englishTown, nil},
	{Address, "skr skrytka skrytkę skrytki", 0, `(?i:skr\pL*\.? ?poczt\pL*\.? (?:nr )?)\d+(?:,? ` + polishTown + `)?`, nil},
	{Address, "box", 2, `(?i:p\.? ?o\.? box) \d+` + englishTown + `?`, nil},
	{Address, roadTypes, 5, `\d{1,5}[A-Za-z]?,? (?:(?:` + properNoun + `\.?|\d+(?:st|nd|rd|th)) ){1,4}` +
		`(?i:` + anyOf(roadTypes) + `)\b(?: [NS][EW]\b)?` + flatNo + englishTown + `?`, hasCapitalRoad},

	{BirthDate, birthWords, 0, `(?i)\pL+` + fewWords + `(` + anyDate + `)\b`, nil},
	{BirthDate, "birth", 1, `(?i)(?:of birth|birth date)` + fewWords + `(` + anyDate + `)\b`, nil},

	{nationalID, serialShape, 0, `[A-Z]{3} ?\d{6}\b|[ACEF][A-Z] ?\d{7}\b`, isPolishDocument},
	{nationalID, serialShape, 0, `[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]\b`, isNoOtherCode},
	{nationalID, "passport paszport paszportu paszportem dowód dowodu dowodem", 0, `\pL+(?: (?i:osobist|tożsamo)\pL+)?` + documentNo, hasSixDigits},
	{nationalID, "license licence jazdy insurance id identity", 2, `(?i:(?:driver['’]?s?|driving) licen[cs]e|praw\pL+ jazdy|` +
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

// isNoQuantity rules out a range or the tail of a code, as in "10-100 MB" and "2024-01-001 Draft".
func isNoQuantity(s *Scanner, start, end int) bool {
	w := readWord(s.text, start+strings.LastIndexByte(s.text[start:end], ' ')+1)
	w.lookUp(s.text)
	return byteAt(s.text, start-1) != '-' && w.end-w.start > 2 && w.form != noWord && !w.Is(gazetteer.English)
}

// hasCapitalRoad rules out "3 Linux drive letters".
func hasCapitalRoad(s *Scanner, start, end int) bool {
	return !slices.ContainsFunc(strings.Fields(s.text[start:end]), func(word string) bool {
		return only(word, lower) && len(word) <= 7 && word != "street" && word != "road" && word != "avenue"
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
