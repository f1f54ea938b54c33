package detect

import (
	"slices"
	"strings"
)

// An issuer is a range of the first four digits of cards of one length.
type issuer struct{ from, to, length int }

// issuers are the ranges that are taken for cards without a word that says so.
var issuers = [...]issuer{
	{4000, 4999, 16},                   // Visa
	{2200, 2204, 16},                   // Mir
	{5100, 5599, 16}, {2221, 2720, 16}, // Mastercard
	{3400, 3499, 15}, {3700, 3799, 15}, // American Express
	{6011, 6011, 16}, {6440, 6599, 16}, // Discover
	{3528, 3589, 16},                                     // JCB
	{6200, 6299, 16},                                     // UnionPay
	{3000, 3059, 14}, {3600, 3699, 14}, {3800, 3999, 14}, // Diners Club
	{5018, 5038, 16}, {6759, 6763, 16}, // Maestro
}

func (n *number) isCard() bool {
	length := len(n.digits)
	if length < 12 || length > 19 || !n.joinedBy(" -.") || !n.isGroupedLikeCard() || !luhn(n.digits) {
		return false
	}
	prefix := n.value(0, 4)
	if near := n.labels(); near&labelCard != 0 && near&labelOther == 0 {
		// Clocks in milliseconds and finer begin with 1, and dates with 20.
		clock := prefix/1000 == 1 && length != 15 || prefix/100 == 20 || prefix == 0
		return !clock && (!n.partial || len(n.groups) == 1 || length >= 15)
	}
	if n.shaped(4, 4, 4, 4, 3) {
		length = 16 // issuers extend their ranges to 19 digits, which look like an id unless they are grouped
	}
	for _, i := range issuers {
		if i.from <= prefix && prefix <= i.to && i.length == length {
			near := n.labels() // range and word together outweigh the "order" in "card for this order"
			return !n.attached && (near&labelOther == 0 || near&labelCard != 0) && !n.inDump()
		}
	}
	return false
}

func (n *number) isGroupedLikeCard() bool {
	if len(n.groups) == 1 || n.shaped(4, 6, 5) || n.shaped(4, 6, 4) || n.shaped(4, 4, 5) {
		return true
	}
	last := len(n.groups) - 1
	inFours := !slices.ContainsFunc(n.groups[:last], func(g group) bool { return g.size != 4 })
	return inFours && n.groups[last].size <= 4
}

func luhn(digits []byte) bool {
	sum := 0
	for i := range digits {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = 2*d/10 + 2*d%10
		}
		sum += d
	}
	return sum%10 == 0
}

func (n *number) weightedSum(weights ...int) int {
	sum := 0
	for i, weight := range weights {
		sum += weight * int(n.digits[i]-'0')
	}
	return sum
}

// isPESEL recognises Poland's personal number: a birth date, a serial and a check digit.
func (n *number) isPESEL() bool {
	if len(n.digits) != 11 || !n.joinedBy(" -.") || n.weightedSum(1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1)%10 != 0 {
		return false
	}
	if n.labels()&labelPESEL != 0 {
		return true
	}
	// Twenty is added to the month for births after 1999.
	year, month, day := n.value(0, 2), n.value(2, 4), n.value(4, 6)
	living := 1 <= month && month <= 12 && year >= 25 || 21 <= month && month <= 32 && year <= 35
	return living && 1 <= day && day <= 31 && (n.shaped(11) || n.shaped(6, 5) && n.joinedBy(" -")) &&
		n.standsAlone() && n.labels()&labelPhone == 0
}

