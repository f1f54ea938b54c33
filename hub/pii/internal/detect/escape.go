package detect

import (
	"iter"
	"slices"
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

type escape struct {
	start, end int
	text       string
}

func (e Escaping) all(raw string) iter.Seq[escape] {
	return func(yield func(escape) bool) {
		for at := 0; ; {
			next := strings.IndexByte(raw[at:], e.lead)
			if next < 0 {
				return
			}
			at += next
			text, size := e.read(raw[at:])
			if text != "" && !yield(escape{at, at + size, text}) {
				return
			}
			at += size
		}
	}
}

// Decode returns raw with its escapes decoded. Each of JSON's gets shorter, so
// there a result of the same length is raw itself.
func (e Escaping) Decode(raw string) string {
	if strings.IndexByte(raw, e.lead) < 0 {
		return raw
	}
	var plain strings.Builder
	done := 0
	for esc := range e.all(raw) {
		if done == 0 {
			plain.Grow(len(raw))
		}
		plain.WriteString(raw[done:esc.start])
		plain.WriteString(esc.text)
		done = esc.end
	}
	if done == 0 {
		return raw
	}
	plain.WriteString(raw[done:])
	return plain.String()
}

// Locate moves spans that were found in Decode(raw) to their places in raw.
func (e Escaping) Locate(raw string, spans []Span) {
	if len(spans) == 0 || strings.IndexByte(raw, e.lead) < 0 {
		return
	}
	offsets := make([]*int, 0, 2*len(spans))
	for i := range spans {
		offsets = append(offsets, &spans[i].Start, &spans[i].End)
	}
	slices.SortFunc(offsets, func(a, b *int) int { return *a - *b })
	shift := 0 // how much longer raw is up to here
	for esc := range e.all(raw) {
		for ; len(offsets) > 0 && *offsets[0]+shift < esc.start+len(esc.text); offsets = offsets[1:] {
			*offsets[0] = min(*offsets[0]+shift, esc.start)
		}
		if len(offsets) == 0 {
			return
		}
		shift += esc.end - esc.start - len(esc.text)
	}
	for _, offset := range offsets {
		*offset += shift
	}
}

// readJSONEscape reads an escape in a valid JSON string.
func readJSONEscape(s string) (string, int) {
	if s[1] == 'u' {
		return readUnicodeEscape(s, 1)
	}
	if i := strings.IndexByte("nrtbf", s[1]); i >= 0 {
		return "\n\r\t\b\f"[i : i+1], 2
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
	end := 2
	for is(byteAt(s, end), digit) || byteAt(s, end) == ';' {
		end++
	}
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
