package detect

import "strings"

// Code that reads a secret from its surroundings often has a literal to fall back on. It is the secret's value if the
// variable that is read has a secret's name, or the one that is set has.

// A target is the last secret that was given an expression.
type target struct {
	name  string
	start int // of the expression
}

// secretAt returns the field that the variable at text[start:end] stands for.
func (s *Scanner) secretAt(start, end int) field {
	f := field{name: s.text[start:end], start: start, operator: " "}
	f.level = sensitivityOf(f.name)
	if t := s.target; f.level != sensitive && t.name != "" && t.start <= start && start-t.start < LongestKey &&
		!strings.ContainsAny(s.text[t.start:start], " ,;\n\f") {
		f.name, f.level = t.name, max(f.level, sensitivityOf(t.name))
	}
	return f
}

// expansion reads the default in ${PASSWORD:-…} and in Spring's ${db.password:…}.
func (s *Scanner) expansion(_, start int) int {
	text := s.text
	end := skip(text, start, wordByte|dot)
	if byteAt(text, end) == '-' && classesOf(text[start:end])&lower != 0 {
		end = skip(text, end, base64URL|dot)
	}
	from := end + 1
	switch rest := text[end:]; {
	case strings.HasPrefix(rest, ":-"), strings.HasPrefix(rest, ":="):
		from++
	case byteAt(rest, 0) != ':' && byteAt(rest, 0) != '-':
		return end
	case byteAt(rest, 1) == '?', byteAt(rest, 1) == '+',
		only(text[start:end], lower) && text[start:end] != "password": // a source, as in ${env:NAME}
		return from
	}
	value, _, closed := strings.Cut(restOfLine(text, from, longestLead), "}")
	if strings.Contains(value, "${") || !closed {
		return from
	}
	literal := s.content(cell{from, from + len(value)})
	value = text[literal.start:literal.end]
	isSlice := strings.Trim(value, "0123456789:- ") == "" && (len(value) < 4 || !only(value, digit))
	if f := s.secretAt(start, end); f.level != harmless && !isSlice && classesOf(value)&quote == 0 &&
		!continuesCode(value) && f.holdsSecret(value) {
		return s.found(literal.start, literal.end)
	}
	return from
}

// fallback reads the literal in `env.PASSWORD || '…'`, and after the other operators of its kind.
func (s *Scanner) fallback(start, end int) {
	text := s.text
	value := skip(text, end, blank)
	if !is(byteAt(text, value+backslashesAt(text, value)), quote) {
		return
	}
	before := strings.TrimRight(text[max(0, start-LongestKey):start], " .|)]\"'\\")
	nameEnd := max(0, start-LongestKey) + len(before)
	name := skipBack(text, nameEnd, wordByte)
	// "or" is also a word of prose, so it must follow a look-up.
	if f := s.secretAt(name, nameEnd); f.level != harmless &&
		(text[start] != 'o' || strings.ContainsAny(text[nameEnd:start], ")]")) {
		s.fieldValue(f, value)
	}
}

// argument reads the second argument in getenv('PASSWORD', '…') and its like, from the comma at at.
func (s *Scanner) argument(at, _ int) int {
	text := s.text
	if !is(byteAt(text, at-1), quote) {
		return at
	}
	end := at - 1 - backslashesBefore(text, at-1)
	if !mayEndName(text, skipBack(text, end, digit)) && at-s.target.start > LongestKey {
		return at
	}
	start := skipBack(text, end, base64URL|dot)
	open := skipBack(text, start, quote|backslash|blank) - 1
	f := s.secretAt(start, end)
	if byteAt(text, open) != '(' || !is(byteAt(text, open-1), wordByte) || f.level == harmless {
		return at
	}
	// Other functions take lists of names, or a caption.
	callee := strings.ToLower(text[skipBack(text, open, wordByte):open])
	if !strings.Contains(callee, "env") && !isOneOf(callee, "get", "fetch", "define", "config", "setdefault",
		"getproperty", "setproperty") {
		f.level = ambiguous
	}
	value := skip(text, at+1, blank)
	if name := skip(text, value, lower); byteAt(text, name) == '=' && isOneOf(text[value:name], "default", "fallback") {
		value = name + 1
	}
	if is(byteAt(text, value+backslashesAt(text, value)), quote) {
		s.fieldValue(f, value)
	}
	return at
}
