package detect

import (
	"cmp"
	"strings"

	"speedwave/hub/pii/internal/gazetteer"
)

// Some formats have no keys, and a name is known by what stands beside it.

// layout reads a line of git's output or of a vCard that begins at at, and returns where to go on.
func (r *recordReader) layout(at int, numbered bool) int {
	text := r.text
	if byteAt(text, at) == '^' { // git blame marks the first commit
		at++
	}
	word := skip(text, at, hexDigit)
	isHash := word-at >= 7 && !is(byteAt(text, word), wordByte|hyphen) && classesOf(text[at:word])&upper == 0
	if !isHash && !is(byteAt(text, at), upper|foreign) {
		return at
	}
	line := restOfLine(text, at, longestPlaced)
	property := line[:skip(line, 0, upper)]
	switch colon := strings.IndexByte(line, ':'); {
	case isHash:
		r.commitLine(word, at+len(line))
	case property == "N" && colon > 0 && strings.Contains(line[colon:], ";") && !is(line[1], alnum|blank|foreign):
		r.placed(member{ownName, at + colon + 1, at + len(line), true})
	case colon > 0 && (property == "FN" || property == "ADR" || property == "BDAY"):
		start, end := at+len(line)-len(strings.TrimLeft(line[colon+1:], ";")), at+len(strings.TrimRight(line, ";"))
		r.placed(member{cmp.Or(senseOf(property), somebody), start, max(start, end), true})
	case numbered || strings.HasSuffix(line, "):"): // git shortlog, with and without -s
		r.placed(member{perhapsName, at, at + len(line), false})
	}
	return at
}

// commitLine reads what follows a commit's hash. A name fills one of its fields, and git blame puts a date after it.
func (r *recordReader) commitLine(start, end int) {
	for at := start; at <= end; at++ {
		c := byteAt(r.text[:end], at)
		if is(c, letter|foreign|dot) || c == ' ' || c == '\'' || c == '-' && is(r.text[at-1], letter|foreign) {
			continue
		}
		place := perhapsName
		if r.text[start-1] == '(' && is(c, digit) && byteAt(r.text, at+len("2026")) == '-' {
			place = somebody
		}
		if c != '[' { // a token, which may have been part of the field
			r.placed(member{place, start, at, place == somebody})
		}
		start = at + 1
	}
}

// nameBefore reads the name before the e-mail address at at: Name <address>, "Name" <address>, or Name|address.
func (r *recordReader) nameBefore(from, at int) {
	text := r.text
	end := max(from, skipBack(text, len(strings.TrimSuffix(text[:at], "mailto:")), blank))
	place := perhapsName
	switch c := byteAt(text, end-1); {
	case end == from:
		return
	case c == '<':
		place = somebody
	case !among(c, "(|,;"):
		return
	}
	end = skipBack(text, end-1, blank)
	if byteAt(text, end-1) == '"' {
		end -= 1 + backslashesBefore(text, end-1)
		start := max(from, end-longestPlaced)
		if open := strings.LastIndexByte(text[min(start, end):end], '"'); open >= 0 {
			r.placed(member{place, start + open + 1, end, true})
		}
		return
	}
	// The name is the run of capitalised words, less those at its start that are part of a sentence.
	start := end
	for at := end; end-at < LongestKey; at = len(strings.TrimRight(text[:at], " .-'")) {
		word := text[max(from, skipBack(text, at, letter|foreign)):max(from, at)]
		if word == "" || !isCapitalised(word) && !particles[word] {
			break
		}
		if at -= len(word); isCapitalised(word) && (start == end || !isSentenceWord(word)) {
			start = at
		}
	}
	r.placed(member{place, start, end, false})
}

func isSentenceWord(word string) bool {
	class := gazetteer.Lookup(word)
	return len(word) > 1 && class.Is(gazetteer.Word) && !class.Is(gazetteer.Given)
}
