package detect

import "strings"

// fieldCues are where a password or another secret without a shape of its own may be.
var fieldCues = []cue{
	{text: "://", inWord: true, find: (*Scanner).authority},
	{text: "@", inWord: true, find: (*Scanner).dataSource},
	{text: "${", inWord: true, find: (*Scanner).expansion},
	{text: ",", inWord: true, find: (*Scanner).argument},
	{text: ":", inWord: true, find: (*Scanner).assignment},
	{text: "=", inWord: true, find: (*Scanner).assignment},
	{text: ">", inWord: true, find: (*Scanner).element},
	// A flag with one dash is read only if it begins with one of these letters, as -u and -secret do.
	{text: "--", find: (*Scanner).dashes},
	{text: "-u", find: (*Scanner).dashes},
	{text: "-s", find: (*Scanner).dashes},
	{text: "-y", find: (*Scanner).dashes},
	{text: "-N", find: (*Scanner).dashes},
	announcement("is ", (*Scanner).statement),
	announcement("is:", (*Scanner).statement),
	announcement("PASSWORD '", (*Scanner).sqlPassword),
	announcement("IDENTIFIED BY '", (*Scanner).sqlPassword),
	announcement("password ", (*Scanner).netrcPassword),
	announcement("password ", (*Scanner).sentence),
	announcement("Password ", (*Scanner).sentence),
	announcement("hasło ", (*Scanner).sentence),
	announcement("Hasło ", (*Scanner).sentence),
	announcement("||", (*Scanner).fallback),
	announcement("??", (*Scanner).fallback),
	announcement("?:", (*Scanner).fallback),
	announcement("or ", (*Scanner).fallback),
	announcement("default(", (*Scanner).fallback),
	announcement("unwrap_or(", (*Scanner).fallback),
	announcement("orElse(", (*Scanner).fallback),
	announcement("#define ", (*Scanner).definition),
	announcement("ENV ", (*Scanner).definition),
	command("mysql", " -p"),
	command("sshpass", " -p "),
	command("redis-cli", " -a "),
	command("sqlcmd", " -P "),
}

// A field is a name that is given a value in config, source code, a command or a URL.
type field struct {
	name     string
	start    int    // of the name
	quote    string // that closes the name, with its backslashes
	operator string
	level    sensitivity
}

// assignment reads the field whose operator begins at at.
func (s *Scanner) assignment(at, end int) int {
	text := s.text
	for end < at+len(":::=") && (byteAt(text, end) == '=' || byteAt(text, end) == ':' || byteAt(text, end) == '>') {
		end++
	}
	f := field{operator: text[at:end]}
	if at < s.authorityEnd || f.operator == "::" {
		return end
	}
	if at > 1 && among(text[at-1], "?+.") && text[at] == '=' { // Make's ?=, and appending
		if at--; text[at] != '?' {
			f.operator = text[at:end]
		}
	}
	// A name that ends in another word counts only before a long value.
	value := skip(text, end, blank)
	if long := skip(text, value, quote|backslash); !mayEndName(text, skipBack(text, at, blank|quote|digit)) &&
		(long+shortestKey > len(text) || !only(text[long:long+shortestKey], base64URL|base64Std)) {
		return end
	}
	f.readName(text, at)
	if f.name == "value" || f.operator == "=" && isTypeName(f.name) {
		// name: DB_PASSWORD, value: …   password: str = …
		previous := skipBackUntil(text, f.start-LongestKey, f.start, wordByte)
		f.name = text[skipBack(text, previous, base64URL):previous]
	}
	if strings.HasPrefix(text[end:], "** ") { // **Password:** …
		end += len("**")
		value = skip(text, end, blank)
	}
	if f.level = sensitivityOf(f.name); f.level != harmless && !f.isTernaryBranch(text) && !f.isTypeTest(text) &&
		!f.isInARN(text) {
		s.target = target{f.name, value}
		s.fieldValue(f, afterType(text, value))
		if f.operator == ":" && f.level == sensitive {
			s.valueBelow(value)
		}
	} else if isCredentialHeader(f.name) {
		s.headerValue(f.name, skip(text, value+backslashesAt(text, value), quote))
	} else {
		s.namedKey(f.name, value)
	}
	return end
}

