package pii

import "strings"

// longestRow bounds how far a number looks for the ends of its row.
const longestRow = 1024

// A table is the last run of CSV, TSV, Markdown or a database shell's rows that a number stood in.
type table struct {
	delimiter byte
	heading   []string
	lastRow   int // where the row of that number begins
}

// columnLabels returns what the heading of its column says about a number that fills a cell.
func (t *table) columnLabels(text string, start, end int) labels {
	padding := func(r rune) bool { return r == ' ' || r == '"' }
	before := strings.TrimRightFunc(text[max(0, start-longestRow):start], padding)
	after := strings.TrimLeftFunc(text[end:min(len(text), end+longestRow)], padding)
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
	row := strings.LastIndexByte(before, '\n') + 1
	if row == 0 {
		return 0
	}
	column := len(cells(before[row:], delimiter)) - 1
	t.findHeading(text, max(0, start-longestRow)+row, delimiter)
	if delimiter != t.delimiter || column >= len(t.heading) || len(t.heading[column]) > longestKey {
		return 0
	}
	var r labelReader
	r.read(t.heading[column])
	if r.found&labelOther != 0 {
		return 0
	}
	return r.found
}

// findHeading walks up from a row to the first line of its table, or to the row that it knows already.
func (t *table) findHeading(text string, row int, delimiter byte) {
	known, first := t.lastRow, ""
	t.lastRow = row
	for row > 0 && row != known {
		above := strings.LastIndexByte(text[:row-1], '\n') + 1
		if line := text[above : row-1]; strings.IndexByte(line, delimiter) >= 0 {
			first = line
		} else if delimiter != '|' || !isRule(line) {
			break
		}
		row = above
	}
	if row > 0 && row == known {
		return
	}
	t.delimiter, t.heading = delimiter, nil
	// A line that begins with an empty cell may be the rest of a row after a token.
	if start := strings.TrimLeft(first, ` "`); start != "" && (start[0] != delimiter || strings.HasPrefix(first, "|")) {
		t.heading = cells(first, delimiter)
	}
}

// isRule recognises the ----+---- that database shells draw under a heading.
func isRule(line string) bool {
	line = afterGutter(line)
	return strings.Contains(line, "-+-") && strings.Trim(line, "-+ \r") == ""
}

func cells(row string, delimiter byte) []string {
	var all []string
	start, quoted := 0, false
	for i := range len(row) {
		if row[i] == '"' {
			quoted = !quoted
		} else if row[i] == delimiter && !quoted {
			all, start = append(all, row[start:i]), i+1
		}
	}
	return append(all, strings.TrimSpace(row[start:]))
}
