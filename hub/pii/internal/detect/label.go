package detect

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// labels are what the words before a number say that it is.
type labels uint16

const (
	labelCard labels = 1 << iota
	labelPESEL
	labelNIP
	labelSSN
	labelPhone
	labelContact   // a word such as "call", which only supports a number that looks like a phone's
	labelRecipient // "me" in "call me"
	labelOther     // the number is an id, a size, a time…
	labelID        // labelOther, except in "tax id"

	// These mean something only beside another word.
	labelLink     // "to" in "charge the order to …", which shows that the number is not the order's
	labelNumber   // the word itself
	labelMine     // "my" in "my number"
	labelThing    // "umowy" in "numer umowy"
	labelPerson   // "national" in "national id"
	labelCallback // a function, except in "callback number"

	onlyClose // the word has its meaning only close to the number

	pairedLabels = labelLink | labelNumber | labelMine | labelThing | labelPerson | labelCallback
)

const (
	longestLabel = 16
	labelWords   = 8  // how many words back a label may stand
	labelBytes   = 80 // and how many bytes
	// longestSeparator bounds the text between two numbers of a list.
	longestSeparator = 32
	// Words that also mean other things, and those for other numbers, count only this near.
	closeWords = 2
)

// labelsByWord has the meanings of words in lower case.
var labelsByWord = byMeaning(map[labels]string{
	labelCard: `card cards cardnumber creditcard cc ccn visa mastercard amex maestro jcb credit debit karta
		karty karcie kartę kartą kart`,
	labelCard | onlyClose: `pan`,
	labelPESEL:            `pesel peselu peselem pesele pesela`,
	labelNIP:              `nip nipu nipem vat vatin tax taxid tin podatkowy podatkowej podatnika`,
	labelSSN:              `ssn ssns itin social`,
	labelSSN | onlyClose:  `ss`,
	labelPhone: `phone phones telephone phonenumber cellphone tel fax faks faksu msisdn whatsapp landline
		hotline telefon telefonu telefony telefonem telefonicznie telefoniczny komórka komórki komórkę komórkowy
		komórkowego infolinia komorka komorki komorke komorkowy komórce telefonów`,
	labelPhone | onlyClose: `mobile mob cell kom ph kontaktowy`,
	// Unlike "call", these have no other meaning.
	labelContact | labelRecipient: `zadzwoń zadzwon zadzwonić zadzwonic dzwoń dzwonić dzwonic dzwonił
		dzwoniła oddzwoń oddzwonić oddzwonienie`,
	labelContact: `call called calling dial ring reach reached contact answering sms messages voicemail
		kontakt kontaktu skontaktować skontaktuj kontaktować`,
	labelContact | onlyClose: `desk office home text biuro`,
	labelCallback:            `callback`,
	labelRecipient:           `me you us him her them mnie nas pod`,
	labelLink | onlyClose:    `to with using via for na przez dla`,
	labelNumber:              `number numer nr numerze numerem`,
	labelMine:                `my his mój moj jego jej`,
	labelThing | onlyClose: `sprawy zgłoszenia zlecenia protokołu umowy polisy transakcji urządzenia
		licznika partii`,
	labelPerson | onlyClose: `national personal`,
	labelID | onlyClose:     `id ids uid uuid iid`,
	labelOther | onlyClose: `build version commit sha hash run job pid port seed nonce offset size bytes
		count total time timestamp ts date created updated verified expires duration serial order invoice ticket
		issue tracking parcel shipment waybill isbn ean gtin upc sku imei sn part batch lot product transaction
		contract policy amount price regon krs bdo faktura faktury fv paragon paragonu zamówienie zamówienia
		zlecenie kwota suma sygn sygnatura zgłoszenie protokół polisa przesyłka przesyłki paczka paczki seryjny
		fabryczny katalogowy inwentarzowy referencyjny produktu towaru partia indeks wersja wersji`,
})

var wordLabels memo[labels]

// labelOf returns the meaning of a word or of an abbreviation such as N.I.P.
func labelOf(word string) labels {
	return wordLabels.of(word, func(word string) labels {
		return labelsByWord[withoutDots.Replace(strings.ToLower(word))]
	})
}

var withoutDots = strings.NewReplacer(".", "", "/", "")

// labelsAt reads the words before the number at start: on its line, or on the
// one above if it begins its own, and then in the text's JSON key.
func (s *Scanner) labelsAt(start int) labels {
	if s.column != 0 {
		return s.column
	}
	if s.listEnd > 0 && !s.numberColumns && start-s.listEnd <= longestSeparator &&
		isListSeparator(s.text[s.listEnd:start]) {
		return s.listLabels
	}
	if endsWithCode(s.text[:start]) {
		return labelOther
	}
	if endsWithPhoneSign(s.text[:skipBack(s.text, start, blank)]) {
		return labelPhone
	}
	var r labelReader
	start = aboveGutter(s.text, skipBack(s.text, start, blank|dot|underscore)) // a form's dotted line may be long
	// As a key, "text" is not the verb.
	if r.read(s.text[max(0, start-labelBytes):start]) && start <= labelBytes && s.key != "text" {
		r.read(s.key)
	}
	return r.found
}

// endsWithPhoneSign recognises the icons of a signature.
func endsWithPhoneSign(text string) bool {
	if !is(byteAt(text, len(text)-1), foreign) {
		return false
	}
	sign, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(text, "\ufe0f")) // which asks for the coloured form
	return sign == '☎' || sign == '📞' || sign == '📱'
}