// isNIP recognises Poland's tax number.
func (n *number) isNIP() bool {
	if len(n.digits) != 10 || !n.joinedBy(" -.") || n.weightedSum(6, 5, 7, 2, 3, 4, 5, 6, 7)%11 != n.value(9, 10) || n.value(0, 9) == 0 {
		return false
	}
	text := n.scanner.text
	country := skipBack(text, n.start, blank)
	if n.labels()&labelNIP != 0 || !n.partial && strings.HasSuffix(text[:country], "PL") && !is(byteAt(text, country-3), alnum) {
		return true
	}
	return (n.shaped(3, 3, 2, 2) || n.shaped(3, 2, 2, 3)) && n.joinedBy("-") && n.standsAlone() && n.labels()&labelPhone == 0
}

// isSSN recognises a US social security number, which has reserved ranges but no checksum.
func (n *number) isSSN() bool {
	if !n.shaped(3, 2, 4) && !n.shaped(9) || !n.joinedBy(" -.") {
		return false
	}
	area := n.value(0, 3)
	if area == 0 || n.value(3, 5) == 0 || n.value(5, 9) == 0 {
		return false
	}
	if near := n.labels(); near&labelSSN != 0 && near&labelOther == 0 {
		return true
	}
	// In this spelling, an "ID" is a person's.
	alone := n.standsAlone() || !n.attached && n.labels()&labelID != 0
	return area != 666 && area < 900 && len(n.groups) == 3 && n.joinedBy("-") && alone && n.labels()&labelPhone == 0
}

// isPolishAccount recognises a Polish IBAN without its "PL", as banks print it.
func (n *number) isPolishAccount() bool {
	if len(n.digits) != 26 || !n.joinedBy(" -") || !validIBAN(append([]byte("PL"), n.digits...)) {
		return false
	}
	text := n.scanner.text
	if byteAt(text, n.start-1) == '.' && is(byteAt(text, n.start-2), digit) && len(n.groups) == 1 {
		return false // a decimal's fraction
	}
	// In a long row of counters, one stretch in 97 has the checksum.
	inRow := n.partial || is(byteAt(text, n.end), blank) && is(byteAt(text, n.end+1), digit)
	return !inRow || len(n.groups) == 1 || n.groups[0].size == 2 && !slices.ContainsFunc(n.groups[1:], func(g group) bool { return g.size%4 != 0 })
}

// ibanCountries lists, by the length of their IBANs, the countries in the ISO 13616 registry.
var ibanCountries = [...]string{
	15: "NO",
	16: "BE",
	18: "DK FI FK FO GL NL SD",
	19: "MK SI",
	20: "AT BA EE KZ LT LU MN XK",
	21: "CH HR LI LV",
	22: "BG BH CR DE GB GE IE ME RS VA",
	23: "AE GI IL IQ OM SO TL",
	24: "AD CZ ES MD PK RO SA SE SK TN VG",
	25: "LY PT ST",
	26: "IS TR",
	27: "BI DJ FR GR IT MC MR SM",
	28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
	29: "BR EG PS QA UA",
	30: "JO KW MU YE",
	31: "MT SC",
	32: "LC",
	33: "RU",
}

// iban reads the IBAN that begins at start, if one does, and returns its end or else start.
func (s *Scanner) iban(start, _ int) int {
	text := s.text
	country := [2]byte{text[start] &^ 0x20, text[start+1] &^ 0x20}
	for length, countries := range ibanCountries {
		if !strings.Contains(countries, string(country[:])) {
			continue
		}
		var buffer [len(ibanCountries)]byte
		compact, at := buffer[:0], start
		for len(compact) < length {
			if separator, next := readSeparator(text, at); separator == ' ' || separator == '-' {
				at = next
			}
			if !is(byteAt(text, at), alnum) {
				return start
			}
			compact = append(compact, text[at])
			at++
		}
		if !is(byteAt(text, at), alnum) && validIBAN(compact) {
			return s.found(start, at)
		}
	}
	return start
}

func validIBAN(compact []byte) bool {
	remainder := 0
	for i := range compact {
		if c := compact[(i+4)%len(compact)]; is(c, digit) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c&^0x20-'A') + 10) % 97
		}
	}
	return remainder == 1
}
