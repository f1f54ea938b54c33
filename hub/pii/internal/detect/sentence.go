package detect

import "strings"

// People hand over passwords in sentences and forms: "Hasło do VPN: …", "I reset
// your password to …". With words in between, the value itself has to convince.

// sentence reads the password that follows the word at text[start:end], a few words on.
func (s *Scanner) sentence(_, end int) {
	const mostWords = 5
	line := restOfLine(s.text, end, 2*labelBytes)
	at, introduced, colon := 0, false, false
	for range mostWords + 1 {
		word, _, _ := strings.Cut(line[at:], " ")
		if introduced {
			value := strings.TrimLeft(word, "\"'`„“")
			from := end + at + len(word) - len(value)
			value = strings.TrimRight(value, "\"'`”.,;?")
			if looksChosen(value) && (colon || !isProductName(value)) && from+len(value) < end+2*labelBytes {
				s.found(from, from+len(value))
				return
			}
		}
		colon = strings.HasSuffix(word, ":")
		switch word {
		case "to", "is", "was", "jest", "na":
			introduced = true
		case "-", "–":
			introduced = at == 0
		default:
			// A comma or a full stop would end the clause.
			introduced = colon
			if name := strings.Trim(word, "():"); !only(name, alnum|foreign|hyphen) {
				return
			}
		}
		if at = skip(line, at+len(word), blank); at == len(line) {
			return
		}
	}
}

// looksChosen recognises a password that meets the usual policy, such as Summer2026!, and not a name such as SHA256.
func looksChosen(value string) bool {
	const shortest = 8
	found := classesOf(value)
	if len(value) < shortest || found&(lower|digit) != lower|digit || found&quote != 0 || strings.ContainsAny(value, `/\<>()[]{}=:,`) ||
		isExpression(value) || isPlaceholder("", value) {
		return false
	}
	symbol := strings.ContainsAny(value, "!#$%&*?") || strings.Contains(value, "@") && found&dot == 0
	return symbol || found&upper != 0 && found&(hyphen|underscore|dot) == 0
}

// isProductName recognises Argon2id and Office365, which have no symbol and no year.
func isProductName(value string) bool {
	return only(value, alnum|foreign) && len(value)-skipBack(value, len(value), digit) < len("2026")
}

// valueBelow reads a password that stands alone on the line under its name, as in a form or a YAML block.
func (s *Scanner) valueBelow(at int) {
	text := s.text
	block := byteAt(text, at) == '|' || byteAt(text, at) == '>'
	if block {
		at = skip(text, at+1, hyphen)
	}
	from := nextLine(text, at)
	if from == at {
		return
	}
	to := skipUntil(text[:min(len(text), from+longestLead)], from, invisible)
	value := text[from:to]
	if endsLine(text, to) && (looksChosen(value) || block && only(value, base64URL|plusSlash) && looksLikeCredential(value)) {
		s.found(from, to)
	}
}
