package detect

import (
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// An Escaping is a way of writing characters that would hide a value from the scanner.
type Escaping struct {
	lead byte
	// read decodes the escape at the start of s. Without one, it returns no
	// text and the number of bytes that stay as they are.
	read func(s string) (text string, size int)
}

// JSONEscapes are those of a valid JSON string.
var JSONEscapes = Escaping{'\\', readJSONEscape}

var (
	nestedEscapes  = Escaping{'\\', readNestedEscape}
	percentEscapes = Escaping{'%', readPercentEscape}
	colourCodes    = Escaping{0x1b, readColourCode}
	lineEnds       = Escaping{'\r', readLineEnd}
	wideText       = Escaping{0, readWideCharacter}
)

// Decode returns raw with its escapes decoded.
func (e Escaping) Decode(raw string) string { return Verbatim(raw).Without(e).Plain }

// A Text is a text with layers of escapes taken off, and the way back to how it was written.
type Text struct {
	Written, Plain string
	last           *layer
}

// A layer is an escaping that was taken off raw.
type layer struct {
	Escaping
	raw   string
	stops []stop // from which decoding can be repeated; every escape begins within stopGap of one
	under *layer
}

// A stop is one place before and after decoding.
type stop struct{ raw, plain int }

const stopGap = 96

// Verbatim returns a text with nothing taken off.
func Verbatim(written string) Text { return Text{Written: written, Plain: written} }

// Peel takes off what comes of saving or showing a text, so that no finder need know of it.
func Peel(written string) Text {
	if skipUntil(written[:min(len(written), shortText)], 0, layerMark) == len(written) {
		return Verbatim(written)
	}
	return Verbatim(written).Without(wideText).Without(lineEnds).Without(colourCodes).Without(nestedEscapes)
}

// shortText is the length up to which one look at each byte is quicker than a search for each layer.
const shortText = 24

// Without returns the text with one more layer taken off.
func (t Text) Without(e Escaping) Text {
	raw := t.Plain
	if strings.IndexByte(raw, e.lead) < 0 {
		return t
	}
	var plain strings.Builder
	var stops []stop
	done, stopped := 0, 0
	stopAt := func(at int) {
		if at-stopped >= stopGap {
			stops, stopped = append(stops, stop{at, plain.Len() + at - done}), at
		}
	}
	for at := indexFrom(raw, 0, e.lead); at < len(raw); at = indexFrom(raw, at, e.lead) {
		stopAt(at)
		text, size := e.read(raw[at:])
		if text != "" {
			if done == 0 {
				plain.Grow(len(raw))
			}
			plain.WriteString(raw[done:at])
			if done = at + size; len(text) == 1 {
				plain.WriteByte(text[0]) // as most are, which spares a call to copy
			} else {
				plain.WriteString(text)
			}
		}
		at += size
		stopAt(at)
	}
	if done == 0 {
		return t
	}
	plain.WriteString(raw[done:])
	return Text{t.Written, plain.String(), &layer{e, raw, stops, t.last}}
}

// Locate returns where a place of the plain text was written.
func (t Text) Locate(at int) int {
	for l := t.last; l != nil; l = l.under {
		at = l.locate(at)
	}
	return at
}

// locateAll moves spans from the plain text to the written one.
func (t Text) locateAll(spans []Span) {
	for i, s := range spans {
		spans[i].Start, spans[i].End = t.Locate(s.Start), t.Locate(s.End)
	}
}

func (l *layer) locate(place int) int {
	var from stop
	if i := sort.Search(len(l.stops), func(i int) bool { return l.stops[i].plain > place }); i > 0 {
		from = l.stops[i-1]
	}
	place += from.raw - from.plain
	near := l.raw[:min(len(l.raw), from.raw+stopGap)]
	for at := indexFrom(near, from.raw, l.lead); at < min(place, len(near)); at = indexFrom(near, at, l.lead) {
		text, size := l.read(l.raw[at:])
		if place < at+len(text) {
			return at // a character is not split
		} else if text != "" {
			place += size - len(text)
		}
		at = min(at+size, len(near))
	}
	return place
}

// readJSONEscape reads an escape in a valid JSON string.
func readJSONEscape(s string) (string, int) {
	switch s[1] {
	case 'u':
		return readUnicodeEscape(s, 1)
	case 'n':
		return "\n", 2
	case 'r', 't', 'b', 'f':
		return "\r\t\b\f"[strings.IndexByte("rtbf", s[1]):][:1], 2
	}
	return s[1:2], 2
}

// readNestedEscape reads an escape of JSON or source code at any depth of
// quoting. Escaped quotes stay, because their backslashes tell the depth.
func readNestedEscape(s string) (string, int) {
	n := backslashesAt(s, 0)
	switch byteAt(s, n) {
	case 'n', 'r', 'f':
		if rest, ok := strings.CutPrefix(s[n+1:], s[:n]); ok && s[n] == 'r' && byteAt(rest, 0) == 'n' {
			n += n + 1 // CR LF ends one line
		}
		return string(softBreak), n + 1
	case 't', 'b':
		return "\t", n + 1
	case '/':
		return "/", n + 1
	case 'u':
		return readUnicodeEscape(s, n)
	}
	return "", n
}

// readUnicodeEscape reads a "u" and four digits, or a surrogate pair, after n backslashes.
func readUnicodeEscape(s string, n int) (string, int) {
	unit := func(at int) (rune, bool) {
		if at+n+5 > len(s) || s[at:at+n+1] != s[:n+1] {
			return 0, false
		}
		code, err := strconv.ParseUint(s[at+n+1:at+n+5], 16, 16)
		return rune(code), err == nil
	}
	first, ok := unit(0)
	if !ok {
		return "", n
	}
	if utf16.IsSurrogate(first) {
		second, _ := unit(n + 5)
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return string(pair), 2 * (n + 5)
		}
	}
	return string(first), n + 5
}

func isPercentEscape(s string, at int) bool {
	return byteAt(s, at) == '%' && is(byteAt(s, at+1), hexDigit) && is(byteAt(s, at+2), hexDigit)
}

func readPercentEscape(s string) (string, int) {
	if !isPercentEscape(s, 0) {
		return "", 1
	}
	code, _ := strconv.ParseUint(s[1:3], 16, 8)
	return string([]byte{byte(code)}), 3
}

// readColourCode reads a terminal's colour code, whose final "m" would otherwise join the next word.
func readColourCode(s string) (string, int) {
	end := skipBytes(s, 2, "0123456789;")
	if byteAt(s, 1) != '[' || byteAt(s, end) != 'm' {
		return "", 1
	}
	return " ", end + 1
}

// readLineEnd reads CR, CR LF, and the CR CR LF that comes of converting a file twice.
func readLineEnd(s string) (string, int) {
	for _, end := range [...]string{"\r\n", "\r\r\n"} {
		if strings.HasPrefix(s, end) {
			return "\n", len(end)
		}
	}
	return "\n", 1
}

// readWideCharacter reads UTF-16 that was taken for UTF-8, in which every other byte of Latin text is zero.
func readWideCharacter(s string) (string, int) {
	if len(s) < 2 || s[1] == 0 || byteAt(s, 2) != 0 {
		return "", 1
	}
	return s[1:2], 2
}
