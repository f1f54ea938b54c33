package detect

import "strings"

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
	to := max(from, skipBack(text, f.bareEnd(text, from), dot))
	value := text[from:to]
	plain := only(value, lower|digit|hyphen) // so it may be a term such as sha256 or base64-encoded
	if looksLikeCredential(value) && !isExpression(value) && (!plain || len(value) >= 7 && !strings.Contains(value, "-")) {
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
	if !strings.HasSuffix(user[:strings.LastIndexByte(user, ' ')+1], "login ") {
		return
	}
	f := field{operator: " "}
	if to := f.bareEnd(s.text, end); looksLikeCredential(s.text[end:to]) && !isPlaceholder("", s.text[end:to]) {
		s.found(end, to)
	}
}

// definition reads the name and value of a C macro or of a Dockerfile's variable.
func (s *Scanner) definition(_, end int) {
	name := skip(s.text, end, wordByte)
	f := field{name: s.text[end:name], start: end, operator: " ", level: sensitivityOf(s.text[end:name])}
	value := skip(s.text, name, blank)
	// A macro with a number or another name for its value is a constant.
	if f.level != harmless && value > name && !only(s.text[value:skip(s.text, value, wordByte|quote)], upper|digit|underscore) {
		s.fieldValue(f, value)
	}
}

// constant reads PHP's define('DB_PASSWORD', '…').
func (s *Scanner) constant(_, end int) {
	text := s.text
	from := skip(text, end, blank|quote)
	to := skip(text, from, wordByte)
	f := field{name: text[from:to], start: from, operator: " ", level: sensitivityOf(text[from:to])}
	if f.level == harmless || !is(byteAt(text, to), quote) || byteAt(text, to+1) != ',' {
		return
	}
	if value := skip(text, to+len("',"), blank); is(byteAt(text, value), quote) {
		s.fieldValue(f, value)
	}
}

// mysqlPassword reads the password that MySQL's commands take glued to -p.
func (s *Scanner) mysqlPassword(_, end int) {
	command, _, _ := strings.Cut(s.text[end:min(len(s.text), end+labelBytes)], "\n")
	at := strings.Index(command, " -p")
	if at < 0 || strings.ContainsAny(command[:at], "|;&\f") || !is(byteAt(command, skip(command, 0, lower)), blank) {
		return
	}
	f := field{operator: " "}
	from := skip(s.text, end+at+len(" -p"), quote)
	if to := f.bareEnd(s.text, from); classesOf(s.text[from:to])&letter != 0 && !isPlaceholder("", s.text[from:to]) {
		s.found(from, to)
	}
}