// afterType returns where the string begins in `password: Optional[str] = "…"`, given the type's place, and else at.
func afterType(text string, at int) int {
	end := at
	for end-at < LongestKey && (is(byteAt(text, end), wordByte|dot|bracket) ||
		among(byteAt(text, end), " <>?|&")) {
		end++
	}
	if text[skipBack(text, at, blank)-1] == ':' && strings.HasPrefix(text[max(at, end-1):], " = ") &&
		is(byteAt(text, end+2), quote) &&
		(!strings.Contains(text[at:end-1], " ") || strings.Contains(text[at:end], " | ")) {
		return end + len("= ")
	}
	return at
}

func (f *field) readName(text string, operator int) {
	end := skipBack(text, operator, blank)
	end = len(strings.TrimSuffix(strings.TrimSuffix(text[:end], "]"), "**"))
	if is(byteAt(text, end-1), quote) {
		f.quote = text[end-1-backslashesBefore(text, end-1) : end]
		end -= len(f.quote)
	}
	f.start = skipBack(text, end, base64URL|dot)
	if strings.HasSuffix(text[:f.start], "ł") || strings.HasSuffix(text[:f.start], "Ł") { // hasło
		f.start = skipBack(text, f.start-len("ł"), base64URL|dot)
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

// isTypeTest recognises `typeof secret === "object"`.
func (f *field) isTypeTest(text string) bool { return strings.HasSuffix(text[:f.start], "typeof ") }

// isInARN recognises arn:aws:secretsmanager:region:account:secret:name.
func (f *field) isInARN(text string) bool {
	return byteAt(text, f.start-1) == ':' && strings.Contains(text[max(0, f.start-LongestKey):f.start],
		":secretsmanager:") && f.name == "secret"
}

func (s *Scanner) fieldValue(f field, start int) {
	text := s.text
	if is(byteAt(text, start+1), quote) && among(text[start], "bru@") { // a prefix, as in b"…"
		start++
	}
	var end int
	var literal bool
	switch escapes := backslashesAt(text, start); {
	case is(byteAt(text, start+escapes), quote):
		start += escapes + 1
		end, literal = s.quotedEnd(start, escapes)
		literal = literal && (f.quote == text[start-escapes-1:start] || !continuesCode(text[start:end]))
	case start < s.valueEnd:
		return
	case byteAt(text, start) == '{' && byteAt(text, f.start-1) == ';': // ODBC's quotes
		value, _, closed := strings.Cut(text[start+1:min(len(text), start+LongestKey)], "}")
		start, end = start+1, start+1+len(value)
		literal = closed && looksLikeCredential(value) && classesOf(value)&quote == 0
	default:
		end = f.lineValueEnd(text, start, f.bareEnd(text, start))
		s.valueEnd = end
		literal = end > start && f.isBareLiteral(text, start, end)
	}
	if value := text[start:end]; literal && f.holdsSecret(value) {
		s.found(start, end)
	}
}

func (f *field) holdsSecret(literal string) bool {
	if f.level == sensitive || f.isVariable() {
		return isSecretMember(f.name, literal)
	}
	return (looksLikeCredential(literal) || len(literal) >= shortestKey && only(literal, digit)) &&
		!isPlaceholder(f.name, literal)
}

// quotedEnd finds the end of the string that starts at start, after a quote with so many backslashes.
func (s *Scanner) quotedEnd(start, escapes int) (end int, closed bool) {
	text, depth := s.text, quoteDepth(escapes)
	for end = start; end < len(text) && text[end] != '\n'; end++ {
		if text[end] != text[start-1] {
			if text[end] == '"' && among(byteAt(text, end+1), ",:]}") {
				return end - backslashesBefore(text, end), true // the JSON string around it ends
			}
			continue
		}
		if d := quoteDepth(backslashesBefore(text, end)); d < depth {
			return end, false // the string around it has ended
		} else if text[end] == '\'' && end > start && byteAt(text, end+1) == '\'' && is(byteAt(text, end+2), alnum) {
			end++ // YAML and SQL double a quote
		} else if d == depth {
			return max(start, end-escapes), true
		}
	}
	return end, false
}

// continuesCode recognises the code between two strings, as in "password: " + p + "\n".
func continuesCode(s string) bool {
	return s == "" || among(s[0], " ,:);}]\f") || (s[0] == '+' || s[0] == '.') &&
		strings.ContainsAny(s[len(s)-1:], "+. ")
}

// isVariable reports whether the field is set the way a shell sets a variable.
func (f *field) isVariable() bool { return f.operator == "=" && classesOf(f.name)&lower == 0 }

// isParameter reports whether the field is a command's flag, or in a URL's query or a connection string.
func (f *field) isParameter(text string) bool {
	return f.operator == "=" && (among(byteAt(text, f.start-1), "?&;") || f.name[0] == '-')
}

// bareEnd finds the end of a value without quotes.
func (f *field) bareEnd(text string, start int) int {
	end, stops := start, ""
	if f.quote != "" {
		stops = ",}]"
	} else if f.isParameter(text) {
		stops = "&;<"
	}
	for end < len(text) && !is(text[end], invisible|quote) && !among(text[end], stops) {
		if c := text[end]; c == '&' || c == ';' || c == ',' {
			if name := skip(text, end+1, wordByte); name > end+1 && byteAt(text, name) == f.operator[0] {
				break // the next field begins
			}
		}
		end++
	}
	end = start + len(strings.TrimRight(text[start:end], `,;\`))
	if value := strings.TrimSuffix(text[start:end], "):"); !strings.ContainsAny(value, "([{") {
		end = start + len(strings.TrimRight(value, ")]}"))
	}
	return end
}

// lineValueEnd extends a value that ends a line of config over a quote, or over a \n or \t, which is no escape there.
func (f *field) lineValueEnd(text string, start, end int) int {
	c := byteAt(text, end)
	if c != softBreak && c != '\t' && (!is(c, quote) || end == start || !f.isVariable()) {
		return end
	}
	rest, _, _ := strings.Cut(text[end:min(len(text), end+LongestKey)], "\n")
	lead, line := lineBefore(text, f.start)
	if len(rest) == LongestKey || !is(byteAt(rest, 1), alnum) || strings.ContainsAny(rest[1:], " =:\"'") ||
		byteAt(text, line-1) == softBreak || !only(lead, blank) && lead != "export " {
		return end
	}
	return end + len(rest)
}

// isBareLiteral tells a value without quotes from a type, a variable or an expression.
func (f *field) isBareLiteral(text string, start, end int) bool {
	value := text[start:end]
	switch {
	case f.operator != "=" && f.operator != ":" && f.operator != " ", among(value[0], "{[(<|>"):
		return false
	case text[start-1] == '=' && (f.isVariable() || f.isParameter(text)):
		return true
	case only(value, digit):
		return f.quote != "" || len(value) >= 4 || isOneOf(f.name[:min(len(f.name), 2)], "cv")
	case f.level == ambiguous && (f.name == "PASS" || strings.ContainsAny(value, "<>*")):
		return false // a test's verdict, or a grammar
	case f.quote != "" || isExpression(value) || isTypeName(value) || len(value) < 4 || f.isReference(text, start, end):
		return false
	case only(value, letter|foreign|underscore|hyphen):
		return looksRandom(value) || f.isWordLiteral(text, start, end)
	}
	endsSentence := only(strings.TrimRight(value, ".!?:"), letter|foreign)
	return classesOf(value)&letter != 0 && (!endsSentence || f.isWordLiteral(text, start, end))
}

// isWordLiteral judges a plain word, which is a password in a line of config,
// but a name in code and just a word in prose.
func (f *field) isWordLiteral(text string, start, end int) bool {
	value, rest := text[start:end], skip(text, end, blank)
	isLast := endsLine(text, end) || text[rest] == '#'
	isLine := isLast && beginsLine(text, f.start)
	switch {
	case f.operator == ":" && classesOf(f.name)&lower == 0: // POSTGRES_PASSWORD: password
		return isLine
	case strings.HasSuffix(strings.ToLower(f.name), strings.ToLower(value)), strings.HasPrefix(f.name, "self."),
		strings.HasPrefix(f.name, "this."):
		return false
	case f.operator == ":":
		return isLine && (!strings.Contains(value, "_") || value[0] != '_' && classesOf(value)&upper == 0 &&
			!isMember(text, f.start, end))
	case text[start-1] == '=' && isLine && !isIndented(text, f.start): // a properties file
		return true
	case classesOf(value)&(upper|underscore) != 0:
		return false
	case text[start-1] == '=': // also host=db password=letmein dbname=app
		return isLast || rest > end && byteAt(text, skip(text, rest, wordByte)) == '='
	}
	return isLine && !isIndented(text, f.start) // code is indented, and an INI file is not
}
