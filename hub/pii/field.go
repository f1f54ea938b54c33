package pii

import "strings"

// A field is a name that is given a value in config, source code, a command or a URL.
type field struct {
	name     string
	start    int    // of the name
	quote    string // that closes the name, with its backslashes
	operator string
	level    sensitivity
}

// assignment reads the field whose operator begins at at.
func (s *scanner) assignment(at int) int {
	text := s.text
	end := at + 1
	for end < at+3 && (byteAt(text, end) == '=' || byteAt(text, end) == ':' || byteAt(text, end) == '>') {
		end++
	}
	f := field{operator: text[at:end]}
	if at < s.authorityEnd || f.operator == "::" {
		return end
	}
	if !mayEndName(text, skipBack(text, at, blank|quote|digit)) {
		return end
	}
	f.readName(text, at)
	if f.name == "value" || f.operator == "=" && isTypeName(f.name) {
		// name: DB_PASSWORD, value: …   password: str = …
		previous := f.start
		for previous > 0 && f.start-previous < longestKey && !is(text[previous-1], wordByte) {
			previous--
		}
		f.name = text[skipBack(text, previous, base64URL):previous]
	}
	value := skip(text, end, blank)
	if f.level = sensitivityOf(f.name); f.level != harmless && !f.isTernaryBranch(text) {
		s.fieldValue(f, value)
	} else if isCredentialHeader(f.name) {
		s.headerValue(f.name, skip(text, value+backslashesAt(text, value), quote))
	}
	return end
}

func (f *field) readName(text string, operator int) {
	end := skipBack(text, operator, blank)
	if byteAt(text, end-1) == ']' {
		end--
	}
	if is(byteAt(text, end-1), quote) {
		f.quote = text[end-1-backslashesBefore(text, end-1) : end]
		end -= len(f.quote)
	}
	f.start = skipBack(text, end, base64URL|dot)
	if strings.HasSuffix(text[:f.start], "ł") { // hasło
		f.start = wordStart(text, end)
	}
	// "API key: …"
	if name := text[f.start:end]; byteAt(text, f.start-1) == ' ' && (name == "key" || name == "Key") {
		f.start = skipBack(text, f.start-1, letter)
	}
	f.name = text[f.start:end]
}

// isTernaryBranch recognises `hidden ? "password" : "text"`.
func (f *field) isTernaryBranch(text string) bool {
	return f.quote != "" && byteAt(text, skipBack(text, f.start-1, blank)-1) == '?'
}

func (s *scanner) fieldValue(f field, start int) {
	text := s.text
	if prefix := byteAt(text, start); (prefix == 'b' || prefix == 'r' || prefix == 'u' || prefix == '@') && is(byteAt(text, start+1), quote) {
		start++
	}
	var end int
	var literal bool
	if escapes := backslashesAt(text, start); is(byteAt(text, start+escapes), quote) {
		start += escapes + 1
		end, literal = s.quotedEnd(start, escapes)
		literal = literal && (f.quote == text[start-escapes-1:start] || !continuesCode(text[start:end]))
	} else if start < s.valueEnd {
		return
	} else {
		end = f.bareEnd(text, start)
		s.valueEnd = end
		literal = end > start && f.isBareLiteral(text, start, end)
	}
	if value := text[start:end]; literal && !isPlaceholder(f.name, value) && (f.level == sensitive || looksLikeCredential(value) || f.isVariable() && len(value) >= 12) {
		s.found(kindSensitiveField, start, end)
	}
}

// quotedEnd finds the end of the string that starts at start, after a quote with so many backslashes.
func (s *scanner) quotedEnd(start, escapes int) (end int, closed bool) {
	text, depth := s.text, quoteDepth(escapes)
	for end = start; end < len(text) && text[end] != '\n'; end++ {
		if text[end] != text[start-1] {
			if text[end] == '"' && strings.IndexByte(",:]}", byteAt(text, end+1)) >= 0 {
				return end - backslashesBefore(text, end), true // the JSON string around it ends
			}
			continue
		}
		if d := quoteDepth(backslashesBefore(text, end)); d < depth {
			return end, false // the string around it has ended
		} else if d == depth {
			return max(start, end-escapes), true
		}
	}
	return end, false
}

// continuesCode recognises the code between two strings, as in "password: " + p + "\n".
func continuesCode(s string) bool {
	return s == "" || strings.IndexByte(" ,:);}]\f", s[0]) >= 0 || (s[0] == '+' || s[0] == '.') && strings.ContainsAny(s[len(s)-1:], "+. ")
}

// isVariable reports whether the field is set the way a shell sets a variable.
func (f *field) isVariable() bool { return f.operator == "=" && classesOf(f.name)&lower == 0 }

