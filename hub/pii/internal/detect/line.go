package detect

import "strings"

// An agent seldom sees a file as it is: its tools put a number before every
// line. What depends on the start of a line has to look past that gutter.

// longestLead bounds how far a value looks for the start of its line.
const longestLead = 256

// afterGutter returns a line without the number that cat -n, grep -n or a client has put before it.
func afterGutter(line string) string {
	number := 0
	for byteAt(line, number) == ' ' {
		number++
	}
	end := skip(line, number, digit)
	if c := byteAt(line, end); end > number && (c == '\t' || c == ':') {
		return line[end+1:]
	} else if end > number && strings.HasPrefix(line[end:], "→") {
		return line[end+len("→"):]
	}
	if path := skip(line, 0, base64URL|plusSlash|dot); path > 0 && byteAt(line, path) == ':' {
		if end = skip(line, path+1, digit); end > path+1 && byteAt(line, end) == ':' {
			return line[end+1:]
		}
	}
	return line
}

// lineBefore returns what stands before at on its line, and where the line starts with its gutter.
func lineBefore(text string, at int) (lead string, start int) {
	if start = skipBackUntil(text, at-longestLead, at, lineEnd); at-start == longestLead {
		return text[start:at], start
	}
	return afterGutter(text[start:at]), start
}

// restOfLine returns what stands from at to the end of its line, but at most so many bytes.
func restOfLine(text string, at, most int) string {
	line := text[at:min(len(text), at+most)]
	line = line[:indexFrom(line, 0, '\n')]
	return line[:indexFrom(line, 0, softBreak)]
}

// nextLine returns where the content of the line after at starts, or at if more than blanks follow it.
func nextLine(text string, at int) int {
	end := skip(text, at, blank)
	if !is(byteAt(text, end), lineEnd) {
		return at
	}
	return skip(text, len(text)-len(afterGutter(text[end+1:])), blank)
}

// beginsLine reports whether only indentation or a list or diff marker stands before at.
func beginsLine(text string, at int) bool {
	lead, _ := lineBefore(text, at)
	return only(lead, blank|digit|hyphen|plusSlash) && !strings.Contains(lead, "//") && !strings.HasPrefix(text[at:], "//")
}

// endsLine reports whether only blanks stand between at and the end of its line.
func endsLine(text string, at int) bool {
	at = skip(text, at, blank)
	return at == len(text) || is(text[at], lineEnd)
}

// isIndented reports whether a blank of the line's own stands before at.
func isIndented(text string, at int) bool {
	lead, _ := lineBefore(text, at)
	return is(byteAt(lead, len(lead)-1), blank)
}

// aboveGutter returns the end of the line above, if at starts a numbered line that follows another, and else at.
func aboveGutter(text string, at int) int {
	gutter := skipBack(text, at, blank|hyphen)
	if c := byteAt(text, gutter-1); c != ':' && !is(c, foreign) && byteAt(text, gutter) != '\t' {
		return at
	}
	lead, start := lineBefore(text, skip(text, at, blank))
	if start >= gutter || !only(lead, blank|hyphen) {
		return at
	}
	end := skipBack(text, start, lineEnd)
	if above, from := lineBefore(text, end); len(above) == end-from {
		return at // the number is a table's first column
	}
	return end
}

// ReachAfter returns how far the reading of a text can depend on a value that ends at at: to the end of its line, and
// of the next if that may begin with a number, which takes its label from the line above.
func ReachAfter(text string, at int) int {
	lineEnd := func(at int) int {
		at = skip(text, at, space)
		if size := strings.IndexAny(text[at:], "\r\n"); size >= 0 {
			return at + size + 1
		}
		return len(text)
	}
	end := lineEnd(at)
	if first := skipUntil(text, end, alnum); is(byteAt(text, first), digit) {
		return lineEnd(end)
	}
	return end
}

// ReachBefore is [ReachAfter] for a value that follows the text. It returns the start of the last two lines with
// content, as the first may hold a label for the second.
func ReachBefore(text string) int {
	for range 2 {
		text = text[:strings.LastIndexAny(text[:skipBack(text, len(text), space)], "\r\n")+1]
	}
	return len(text)
}
