package detect

// Phone numbers have no checksum, and national plans cover most strings of
// digits. So a number counts if it is in international form, if its
// punctuation is particular to phones, or if a word beside it says so.

const longestPhone = 15 // E.164

func (n *number) isPhone() bool {
	if len(n.digits) > longestPhone+2 || n.isOtherNotation() {
		return false
	}
	near := n.labels()
	switch {
	case near&labelPhone != 0 && near&labelOther == 0 && len(n.digits) <= longestPhone:
		return true
	case near&labelPhone != 0 && len(n.groups) > 2 && 9 <= len(n.digits) && len(n.digits) <= 11 && !n.attached:
		return true // grouping and word together outweigh the "order" in "phone for this order"
	case n.plus:
		return n.isInternational(n.digits)
	case n.attached || near&(labelOther|labelNIP|labelPESEL|labelSSN) != 0 || n.hasUnit():
		return false
	case len(n.groups) == 1:
		return near&labelContact != 0 && near&labelRecipient != 0 && 9 <= len(n.digits) && len(n.digits) <= 12
	case len(n.digits) <= 13 && (near&labelContact != 0 || n.scanner.namesLineAt(n.end) || n.followsInitial()):
		return n.groups[0].size > 1 || len(n.digits) > 9 // not an amount such as 1 234 567
	}
	return (!n.partial || !n.joinedBy(" ")) && n.isNationalForm() && (n.groups[0].size != 2 || !n.inDump())
}

// namesLineAt reports whether a word such as "fax" follows the number that ends at end, as on a business card.
func (s *Scanner) namesLineAt(end int) bool {
	start := skipBytes(s.text[:min(len(s.text), end+len(" - "))], end, " -(")
	end = skip(s.text, start, letter)
	if is(byteAt(s.text, skip(s.text, end, blank)), letter) {
		return false // "1 200 000 mobile users"
	}
	return isOneOf(s.text[start:end], "phone", "fax", "mobile", "cell", "office", "home", "work")
}

// followsInitial recognises the "M:" and "t." of a signature.
func (n *number) followsInitial() bool {
	text := n.scanner.text
	at := skipBack(text, n.start, blank)
	return len(n.digits) >= 9 && n.joinedBy(" -") && among(byteAt(text, at-1), ":.") &&
		among(byteAt(text, at-2), "TMPFtm") && (at == 2 || is(text[at-3], space))
}

// isInternational checks the digits that follow "+" or "00".
func (n *number) isInternational(digits []byte) bool {
	text := n.scanner.text
	before := byteAt(text, n.start-1)
	if digits[0] == '0' || len(digits) > longestPhone || is(before, wordByte) && n.labels()&labelPhone == 0 {
		return false
	}
	// With one group, "+" at the start of a line is more often a diff's.
	if len(n.groups) == 1 && len(digits) < 11 && (is(before, lineEnd) || len(digits) < 10) {
		return false
	}
	if before == '+' && byteAt(text, n.start-2) == '~' {
		return false // a version such as 15~++20220727091640
	}
	if digits[0] == '1' || digits[0] == '7' {
		return len(digits) == 11 && digits[1] >= '2'
	}
	return len(digits) >= 9
}

// isNationalForm recognises the spellings that need no word beside them.
func (n *number) isNationalForm() bool {
	groups, digits := n.groups, n.digits
	if first := groups[0].size; len(groups) > 3 && (first == 1 && digits[0] == '1' || first == 3 && n.value(0, 3) == 1) {
		groups, digits = groups[1:], digits[first:] // 1-510-…, 001-510-…
	}
	last := groups[len(groups)-1]
	switch {
	case groups[0].bracketed: // (510) 304-1234, (08) 8747 6301
		if groups[0].size < 2 || len(digits) < 9 || len(digits) > 11 || is(byteAt(n.scanner.text, n.start-1), wordByte) {
			return false
		}
		return len(groups) > 2 || hasSizes(groups, 3, 7) && digits[0] >= '2'
	case hasSizes(groups, 3, 3, 4) && digits[0] >= '2':
		return groups[1].separator == last.separator && (last.separator == '-' || last.separator == '.')
	case digits[0] != '0' || !n.joinedBy(" ") && !n.joinedBy("-") && !n.joinedBy("."):
		return false
	case digits[1] == '0': // 0048 510 070 899
		return len(groups) > 2 && groups[0].size <= 5 && groups[1].size != 4 && len(digits) >= 12 && n.isInternational(digits[2:])
	}
	// A trunk prefix: 020 7946 0958, 06 12 34 56 78. Pairs alone may be bytes in a dump.
	if hasSizes(groups, 2, 2, 2, 2, 2) {
		return last.separator != '-' && n.value(0, 4)+101 != n.value(2, 6)
	}
	return 10 <= len(digits) && len(digits) <= 11 && groups[0].size >= 3 && groups[0].size <= 5 && last.size >= 2 &&
		last.separator == ' ' && (len(groups) > 2 || groups[0].size == 5 && last.size == 6)
}

// isOtherNotation recognises dates, hours, decimals, IP addresses and rows of digits.
func (n *number) isOtherNotation() bool {
	groups, singles := n.groups, 0
	for _, g := range groups {
		if g.size == 1 {
			singles++
		}
	}
	switch {
	case singles > 3 || singles > 1 && !n.plus && groups[0].size > 1:
		return true
	case len(groups) == 2 && groups[1].separator == '.':
		return !n.plus || groups[0].size > 2 || n.labels()&labelPhone == 0 // WHOIS writes +1.4155550100
	case len(groups) < 3:
		return hasSizes(groups, 4, 4) && isYear(n.value(0, 4)) && isYear(n.value(4, 8)) || n.value(0, 4) == 0
	case groups[1].separator != ' ' && groups[1].separator == groups[2].separator && n.beginsWithDate(), n.endsWithDate():
		return true
	case len(groups) == 4 && groups[1].separator == '.' && groups[2].separator != '.' && groups[3].separator == '.':
		return !n.plus // two decimals or times, as in 8.00-16.00
	}
	if len(groups) != 4 || !n.joinedBy(".") {
		return false
	}
	at := 0
	for _, g := range groups {
		if g.size > 3 || n.value(at, at+g.size) > 255 {
			return false
		}
		at += g.size
	}
	return true
}

func (n *number) beginsWithDate() bool {
	first, second, third := n.groups[0].size, n.groups[1].size, n.groups[2].size
	if first == 4 && second <= 2 && third <= 2 {
		return isYear(n.value(0, 4)) && n.value(4, 4+second) <= 12
	}
	return first <= 2 && second <= 2 && third == 4 && isYear(n.value(first+second, first+second+4))
}

// endsWithDate recognises a changelog's heading, such as 1.12.0 / 2015-06-05.
func (n *number) endsWithDate() bool {
	date, at := n.groups[len(n.groups)-3:], len(n.digits)-len("20150605")
	return hasSizes(date, 4, 2, 2) && date[0].separator == ' ' && date[1].separator == '-' && date[2].separator == '-' &&
		!n.plus && isYear(n.value(at, at+4)) && n.value(at+4, at+6) <= 12 && n.value(at+6, at+8) <= 31
}

func isYear(year int) bool { return 1900 <= year && year < 2100 }