// isParameter reports whether the field is a command's flag, or in a URL's query or a connection string.
func (f *field) isParameter(text string) bool {
	before := byteAt(text, f.start-1)
	return f.operator == "=" && (before == '?' || before == '&' || before == ';' || f.name[0] == '-')
}

// bareEnd finds the end of a value without quotes.
func (f *field) bareEnd(text string, start int) int {
	end, stops := start, "\\"
	if f.quote != "" {
		stops = "\\,}]"
	} else if f.isParameter(text) {
		stops = "\\&;<"
	}
	for end < len(text) && text[end] > ' ' && !is(text[end], quote) && strings.IndexByte(stops, text[end]) < 0 {
		if c := text[end]; c == '&' || c == ';' || c == ',' {
			if name := skip(text, end+1, wordByte); name > end+1 && byteAt(text, name) == f.operator[0] {
				break // the next field begins
			}
		}
		end++
	}
	for end > start && strings.IndexByte(",;", text[end-1]) >= 0 {
		end--
	}
	if !strings.ContainsAny(text[start:end], "([{") {
		end = start + len(strings.TrimRight(text[start:end], ")]}"))
	}
	return end
}

// isBareLiteral tells a value without quotes from a type, a variable or an expression.
func (f *field) isBareLiteral(text string, start, end int) bool {
	value := text[start:end]
	tight := text[start-1] == '='
	switch {
	case f.operator != "=" && f.operator != ":" && f.operator != " ", strings.IndexByte("{[(<|>", value[0]) >= 0:
		return false
	case f.isVariable() && tight || f.isParameter(text) && tight:
		return true
	case only(value, digit):
		return len(value) >= 3 && (f.quote != "" || len(value) >= 4 || strings.HasPrefix(strings.ToLower(f.name), "cv"))
	case f.level == ambiguous && (f.name == "PASS" || strings.ContainsAny(value, "<>*")): // a test's verdict, or a grammar
		return false
	case f.quote != "" || isExpression(value) || is(byteAt(text, end), quote) && is(byteAt(text, end+1), alnum):
		return false
	case !only(value, letter|underscore|hyphen):
		return len(value) >= 5 && classesOf(value)&letter != 0 && !isTypeName(value) && !only(strings.TrimRight(value, ".!?:"), letter)
	}
	// A plain word is a password in a line of config, and a name in code or a word in prose.
	rest := skip(text, end, blank)
	endsLine := rest == len(text) || is(text[rest], lineEnd) || text[rest] == '#'
	if isTypeName(value) || len(value) < 4 || strings.HasPrefix(f.name, "self.") || strings.HasPrefix(f.name, "this.") {
		return false
	}
	if looksRandom(value) {
		return true
	}
	if !only(value, lower|hyphen) || strings.HasSuffix(strings.ToLower(f.name), value) && !f.isSetting() {
		return false
	}
	return endsLine && (tight || beginsLine(text, f.start) && (f.operator == ":" || !is(byteAt(text, f.start-1), blank))) ||
		tight && rest > end && byteAt(text, skip(text, rest, wordByte)) == '=' // host=db password=letmein dbname=app
}

// isSetting reports whether the field is a line such as "POSTGRES_PASSWORD: password".
func (f *field) isSetting() bool { return f.operator == ":" && classesOf(f.name)&lower == 0 }

// beginsLine reports whether only indentation, a list or diff marker or a line number stands before at.
func beginsLine(text string, at int) bool {
	at = skipBack(text, at, blank|digit|hyphen|plusSlash)
	return !strings.HasPrefix(text[at:], "//") && !strings.Contains(text[at:min(len(text), at+16)], "// ") &&
		(at == 0 || is(text[at-1], lineEnd) || strings.HasSuffix(text[:at], "→"))
}

// isExpression recognises cfg.Password, read(…), args[1], *flag and their like.
func isExpression(value string) bool {
	if operand := strings.TrimLeft(value, "*&!$@:"); operand != value {
		return only(operand, letter|underscore) || isExpression(operand)
	}
	name := skip(value, 0, wordByte)
	if name == 0 || is(value[0], digit) {
		return strings.HasPrefix(value, "0x")
	}
	switch rest := value[name:]; byteAt(rest, 0) {
	case '(', '[', '{', '<':
		return true
	case '.':
		return is(byteAt(rest, 1), letter|underscore) && (!looksRandom(value) || strings.ContainsAny(rest, "([") || len(value) < 40 && is(value[len(value)-1], letter))
	case 0:
		return false
	default:
		return strings.HasPrefix(rest, "::") || strings.HasPrefix(rest, "->") || strings.HasPrefix(rest, "?.") || strings.HasPrefix(rest, "!(")
	}
}

