package detect

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// This file reads the tables that have a row on each line: CSV, Markdown, wikis and what programs print.

// A dialect is what stands between the cells of a heading, and between those of the rows.
type dialect struct{ heading, row string }

const aligned = "  "

// dialects are tried in order. The first two are Jira's and MediaWiki's.
var dialects = [...]dialect{
	{"||", "|"}, {"!!", "||"}, {"|", "|"}, {"│", "│"}, {"┃", "│"}, {"\t", "\t"}, {";", ";"}, {",", ","},
	{aligned, aligned},
}

// A grid is a table of lines that is being read.
type grid struct {
	dialect
	columns []heading
	places  []cell // of aligned headings, in characters
	title   string // the heading's line, which may be repeated
	gutter  bool   // the lines have numbers before them
	known   bool   // a column has a meaning
	rows    int    // how many have been read; a row under a rule, or with data, counts as all of the heading
}

// headingRows is how far down a heading may stand, under a title or a first row of headings.
const headingRows = 3

// readStrings reads the tables in the JSON strings of a stretch that lies in so many strings itself.
func (s *Scanner) readStrings(in cell, depth int) {
	text := s.text[:in.end]
	isEdge := func(at int) bool {
		return text[at] == '\n' || text[at] == '"' && quoteDepth(backslashesBefore(text, at)) <= depth
	}
	for at := in.start; ; {
		start := indexFrom(text, at, softBreak)
		if start == len(text) {
			return
		}
		for at = start; at < len(text) && !isEdge(at); {
			at++
		}
		for start > in.start && !isEdge(start-1) {
			start--
		}
		if first := text[start]; (first == '{' || first == '[') && depth < 3 {
			s.readStrings(cell{start, at}, depth+1)
		} else {
			s.readLines(cell{start, skipBack(text, at, backslash)}, softBreak)
		}
	}
}

// readLines reads the tables in a stretch of the text whose lines end in lineEnd.
func (s *Scanner) readLines(in cell, lineEnd byte) {
	text := s.text[:in.end]
	var g grid
	var row []cell
	for at, joined, gap := in.start, 0, false; at < len(text); at++ {
		end := indexFrom(text, at, lineEnd)
		s.keywordLine(at, end)
		if g.columns == nil && end == len(text) {
			return
		}
		line := afterGutter(text[at:end])
		start, fits := end-len(line), false
		if g.columns != nil {
			if only(line, blank) || isRule(line) {
				if at, gap = end, only(line, blank); !gap {
					g.rows = headingRows
				}
				continue
			}
			from := at
			if g.gutter {
				from = start
			}
			// A quoted cell joins lines. If they made no row, each is then read alone, or the time would be quadratic.
			if at < joined {
				row = split(row[:0], text[:end], from, g.row, lineEnd)
			} else {
				row = split(row[:0], text, from, g.row, lineEnd)
				joined = row[len(row)-1].end
			}
			if fits = g.takes(row, gap); fits && line != g.title {
				s.readLine(&g, row)
			}
		}
		// A row of another width, or after an empty line, may begin the next table.
		otherWidth := len(row) != len(g.columns) && g.row != aligned
		if !fits || gap || otherWidth || g.rows < headingRows {
			switch next := s.headingAt(text, cell{start, end}, lineEnd); {
			case !fits, next.known && (gap || otherWidth || !g.known):
				g, fits = next, false
				g.gutter, end = start > at, max(end, start+len(g.title))
			default:
				g.addHeading(next.columns)
			}
		}
		if fits {
			end = max(end, row[len(row)-1].end)
		}
		at, gap = end, false
	}
}

// takes reports whether a row belongs to the table.
func (g *grid) takes(row []cell, afterGap bool) bool {
	if g.row == "\t" && g.title[0] == '\t' && row[0].start == row[0].end {
		return false // both lines are indented
	}
	// Exports may leave out empty cells, but a sentence has any number of commas.
	mayDiffer := g.row == aligned || isOneOf(g.row, ",", ";", "\t") && !strings.Contains(g.title, ", ")
	return len(row) == len(g.columns) || len(row) > 1 && g.known && mayDiffer && !afterGap
}

// addHeading takes the meaning of the columns that have none from a further row of the heading.
func (g *grid) addHeading(columns []heading) {
	if g.rows++; len(columns) != len(g.columns) {
		g.rows = headingRows
		return
	}
	for i, c := range columns {
		// A row of data may have the word "Owner" too, so only an empty heading yields to one that names a field.
		if !g.columns[i].isKnown() && (!c.namesField() || g.columns[i].name == "") {
			g.columns[i] = c
		}
	}
}

