package detect

import (
	"iter"
	"slices"
	"strings"
)

// This file reads the tables whose rows are in brackets or tags: SQL, arrays of arrays, and HTML.

// readStatements reads the rows of INSERT, under its own list of columns or that of an earlier CREATE TABLE.
func (s *Scanner) readStatements() {
	created := map[string][]heading{}
	for open, done := range s.eachUnread('(') {
		name, at := wordBefore(s.text, open)
		verb, at := wordBefore(s.text, at)
		if isOneOf(verb, "into", "insert", "table", "exists") {
			var row []cell
			row, *done = s.list(nil, open)
			for i, c := range row { // CREATE TABLE has a type after each name
				start := s.nextWord(c.start)
				row[i] = cell{start, min(c.end, skip(s.text, start, wordByte|quote|backslash|foreign|bracket))}
			}
			*done = s.nextRow(*done)
			end := skip(s.text, *done, letter|blank) // past words such as OVERRIDING SYSTEM VALUE
			if last, _ := wordBefore(s.text, end); isOneOf(last, "values", "value") {
				*done = s.readLists(s.readHeading(row), end, '(')
			} else {
				created[name] = s.readHeading(row)
			}
		} else if into, _ := wordBefore(s.text, at); isOneOf(name, "values") && isOneOf(into, "into") {
			*done = max(*done, s.readLists(created[verb], open, '('))
		}
	}
}

// readArrays reads an array of arrays that lies in at most deepest strings. Its headings are its first row, or the
// member before it, as in {"columns": […], "rows": [[…]]}.
func (s *Scanner) readArrays(deepest int) {
	for open, done := range s.eachUnread('[') {
		first := s.nextWord(open + 1)
		if byteAt(s.text, first) != '[' {
			continue
		}
		var columns []heading
		if list := listBefore(s.text, open); list >= 0 {
			before := Scanner{Categories: s.Categories, pass: pass{text: s.text[:open]}}
			columns, _ = before.headingList(list, deepest)
			s.arrayDepth = before.arrayDepth
		}
		if !slices.ContainsFunc(columns, heading.isKnown) {
			columns, first = s.headingList(first, deepest)
		}
		*done = max(*done, s.readLists(columns, first, '['))
	}
}

// headingList reads the list of strings at open as headings, and returns its end, or else open.
func (s *Scanner) headingList(open, deepest int) ([]heading, int) {
	mark := skip(s.text, s.nextWord(open+1), backslash)
	s.arrayDepth = quoteDepth(backslashesBefore(s.text, mark))
	if byteAt(s.text, mark) != '"' || s.arrayDepth > deepest {
		return nil, open
	}
	top, end := s.list(nil, open)
	if holdsToken(s.text[open:end]) { // a row with a token is data
		return nil, end
	}
	return s.readHeading(top), end
}

// listBefore returns the start of the list that is the member before the one whose value begins at at, or -1.
func listBefore(text string, at int) int {
	colon := skipBack(text, at, space) - 1
	comma := skipBack(text, max(colon, 0), wordByte|quote|backslash|space) - 1
	if byteAt(text, colon) != ':' || byteAt(text, comma) != ',' || byteAt(text, comma-1) != ']' {
		return -1
	}
	return strings.LastIndexByte(text[:comma], '[')
}

// eachUnread yields each place of a byte, with a mark that the loop moves past what it reads.
func (s *Scanner) eachUnread(c byte) iter.Seq2[int, *int] {
	return func(yield func(int, *int) bool) {
		for done := indexFrom(s.text, 0, c) + 1; done <= len(s.text) && yield(done-1, &done); {
			done = indexFrom(s.text, done, c) + 1
		}
	}
}

// nextWord skips white space, and the number of the next line.
func (s *Scanner) nextWord(at int) int { return skip(s.text, nextLine(s.text, at), space) }

// nextRow skips what may stand between two rows: a comma, a comment of SQL, and the marks of a diff.
func (s *Scanner) nextRow(at int) int {
	for {
		switch at = s.nextWord(at); {
		case strings.HasPrefix(s.text[at:], "-- "):
			at += len(restOfLine(s.text, at, longestLead))
		case among(byteAt(s.text, at), ",+-"):
			at++
		default:
			return at
		}
	}
}