func isTypeName(word string) bool {
	switch strings.TrimRight(word, "0123456789?") {
	case "string", "String", "str", "&str", "text", "varchar", "char", "byte", "bytes", "int", "uint", "float", "number", "bool", "boolean",
		"any", "unknown", "never", "object", "list", "dict", "await", "new":
		return true
	}
	return false
}

// headerValue reads the value of an Authorization or Cookie header.
func (s *scanner) headerValue(name string, start int) {
	text := s.text
	if start < s.valueEnd {
		return
	}
	end := start
	if name[len(name)-1]|0x20 == 'e' {
		for end < len(text) && !is(text[end], lineEnd|quote) && text[end] != '\\' {
			end++
		}
		s.valueEnd = end
		if pair := skip(text, start, base64URL|dot); byteAt(text, pair) == '=' && looksLikeCredential(text[pair+1:credentialEnd(text, pair+1)]) {
			s.found(kindSensitiveField, start, end)
		}
		return
	}
	var buffer [longestLabel]byte
	scheme := skip(text, start, letter)
	switch string(appendLower(buffer[:0], text[start:scheme])) {
	case "basic", "bearer", "token", "bot", "apikey":
		start = skip(text, scheme, blank)
	}
	end = credentialEnd(text, start)
	if value := text[start:end]; len(value) >= 8 && !isExpression(value) && (looksRandom(value) || value[len(value)-1] == '=') {
		s.found(kindAPIKey, start, end)
	}
}

// authority reads the password in the URL whose "//" ends at start.
func (s *scanner) authority(start int) int {
	text, end := s.text, start
	for end < len(text) && text[end] > ' ' && !is(text[end], quote) && strings.IndexByte(`/\<>,`, text[end]) < 0 {
		end++
	}
	at := strings.LastIndexByte(text[start:end], '@')
	if at < 0 {
		return start
	}
	user, password, _ := strings.Cut(text[start:start+at], ":")
	if strings.ContainsAny(user, "?#") || is(byteAt(password, 0), digit) && byteAt(password, skip(password, 0, digit)) == '?' {
		return start // the "@" is in the query
	}
	s.authorityEnd = start + at + 1
	if mail := strings.IndexByte(user, '@'); mail > 0 {
		s.found(kindEmail, start, start+len(user))
	}
	if !isPlaceholder("", password) && !isExampleWord(password) {
		s.found(kindSensitiveField, start+len(user)+1, start+at)
	}
	return start
}

// isExampleWord recognises the user:password@host of documentation.
func isExampleWord(password string) bool {
	return strings.EqualFold(password, "password") || password == "pass"
}

// dashes reads a private key, or a flag such as --password with its value after a space.
func (s *scanner) dashes(start int) int {
	text := s.text
	name := skip(text, start, hyphen)
	if name-start < 2 {
		return name
	}
	if strings.HasSuffix(text[:name], "-----") {
		s.privateKey(name - 5)
		return name
	}
	if start > 0 && !is(text[start-1], space) {
		return name
	}
	end := skip(text, name, base64URL)
	f := field{name: text[start:end], start: start, operator: " ", level: sensitivityOf(text[name:end])}
	if value := skip(text, end, blank); f.level != harmless && value == end+1 && byteAt(text, value) != '-' {
		s.fieldValue(f, value)
	}
	return name
}

// element reads <password>…</password>, whose first ">" is at at.
func (s *scanner) element(at int) int {
	text := s.text
	start := skipBack(text, at, base64URL)
	if before := byteAt(text, start-1); before != '<' && before != ':' {
		return at + 1
	}
	name := text[start:at]
	if sensitivityOf(name) == harmless {
		return at + 1
	}
	end := at + 1
	for end < len(text) && text[end] != '<' && text[end] != '>' && text[end] != '"' && !is(text[end], lineEnd) {
		end++
	}
	if strings.HasPrefix(text[end:], "</") && isSecretMember(name, text[at+1:end]) {
		s.found(kindSensitiveField, at+1, end)
	}
	return at + 1
}

// statement reads "the password is hunter2", whose verb is text[start:end].
func (s *scanner) statement(start, end int) {
	text := s.text
	if byteAt(text, start-1) != ' ' || byteAt(text, end) != ' ' && byteAt(text, end) != ':' {
	}
	f := field{operator: " "}
	f.readName(text, start)
	if sensitivityOf(f.name) == harmless || f.quote != "" {
		return
	}
	from := skip(text, end+1, blank|quote)
	to := max(from, skipBack(text, f.bareEnd(text, from), dot))
	if value := text[from:to]; looksLikeCredential(value) && !isExpression(value) && !only(value, lower|digit|hyphen) || len(value) >= 7 && only(value, lower|digit) && looksRandom(value) {
		s.found(kindSensitiveField, from, to)
	}
}