// endsWithCode recognises the head of a code such as ZAM-… or FV/…, which says
// more about the digits after it than any word further back.
func endsWithCode(text string) bool {
	end := len(text) - 1
	if joint := byteAt(text, end); joint != '-' && joint != '/' {
		return false
	}
	code := text[skipBack(text, end, letter):end]
	return len(code) >= 2 && only(code, upper) && code != "PL" && labelOf(code) == 0
}

// isListSeparator recognises what stands between two numbers of one list, a note in parentheses included.
func isListSeparator(s string) bool {
	if note, rest, closed := strings.Cut(s, ")"); closed && strings.HasPrefix(note, " (") && only(note[len(" ("):], letter|foreign) {
		s = rest
	}
	if end, line, broken := strings.Cut(s, "\n"); broken && strings.Trim(end, " ,;\"'\r") == "" {
		s = strings.TrimPrefix(strings.TrimLeft(afterGutter(line), " "), "- ")
	}
	return len(s) <= len(", and ") && listWords[strings.Trim(s, " ,;/\"'\r\n\f")]
}

var listWords = wordSet{"": true, "or": true, "and": true, "lub": true, "albo": true, "i": true}

// A labelReader reads words from right to left.
type labelReader struct {
	found  labels
	words  int
	last   labels // the meaning of the word read last
	fenced bool   // the words now belong to another field, which a phone number cannot borrow from
	name   int    // counts the capitalised words before the comma in "Kontakt: Jan Nowak, …"; -1 after any other
	value  bool   // the word read last is "value", whose label is the field before it
}

// read takes the words at the end of text, and reports whether it would take more.
func (r *labelReader) read(text string) bool {
	for end := len(text); end > 0; {
		c := text[end-1]
		start := wordStart(text, end)
		switch {
		case start < end:
			start = abbreviationStart(text, start, end)
			if !isHex(text, start, end) {
				r.word(text[start:end])
			}
			if r.words == labelWords {
				return false
			}
			end = start
			continue
		case is(c, lineEnd) && (r.words > 0 || r.fenced) && !r.value:
			return false
		case is(c, digit):
			start = skipBack(text, end, digit)
			r.fenced = r.fenced || end-start > 2
			end = start + 1
		case among(c, ",;&{}") && !r.value:
			if r.fenced || r.words > 0 || c != ',' {
				r.name = -1
			}
			r.fenced = true
		case c == ':' && r.fenced && r.name == 2:
			r.name = wholeName
		}
		end--
	}
	return true
}

func (r *labelReader) word(word string) {
	if r.value = isOneOf(word, "value"); r.value {
		return
	}
	r.words++
	meaning := labelOf(word)
	if meaning&onlyClose != 0 && (r.words > closeWords || r.fenced) {
		meaning = 0
	}
	meaning &^= onlyClose
	next := r.last
	meaning, r.last = inPhrase(meaning, next), meaning
	if next == labelID && meaning&(labelNIP|labelPESEL|labelSSN) != 0 {
		r.found &^= labelOther | labelID
	}
	named := r.name == wholeName
	if r.name++; r.name == 0 || r.name > 2 || !isCapitalised(word) {
		r.name = -1
	}
	switch {
	case named && meaning&(labelPhone|labelContact) != 0:
		r.found |= labelContact
	case meaning&(labelOther|labelID) != 0:
		if r.found == 0 { // a nearer word wins, as in "order phone"
			r.found = meaning | labelOther
		}
	case r.fenced || r.found&(labelCard|labelPESEL|labelNIP|labelSSN) != 0:
		r.found |= meaning &^ (labelPhone | labelContact | labelRecipient)
	default:
		r.found |= meaning
	}
}

// wholeName is a labelReader's name once it has passed both words and the colon before them.
const wholeName = 3

func isCapitalised(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(first)
}

// isHex recognises the letters in a number such as 2CC9, which are not the word "cc".
func isHex(text string, start, end int) bool {
	return end-start == 2 && only(text[start:end], hexLetter) && (is(byteAt(text, start-1), digit) || skip(text, end, digit) > end+1)
}

// inPhrase returns what a word means before the next one.
func inPhrase(word, next labels) labels {
	switch {
	case (word == labelMine || word == labelContact || word == labelCallback) && next == labelNumber:
		return labelContact | labelRecipient
	case word == labelNumber && next == labelThing:
		return labelOther
	case word == labelPerson && next == labelID:
		return labelPESEL | labelSSN
	case word&(labelOther|labelID) != 0 && next == labelLink:
		return 0
	}
	return word &^ pairedLabels
}

// wordStart returns the start of the word that ends at end. A capital begins a new word in camelCase.
func wordStart(text string, end int) int {
	start := end
	for start > 0 {
		r, size := rune(text[start-1]), 1
		if r >= utf8.RuneSelf {
			if r, size = utf8.DecodeLastRuneInString(text[:start]); !isSpacedLetter(r) {
				break
			}
		} else if !is(byte(r), letter) || start < end && is(byte(r), lower) && is(text[start], upper) {
			break
		}
		start -= size
	}
	return start
}

// abbreviationStart extends the word text[start:end] over the single capitals of N.I.P. or S/N.
func abbreviationStart(text string, start, end int) int {
	for end-start == 1 && (byteAt(text, start-1) == '.' || byteAt(text, start-1) == '/') &&
		is(byteAt(text, start-2), upper) && !is(byteAt(text, start-3), letter|foreign) {
		start, end = start-2, start-1
	}
	return start
}