// wordBefore returns the name, perhaps in quotes or with its schema, that stands last before at, and where it starts.
func wordBefore(text string, at int) (string, int) {
	end := skipBack(text, at, space)
	start := skipBack(text, end, wordByte|foreign|dot|quote|backslash|bracket)
	return text[start:end], start
}

// readLists reads the rows that follow at, with commas between them, and returns their end. Only literals count.
func (s *Scanner) readLists(columns []heading, at int, open byte) int {
	var row []cell
	for slices.ContainsFunc(columns, heading.isKnown) {
		if at = s.nextRow(at); byteAt(s.text, at) != open {
			break
		}
		if row, at = s.list(row[:0], at); len(row) != len(columns) && open == '[' {
			break
		}
		for i, c := range row {
			item := s.text[c.start:c.end]
			// The literal may have a prefix, a cast or a function around it, as in N'…' and md5('…').
			if first := strings.IndexAny(item, `'"`); first >= 0 {
				end := stringEnd(item, first)
				row[i] = cell{c.start + first - backslashesBefore(item, first), c.start + end}
				if s.content(row[i]) == row[i] {
					return at // the string around the list has ended
				}
			} else if !only(item, digit|space) {
				row[i] = cell{}
			}
		}
		s.readRow(columns, row)
	}
	return at
}

// list appends the items of the list in brackets at open, and returns its end.
func (s *Scanner) list(row []cell, open int) ([]cell, int) {
	start, depth := open+1, 0
	for at := start; at < len(s.text); at++ {
		switch c := s.text[at]; c {
		case '\'', '"':
			if c == '"' && s.endsOuterString(at, open) {
				return nil, at
			}
			at = stringEnd(s.text, at) - 1
		case '(', '[', '{':
			depth++
		case ')', ']', '}', ',':
			if depth == 0 {
				row, start = append(row, cell{start, at}), at+1
			}
			if c != ',' {
				if depth--; depth < 0 {
					return row, start
				}
			}
		case ';':
			return nil, at
		}
	}
	return nil, len(s.text)
}

// endsOuterString reports whether a quote in the list at open closes the JSON string that the list stands in.
func (s *Scanner) endsOuterString(at, open int) bool {
	if s.text[open] == '[' {
		return quoteDepth(backslashesBefore(s.text, at)) < s.arrayDepth
	}
	return among(byteAt(s.text, skip(s.text, at+1, blank)), ",:]}\x00")
}

// stringEnd returns the end of the string whose quote is at open. A quote inside it is escaped or doubled.
func stringEnd(text string, open int) int {
	end := closingQuote(text, open, open+1)
	for byteAt(text, end+1) == text[open] {
		end = closingQuote(text, open, end+2)
	}
	return min(end+1, len(text))
}

// readHTML reads the first text in each cell of a table, under the table's first row.
func (s *Scanner) readHTML() {
	var columns []heading
	var row []cell
	empty := false // the last cell has had no text yet
	for open, done := range s.eachUnread('<') {
		name := s.text[open+1 : skip(s.text, open+1, letter|plusSlash)]
		switch {
		case isOneOf(name, "td", "th"):
			row, empty = append(row, cell{}), true
		case isOneOf(name, "/table"):
			columns = nil
		case isOneOf(name, "/tr") && slices.ContainsFunc(columns, heading.isKnown):
			s.readRow(columns, row)
			row, empty = row[:0], false
		case isOneOf(name, "/tr"):
			if len(columns) < 2 { // the row above was a title
				columns = s.readHeading(row)
			}
			row, empty = row[:0], false
		}
		if empty {
			element, _, _ := strings.Cut(s.text[*done:], "<")
			if _, text, _ := strings.Cut(element, ">"); !only(afterGutter(strings.TrimLeft(text, "\n")), space) {
				row[len(row)-1], empty = cell{*done + len(element) - len(text), *done + len(element)}, false
			}
		}
	}
}
