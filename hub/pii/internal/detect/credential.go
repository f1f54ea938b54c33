package detect

import (
	"slices"
	"strings"
)

// The finders in this file find secrets that syntax other than an assignment marks.

// headerValue reads the value of an Authorization or Cookie header.
func (s *Scanner) headerValue(name string, start int) {
	text := s.text
	if start < s.valueEnd {
		return
	}
	if name[len(name)-1]|0x20 == 'e' { // a cookie
		end := skipUntil(text, start, lineEnd|quote|backslash)
		s.valueEnd = end
		if pair := skip(text, start, base64URL|dot); byteAt(text, pair) == '=' &&
			looksLikeCredential(text[pair+1:credentialEnd(text, pair+1)]) {
			s.foundOf(SensitiveField, start, end)
		}
		return
	}
	if scheme := skip(text, start, letter); isOneOf(text[start:scheme], "basic", "bearer", "token", "bot", "apikey") {
		start = skip(text, scheme, blank)
	}
	end := credentialEnd(text, start)
	if value := text[start:end]; len(value) >= 8 && !isExpression(value) &&
		(looksRandom(value) || value[len(value)-1] == '=') {
		s.foundOf(apiKey, start, end)
	}
}

// authority reads the password in the URL whose "//" ends at start.
func (s *Scanner) authority(_, start int) int {
	text, end := s.text, start
	for end < len(text) && !is(text[end], invisible|quote|angle) && text[end] != '/' && text[end] != ',' {
		end++
	}
	at := strings.LastIndexByte(text[start:end], '@')
	if at < 0 {
		return start
	}
	user, password, _ := strings.Cut(text[start:start+at], ":")
	if strings.ContainsAny(user, `?#\`) || is(byteAt(password, 0), digit) &&
		byteAt(password, skip(password, 0, digit)) == '?' {
		return start // the "@" is in the query, or in a regular expression
	}
	s.authorityEnd = start + at + 1
	if mail := strings.IndexByte(user, '@'); mail > 0 && domainEnd(user, mail+1) > mail+1 {
		s.foundOf(Email, start, start+len(user))
	}
	if !isPlaceholder("", password) {
		s.found(start+len(user)+1, start+at)
	} else if only(user, alnum) && isGenerated(user) { // a key in the user's place, as in Sentry's DSN
		s.found(start, start+len(user))
	}
	return start
}

var oracleWords = []string{"sqlplus", "oracle:", "expdp", "impdp", "sqlldr", "rman ", "connect ", "conn "}

// dataSource reads the password before the "@" of an address without a scheme: user:password@tcp(host) as Go's MySQL
// driver spells it, user:password@host:port, and Oracle's user/password@service.
func (s *Scanner) dataSource(at, end int) int {
	text := s.text
	start := skipBackUntil(text, at-LongestKey, at, invisible|colonSign|quote)
	host := skip(text, end, base64URL|dot)
	after := byteAt(text, host)
	port := text[min(len(text), host+1):skip(text, min(len(text), host+1), alnum)]
	isDriver := after == '(' && isOneOf(text[end:host], "tcp", "unix", "")
	isServer := after == '/' || after == ':' && port != "" && only(port, digit)
	isSource := byteAt(text, start-1) == ':' && (isDriver || isServer && looksChosen(text[start:at]))
	if user, _, ok := strings.Cut(text[start:at], "/"); ok && !isSource && user != "" {
		lead, _ := lineBefore(text, start)
		lead = strings.ToLower(lead)
		isSource = slices.ContainsFunc(oracleWords, func(word string) bool { return strings.Contains(lead, word) })
		start += len(user) + 1
	}
	if isSource && at >= s.authorityEnd && !isPlaceholder("", text[start:at]) {
		s.found(start, at)
		return end
	}
	return at
}

// dashes reads a private key, or a flag such as --password with its value after a space.
func (s *Scanner) dashes(start, _ int) int {
	text := s.text
	name := skip(text, start, hyphen)
	if strings.HasSuffix(text[:name], "-----") {
		s.privateKey(name - 5)
		return name
	}
	if start > 0 && !is(text[start-1], space) {
		return name
	}
	end := skip(text, name, base64URL)
	if flag := text[start:end]; flag == "-u" || flag == "--user" {
		if colon := skip(text, skip(text, end, blank|quote), base64URL|dot|atSign); byteAt(text, colon) == ':' {
			s.password(colon + 1) // curl's user:password
		}
		return name
	}
	f := field{name: text[start:end], start: start, operator: " ", level: sensitivityOf(text[name:end])}
	if value := skip(text, end, blank); f.level != harmless && value == end+1 && byteAt(text, value) != '-' {
		s.fieldValue(f, value)
	}
	return name
}

// element reads <password>…</password>, whose first ">" is at at.
func (s *Scanner) element(at, _ int) int {
	text := s.text
	start := skipBack(text, at, base64URL)
	name, before := text[start:at], byteAt(text, start-1)
	if start == at && before == '"' { // <entry key="password">
		start = skipBack(text, at-1, base64URL|dot)
		if tag := text[:start]; !strings.HasSuffix(tag, `property name="`) && !strings.HasSuffix(tag, `entry key="`) {
			return at + 1
		}
		name = text[start : at-1]
	} else if before != '<' && before != ':' {
		return at + 1
	}
	if sensitivityOf(name) == harmless {
		return at + 1
	}
	if content, ok := strings.CutPrefix(text[at+1:], "<![CDATA["); ok {
		from := len(text) - len(content)
		if value, _, closed := strings.Cut(content[:min(len(content), longestLead)], "]]></"); closed &&
			classesOf(value)&(quote|lineEnd) == 0 && isSecretMember(name, value) {
			s.found(from, from+len(value))
		}
		return at + 1
	}
	from := skip(text, nextLine(text, at+1), blank)
	end := skipUntil(text, from, angle|lineEnd)
	end = indexFrom(text[:end], from, '"')
	if strings.HasPrefix(text[nextLine(text, end):], "</") && isSecretMember(name, text[from:end]) {
		s.found(from, end)
	}
	return at + 1
}
