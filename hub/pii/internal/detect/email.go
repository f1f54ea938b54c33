package detect

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"
)

// email reads the e-mail address around the "@" at at, and returns where to go on.
func (s *Scanner) email(at, _ int) int {
	if at < s.authorityEnd {
		return at + 1
	}
	start, end := localPartStart(s.text, at), domainEnd(s.text, at+1)
	if start == at || end == at+1 || isRemoteOrCall(s.text[start:at], s.text[end:]) {
		return at + 1
	}
	if byteAt(s.text, start-1) == '/' && !isMailDomain(s.text[at+1:end]) {
		return at + 1 // a file, such as po/en@quot.header
	}
	if isOneOf(s.text[start:at], "noreply", "no-reply", "donotreply", "do-not-reply") {
		return end // such an address belongs to no person, and clients have one in their own prompts
	}
	return s.found(start, end)
}

func localPartStart(text string, at int) int {
	start := at
	for start > 0 {
		c := text[start-1]
		if is(c, wordByte|hyphen) || c == '+' || c == '.' && text[start] != '.' || isNameApostrophe(text, start-1) {
			start--
		} else if r, size := utf8.DecodeLastRuneInString(text[:start]); c >= utf8.RuneSelf && isSpacedLetter(r) {
			start -= size
		} else {
			break
		}
	}
	if isPercentEscape(text, start-1) {
		start += 2
	}
	for start < at && (is(text[start], dot|hyphen) || text[start] == '+') {
		start++
	}
	return start
}

// isNameApostrophe tells O'Brien and d'Arcy from the quote that opens b'…' or f'…'.
func isNameApostrophe(text string, at int) bool {
	initial := byteAt(text, at-1) | 0x20
	return text[at] == '\'' && (initial == 'o' || initial == 'd') && !is(byteAt(text, at-2), alnum) && is(text[at+1], letter)
}

// isSpacedLetter reports whether r is a Latin, Greek or Cyrillic letter. Scripts
// without spaces between words would pull a whole sentence into an address.
func isSpacedLetter(r rune) bool { return r < 0x530 && unicode.IsLetter(r) }

// DomainAt returns the domain name with which text begins, if any.
func DomainAt(text string) string { return text[:domainEnd(text, 0)] }

// domainEnd returns the end of the domain name at start, or start if there is none.
func domainEnd(text string, start int) int {
	version := start
	if byteAt(text, start) == 'v' {
		version++
	}
	if end := skip(text, version, digit); end > version && byteAt(text, end) == '.' && is(byteAt(text, end+1), digit) {
		return start // package@1.2.3-beta.rc
	}
	end, topLevel := start, ""
	for label := start; ; {
		i := labelEnd(text, label)
		if i == label {
			break
		}
		name := text[label:i]
		if !strings.HasPrefix(name, "xn--") {
			// A top-level domain has letters only: what follows them is other text.
			if cut := strings.IndexAny(name, "-0123456789"); cut >= 0 {
				name = name[:cut]
			}
		}
		if label > start && len(name) >= 2 {
			end, topLevel = label+len(name), name
		}
		if byteAt(text, i) != '.' {
			break
		}
		label = i + 1
	}
	switch topLevel {
	case "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "js", "mjs", "ts", "css", "json", "yml", "yaml",
		"tgz", "gz", "patch", "rb", "service", "socket", "timer", "target", "slice":
		return start // icon@2x.png, getty@tty1.service
	}
	return end
}

// isMailDomain reports whether a name ends in a top-level domain that exists, or that is set aside for private use.
func isMailDomain(name string) bool {
	topLevel := strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	_, exists := publicsuffix.PublicSuffix("name." + topLevel)
	return exists || len(topLevel) == 2 || !only(topLevel, letter) ||
		isOneOf(topLevel, "example", "test", "local", "internal", "lan", "corp")
}

func labelEnd(text string, i int) int {
	for {
		i = skip(text, i, alnum|hyphen)
		r, size := utf8.DecodeRuneInString(text[i:])
		if r < utf8.RuneSelf || !isSpacedLetter(r) {
			return i
		}
		i += size
	}
}

// isRemoteOrCall recognises git@host, user@host:/path and a@b.transpose().
func isRemoteOrCall(local, rest string) bool {
	return local == "git" || strings.HasPrefix(rest, ":/") || strings.HasPrefix(rest, ":~") || strings.HasPrefix(rest, "()")
}
