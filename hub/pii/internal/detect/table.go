package detect

import (
	"slices"
	"strings"
)

// A table is the last run of CSV, TSV, Markdown or a database shell's rows that a number stood in.
type table struct {
	delimiter byte
	heading   []labels // what the rows above say about each column
	lastRow   int      // where the row of that number begins
	last      cursor   // at that number, so that a long row is read once
	// cutOpen says that the text begins inside a line, as it does after a token.
	cutOpen bool
}

// A cursor is a place in a row.
type cursor struct {
	at, column int
	quoted     bool
}

// step passes one byte, and reports whether it ended a cell. A quote after a digit, as in 5" disk, opens nothing.
func (c *cursor) step(text string, delimiter byte) bool {
	if text[c.at] == '"' && (c.quoted || !is(byteAt(text, c.at-1), alnum)) {
		c.quoted = !c.quoted
	}
	ends := text[c.at] == delimiter && !c.quoted
	if c.at++; ends {
		c.column++
	}
	return ends
}

// columnLabels returns what the heading of its column says about a number that fills a cell.
func (t *table) columnLabels(text string, start, end int) labels {
	// Spreadsheets keep a number as text by writing '123 or ="123".
	padding := func(r rune) bool { return r == ' ' || r == '"' || r == '\'' || r == '=' || r == '\u00a0' }
	before := strings.TrimRightFunc(text[:start], padding)
	after := strings.TrimLeftFunc(strings.TrimPrefix(text[end:], zeroFraction), padding)
	delimiter, other := byteAt(before, len(before)-1), byteAt(after, 0)
	if other != delimiter && strings.IndexByte(",;|\t", other) >= 0 {
		if lead, _ := lineBefore(before, len(before)); lead == "" {
			delimiter = '\n' // the first cell, perhaps after a gutter
		}
	}
	if is(delimiter, lineEnd) {
		delimiter, other = other, delimiter
	}
	if strings.IndexByte(",;|\t", delimiter) < 0 || other != delimiter && other != 0 && !is(other, lineEnd) {
		return 0
	}
	if strings.IndexByte(before[min(t.last.at, len(before)):], '\n') >= 0 {
		t.last = cursor{at: rowStart(before, strings.LastIndexByte(before[:t.last.at], '\n')+1, delimiter)}
		t.findHeading(text, t.last.at, delimiter)
	}
	for t.last.at < len(before) {
		t.last.step(before, t.delimiter)
	}
	if delimiter != t.delimiter || t.last.column >= len(t.heading) {
		return 0
	}
	return t.heading[t.last.column]
}

// findHeading walks up from a row to the top of its table, or to the row that it knows already. A heading may have
// two rows, or stand under a title, so each row without data is read as one.
func (t *table) findHeading(text string, row int, delimiter byte) {
	known := t.lastRow
	t.lastRow = row
	var heading []labels
	top, _, _ := strings.Cut(text[row:], "\n")
	for gap := false; row > known; {
		above := rowStart(text[:row-1], 0, delimiter)
		line := text[above : row-1]
		if only(afterGutter(line), blank) {
			row, gap = above, true
			continue
		}
		if delimiter == '|' && isRule(line) {
			row = above
			continue
		}
		// Rows of another width before an empty line are another table.
		if strings.IndexByte(line, delimiter) < 0 || gap && len(cells(line, delimiter)) != len(cells(top, delimiter)) {
			break
		}
		row, top, gap = above, line, false
		// The columns of a line that was cut open are shifted.
		if !holdsData(line, delimiter) && (row > 0 || !t.cutOpen) {
			heading = readHeading(heading, line, delimiter)
		}
	}
	if known == 0 || row > known {
		t.delimiter, t.heading = delimiter, heading
	} else if delimiter == t.delimiter {
		for column, found := range heading {
			t.heading = addLabels(t.heading, column, found)
		}
	}
}

// holdsData reports whether a cell of the row is a long number.
func holdsData(row string, delimiter byte) bool {
	return slices.ContainsFunc(cells(afterGutter(row), delimiter), func(cell string) bool {
		cell = strings.Trim(cell, ` "`)
		return len(cell) >= minDigits && classesOf(cell)&(letter|foreign|digit) == digit
	})
}

// readHeading adds what the cells of a row say to their columns.
func readHeading(heading []labels, row string, delimiter byte) []labels {
	for column, cell := range cells(row, delimiter) {
		var r labelReader
		if cell = strings.TrimSpace(cell); len(cell) <= LongestKey {
			r.read(strings.ReplaceAll(cell, "\n", " "))
		}
		if r.found&labelOther != 0 {
			r.found = 0
		}
		heading = addLabels(heading, column, r.found)
	}
	return heading
}

func addLabels(heading []labels, column int, found labels) []labels {
	if column == len(heading) {
		return append(heading, found)
	}
	heading[column] |= found
	return heading
}

// rowStart returns where the last row of text begins, which is lines further up if a quoted cell holds line breaks.
// It looks no further up than from.
func rowStart(text string, from int, delimiter byte) int {
	start := strings.LastIndexByte(text, '\n') + 1
	odd := strings.Count(text[start:], `"`)%2 == 1
	for at := start; odd && at > from; {
		end := at - 1
		at = strings.LastIndexByte(text[:end], '\n') + 1
		if line := text[at:end]; strings.Count(line, `"`)%2 == 1 {
			// An odd quote that opens no cell is a stray one.
			if all := cells(afterGutter(line), delimiter); strings.HasPrefix(all[len(all)-1], `"`) {
				return at
			}
			break
		}
	}
	return start
}

// isRule recognises the ----+---- that database shells draw under a heading.
func isRule(line string) bool {
	line = afterGutter(line)
	return strings.Contains(line, "-+-") && strings.Trim(line, "-+ ") == ""
}

func cells(row string, delimiter byte) []string {
	var all []string
	start := 0
	for c := (cursor{}); c.at < len(row); {
		if c.step(row, delimiter) {
			all, start = append(all, row[start:c.at-1]), c.at
		}
	}
	return append(all, strings.TrimSpace(row[start:]))
}
