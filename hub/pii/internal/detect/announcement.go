package detect

import (
	"strings"
	"unicode"
)

// The finders in this file read a secret that follows a word, with no operator between them.

// announcement returns the cue of such a word. The scanner goes on from its start, as other values may follow it.
func announcement(word string, read func(s *Scanner, start, end int)) cue {
	return cue{text: word, find: func(s *Scanner, start, end int) int {
		read(s, start, end)
		return start
	}}
}

// statement reads "the password is hunter2".
func (s *Scanner) statement(start, end int) {
	text := s.text
	if byteAt(text, start-1) != ' ' {
		return
	}
	f := field{operator: " "}
	f.readName(text, start)
	if sensitivityOf(f.name) == harmless || f.quote != "" {
		return
	}
	from := skip(text, end, blank|quote)
	to := max(from, skipBack(text, wordEnd(text, from), dot))
	value := text[from:to]
	plain := only(value, lower|digit|hyphen) // so it may be a term such as sha256 or base64-encoded
	if looksLikeCredential(value) && !isExpression(value) &&
		(!plain || len(value) >= 7 && !strings.Contains(value, "-")) {
		s.found(from, to)
	}
}

func (s *Scanner) sqlPassword(start, end int) {
	s.fieldValue(field{name: "password", start: start, operator: " ", level: sensitive}, end-len("'"))
}

// netrcPassword reads "login kim password hunter2", on one line or two, and SQL in lower case.
func (s *Scanner) netrcPassword(start, end int) {
	lead := s.text[max(0, start-labelBytes):start]
	if byteAt(s.text, end) == '\'' && (strings.HasSuffix(lead, "with ") || strings.HasSuffix(lead, "encrypted ")) {
		s.sqlPassword(start, end+len("'"))
		return
	}
	user := strings.TrimRight(lead, " \t\r\n")
	if strings.HasSuffix(user[:strings.LastIndexByte(user, ' ')+1], "login ") {
		s.password(end)
	}
}

// password reads the word at start, where syntax has a password, unless it looks like none.
func (s *Scanner) password(start int) {
	end := wordEnd(s.text, start)
	if word := s.text[start:end]; looksLikeCredential(word) && !isPlaceholder("", word) {
		s.found(start, end)
	}
}

// wordEnd returns the end of a value without quotes that follows a blank.
func wordEnd(text string, start int) int { return (&field{operator: " "}).bareEnd(text, start) }

// definition reads the name and value of a C macro or of a Dockerfile's variable.
func (s *Scanner) definition(_, end int) {
	name := skip(s.text, end, wordByte)
	f := field{name: s.text[end:name], start: end, operator: " ", level: sensitivityOf(s.text[end:name])}
	value := skip(s.text, name, blank)
	// A macro with a number or another name for its value is a constant.
	if f.level != harmless && value > name && !only(s.text[value:skip(s.text, value, wordByte|quote)],
		upper|digit|underscore) {
		s.fieldValue(f, value)
	}
}

// keywordLine reads a line of config that ends in a keyword and its value, with blanks or a table's bar between them.
func (s *Scanner) keywordLine(start, end int) {
	line := trimBar(strings.TrimSuffix(s.text[start:end], ";"))
	if last := byteAt(line, len(line)-1); last == ',' || last == '{' {
		return
	}
	at := skipBackUntil(line, 0, len(line), blank)
	s.kind = SensitiveField
	s.pgpass(start+at, start+len(line))
	if at == 0 && isOneOf(line, "password", "hasło") { // the heading of a single column
		s.valueBelow(end)
	}
	lead := trimBar(line[:at])
	if !mayEndName(lead, len(lead)) {
		return
	}
	from := skipBack(lead, len(lead), base64URL|dot)
	name, literal := lead[from:], s.content(cell{start + at, start + len(line)})
	value, level := s.text[literal.start:literal.end], sensitivityOf(name)
	if level == harmless || classesOf(value)&quote != 0 || isPlaceholder(name, value) || isExpression(value) ||
		isTypeName(value) {
		return
	}
	// No sentence or declaration begins with a word such as requirepass, so any value after it counts.
	isKeyword := level == sensitive && (only(value, base64URL|foreign) || looksRandom(value)) &&
		(afterGutter(lead) == name && only(name, lower|underscore|hyphen) || name == "--requirepass") &&
		!isOneOf(name, "password", "secret", "passphrase", "passwd", "pwd")
	isDeclaration := byteAt(lead, from-1) == '\t' && classesOf(name)&upper != 0
	isChosen := level == sensitive && looksChosen(value) && !isDeclaration &&
		(only(afterGutter(lead[:from]), blank) || !isProductName(value) ||
			classesOf(strings.TrimLeftFunc(value, unicode.IsLetter))&upper != 0)
	if isKeyword || isChosen || isGenerated(value) && classesOf(value)&(dot|plusSlash) == 0 {
		s.found(literal.start, literal.end)
	}
}

// trimBar cuts the blanks and the bar that end a table's cell.
func trimBar(text string) string {
	text = strings.TrimSuffix(text[:skipBack(text, len(text), blank)], "|")
	return text[:skipBack(text, len(text), blank)]
}

// pgpass reads host:port:database:user:password.
func (s *Scanner) pgpass(start, end int) {
	word := s.text[start:end]
	if len(word) > longestLead || strings.Count(word, ":") != 4 || classesOf(word)&quote != 0 {
		return
	}
	parts := strings.Split(word, ":")
	isPort := parts[1] == "*" || len(parts[1]) >= 4 && only(parts[1], digit) && strings.Contains(parts[1], "43")
	if isPort && only(parts[3], base64URL) && classesOf(parts[3])&letter != 0 && !isPlaceholder("", parts[4]) {
		s.found(end-len(parts[4]), end)
	}
}

// command returns the cue of a program that takes a password after a flag of one letter.
func command(program, flag string) cue {
	return announcement(program, func(s *Scanner, _, end int) {
		line := restOfLine(s.text, end, labelBytes)
		at := strings.Index(line, flag)
		if at < 0 || strings.ContainsAny(line[:at], "|;&") || !is(byteAt(line, skip(line, 0, lower)), blank) {
			return
		}
		from := skip(s.text, end+at+len(flag), quote)
		if to := wordEnd(s.text, from); classesOf(s.text[from:to])&letter != 0 && !isPlaceholder("", s.text[from:to]) {
			s.found(from, to)
		}
	})
}