// headingAt returns the table that a line would be the heading of. It has no columns if the line can be none.
func (s *Scanner) headingAt(text string, at cell, lineEnd byte) grid {
	line := text[at.start:at.end]
	if names, ok := strings.CutSuffix(line, ") FROM stdin;"); ok && strings.HasPrefix(line, "COPY ") {
		row := split(nil, text[:at.start+len(names)], at.start+strings.IndexByte(names, '(')+1, ",", lineEnd)
		return grid{dialect: dialect{row: "\t"}, columns: s.readHeading(row), title: line, known: true,
			rows: headingRows}
	}
	// Code, logs and comments have marks that no heading has, which rules out most lines at once.
	if skipUntil(line, 0, codeMark) < len(line) || len(line) < len("a,b") || strings.Contains(line, "//") ||
		strings.Contains(line, "/*") {
		return grid{}
	}
	trimmed := strings.Trim(line, " ")
	for _, l := range dialects {
		if !strings.Contains(trimmed, l.heading) || l.heading == "||" && !strings.HasPrefix(line, "||") {
			continue
		}
		if !mayBeHeading(line, l.heading) {
			break
		}
		row := split(nil, text[:min(len(text), at.end+longestLead)], at.start, l.heading, lineEnd)
		if len(row) < 2 || slices.ContainsFunc(row, s.isData) {
			break
		}
		g := grid{dialect: l, columns: s.readHeading(row), title: text[at.start:max(at.end, row[len(row)-1].end)],
			rows: 1}
		g.known = slices.ContainsFunc(g.columns, heading.isKnown)
		if l.row == aligned {
			g.places, g.rows = places(text, at.start, row), headingRows
		}
		return g
	}
	return grid{}
}

// mayBeHeading rules out a sentence, and a line of arguments, declarations or alternatives.
func mayBeHeading(line, delimiter string) bool {
	if open := strings.IndexByte(line, '('); open > 0 && is(line[open-1], wordByte) {
		return false
	}
	trimmed := strings.Trim(line, " ")
	switch delimiter {
	case ",", ";":
		isWordy := strings.Count(line, " ") > 2*strings.Count(line, delimiter) || strings.ContainsAny(line, ".`")
		isSentence := strings.Contains(line, delimiter+" ") && (isWordy || strings.HasSuffix(line, delimiter)) ||
			strings.Count(line, delimiter) == 1 && strings.HasSuffix(line, delimiter)
		return !is(line[0], blank|bracket) && !isSentence
	case "\t":
		return strings.Contains(strings.Trim(line, "\t"), "\t") && !strings.HasPrefix(line, "\t\t")
	case "|":
		return strings.HasPrefix(trimmed, "|") == strings.HasSuffix(trimmed, "|") && !strings.ContainsAny(line, "'\\")
	case aligned:
		return !strings.ContainsAny(line, "\"'*\t") && trimmed[0] != '#' &&
			!slices.ContainsFunc(strings.Fields(line), isTypeName)
	}
	return true
}

// isData recognises a cell that no heading has: a number other than a year.
func (s *Scanner) isData(c cell) bool {
	value := strings.Trim(s.text[c.start:c.end], ` "`)
	return len(value) != len("2026") && classesOf(value)&(letter|foreign|digit) == digit
}

// readLine offers the cells of a row to their columns. Where spaces align them, an empty cell leaves no trace but in
// the places of the others, and those are lost after a token, which is not as long as its value.
func (s *Scanner) readLine(g *grid, row []cell) {
	if !g.known {
		return
	}
	if g.row != aligned || len(row) == len(g.columns) {
		s.readRow(g.columns, row)
		return
	}
	start := strings.LastIndexAny(s.text[:row[0].start], "\n\f") + 1
	if g.gutter {
		start = row[0].start - len(afterGutter(s.text[start:row[0].start]))
	}
	column := 0
	for i, place := range places(s.text, start, row) {
		for column < len(g.places) && g.places[column].end <= place.start {
			column++
		}
		if column == len(g.places) || holdsToken(s.text[row[i].start:row[i].end]) {
			return
		}
		if place.start == g.places[column].start || place.end == g.places[column].end {
			s.readRow(g.columns[column:], row[i:i+1])
		}
	}
}

// places returns how many characters of the line at start lie before each end of its cells.
func places(text string, start int, row []cell) []cell {
	all, width := make([]cell, len(row)), 0
	for i, c := range row {
		from := width + utf8.RuneCountInString(text[start:c.start])
		start, width = c.end, from+utf8.RuneCountInString(text[c.start:c.end])
		all[i] = cell{from, width}
	}
	return all
}

// split appends the cells of the row at start, which has several lines if a quoted cell has.
func split(row []cell, text string, start int, delimiter string, lineEnd byte) []cell {
	for {
		if delimiter == aligned {
			if start = skip(text, start, blank); start == len(text) || text[start] == lineEnd {
				return row
			}
		}
		end := start
		if len(delimiter) == 1 && delimiter != "|" {
			end = quotedCellEnd(text, start, delimiter[0])
		}
		for end < len(text) && text[end] != lineEnd &&
			(text[end] != delimiter[0] || !strings.HasPrefix(text[end:], delimiter) || text[end] == '|' &&
				byteAt(text, end-1) == '\\') {
			end++
		}
		if row = append(row, cell{start, end}); end == len(text) || text[end] == lineEnd {
			return row
		}
		start = end + len(delimiter)
	}
}

// quotedCellEnd returns the end of the quoted cell at start, or start if there is none.
func quotedCellEnd(text string, start int, delimiter byte) int {
	at := skipBytes(text, start, ` \`)
	for byteAt(text, at) == '"' {
		end := indexFrom(text, at+1, '"') + 1
		if end > len(text) {
			break
		}
		if c := byteAt(text, end); c == delimiter || c == 0 || is(c, space) {
			return end
		}
		at = skip(text, end, backslash) // a quote in the cell is doubled
	}
	return start
}

// isRule recognises the line that is drawn under a heading, or between rows.
func isRule(line string) bool {
	return strings.ContainsAny(line, "-=─━═") && strings.TrimLeft(line, "-=+|: ─━═│├┼┤┡╇┩╞╪╡") == ""
}
