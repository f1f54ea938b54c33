package detect

import (
	"math"
	"slices"
	"strings"
)

// A heading says what the cells under it are. The tables of a text are read once, and from all of it, because a row
// may lie in another piece than its heading. Each format only cuts rows into cells; what follows is common to them.

// A cell is a stretch of the text.
type cell struct{ start, end int }

// A heading is what the top of a column says about its cells.
type heading struct {
	name   string
	labels labels
	sense  sense
	level  sensitivity
}

func (c heading) namesField() bool { return c.sense != noSense || c.level != harmless }

func (c heading) isKnown() bool { return c.labels != 0 || c.namesField() }

// readTables finds the values in the tables of a text.
func (s *Scanner) readTables() {
	if len(s.text) < len("pw,a\nb,c") {
		return
	}
	s.readLines(cell{0, len(s.text)}, '\n')
	s.readStrings(cell{0, len(s.text)}, 0)
	s.readStatements()
	s.readArrays(math.MaxInt)
	s.readHTML()
}

// readHeading judges each cell of a heading as a key would be judged.
func (s *Scanner) readHeading(row []cell) []heading {
	const mostWords = 5
	columns := make([]heading, len(row))
	for i, c := range row {
		name := strings.Trim(strings.ReplaceAll(s.text[c.start:c.end], "\n", " "), " \t\\\"'`*_.!|[]\ufeff")
		if name == "" || len(name) > LongestKey || strings.Count(name, " ") >= mostWords || holdsToken(name) {
			continue
		}
		columns[i].name, columns[i].level = name, sensitivityOf(name)
		var r labelReader
		if r.read(name); r.found&labelOther == 0 {
			columns[i].labels = r.found
		}
		meaning := senseOf(name)
		if meaning >= anyName {
			meaning = meaning.within(new(record))
		}
		if meaning <= document {
			columns[i].sense = meaning
		}
	}
	return columns
}

var stringEnds = []string{`",`, `":`, `"]`, `"}`}

// readRow offers each cell to the finders of its column.
func (s *Scanner) readRow(columns []heading, row []cell) {
	for i, c := range row[:min(len(row), len(columns))] {
		if !columns[i].isKnown() {
			continue
		}
		c = s.content(c)
		value := s.text[c.start:c.end]
		contains := func(part string) bool { return strings.Contains(value, part) }
		// A cell that takes in the end of a JSON string was misread, and masking it would break the JSON.
		if value == "" || value == `\N` || slices.ContainsFunc(stringEnds, contains) {
			continue
		}
		s.key, s.column = columns[i].name, columns[i].labels
		s.placed(member{columns[i].sense, c.start, c.end, true})
		if columns[i].holdsSecret(value) {
			s.foundOf(SensitiveField, c.start, c.end)
		}
		// Spreadsheets keep a number as text by writing '123 or ="123".
		if number := strings.TrimLeft(value, `'="`); s.column != 0 &&
			among(byteAt(number, 0), "+(0123456789") {
			s.numberColumns = true
			before := len(s.spans)
			if s.readNumber(c.end - len(number)); len(s.spans) > before {
				s.spans[before].preferred = true
			}
		}
	}
}

// holdsSecret reports whether a cell of the column is a secret. One that is just called "secret" mostly lists names.
func (c heading) holdsSecret(value string) bool {
	isSure := c.level == sensitive && !isOneOf(c.name, "secret")
	isWord := isSure && !strings.Contains(value, " ") && !isTypeName(value) && !isOneOf(value, "n/a")
	return isSecretMember(c.name, value) && !is(value[0], quote) && len(value) > 2 &&
		(isWord || looksLikeCredential(value) || isSure && looksRandom(value))
}

// content returns a cell without its padding, and the quotes or emphasis around it.
func (s *Scanner) content(c cell) cell {
	value := strings.TrimSpace(strings.TrimPrefix(s.text[c.start:c.end], "| ")) // MediaWiki's first
	if value == "" {
		return cell{}
	}
	c.start += strings.Index(s.text[c.start:c.end], value)
	c.end = c.start + len(value)
	mark := value[:min(len(value), backslashesAt(value, 0)+1)]
	if strings.HasPrefix(value, "**") {
		mark = "**"
	}
	if (mark == "**" || is(mark[len(mark)-1], quote)) && len(value) >= 2*len(mark) && strings.HasSuffix(value, mark) {
		return cell{c.start + len(mark), c.end - len(mark)}
	}
	return c
}

func holdsToken(text string) bool { return strings.Contains(text, ":TOKEN_") }
