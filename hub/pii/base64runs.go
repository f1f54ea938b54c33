package pii

import (
	"encoding/base64"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unsafe"
)

// shortestRun is the length from which base64 is looked for within a text. It holds ten bytes, a short e-mail address.
const shortestRun = 16

// widestLine is the most at which encoders commonly wrap.
const widestLine = 80

// The classes of the characters of base64.
const (
	anyDigit = 1 << iota
	anyChar  // also the padding
	small
	capital
	standardOnly
	urlOnly
	spacer // a line end, or the start of an escape
)

var base64Classes = func() (table [256]uint8) {
	for chars, class := range map[string]uint8{
		"abcdefghijklmnopqrstuvwxyz": small, "ABCDEFGHIJKLMNOPQRSTUVWXYZ": capital, "0123456789": 0,
		"+/": standardOnly, "-_": urlOnly,
	} {
		for _, c := range []byte(chars) {
			table[c] = class | anyDigit | anyChar
		}
	}
	table['='], table['\n'], table['\\'], table['%'] = anyChar, spacer, spacer, spacer
	return table
}()

var (
	// lineGap lies between two lines of a run: a line end, perhaps escaped, and a line number or indentation.
	lineGap = regexp.MustCompile(`^(?:\r?\n|(?:\\+r)?\\+n)(?: *\d+(?:\t|→)|[ \t]*)`)
	// separators are the digits that may also divide base64 from other things, the likeliest first.
	separators = []string{"/", "_", "-", "+"}
	unescaper  = strings.NewReplacer(`\/`, "/", "%2B", "+", "%2b", "+", "%2F", "/", "%2f", "/", "%3D", "=", "%3d", "=")
)

// runs returns the runs in a text that may hold text or a file, in order.
func runs(text string) (found []base64Run) {
	c := &base64Classes
	// Every run covers one of the blocks of eight, and testing a block takes no branch.
	for at, done := 0, 0; at+8 <= len(text); at += 8 {
		b := text[at : at+8]
		if c[b[0]]&c[b[1]]&c[b[2]]&c[b[3]]&c[b[4]]&c[b[5]]&c[b[6]]&c[b[7]]&anyChar == 0 {
			continue
		}
		start := done + lineStart(text[done:at+5]) // a block may begin with the "=" before a run, or end in its padding
		end, last := wrappedEnd(text, start)
		if last < end && !endsRun(text, start, end, last) {
			end = last
		}
		if (end-start >= shortestRun || end-start == len(text)) && !isOpaque(text[start:end]) {
			found = appendRuns(found, text, start, end)
		}
		done = max(done, end)
		at = max(at, end-8)
	}
	return found
}

// endsRun reports whether the short line after last belongs to the run before it, and is no word that follows it.
func endsRun(text string, start, end, last int) bool {
	with, ok := decodeRun(text, start, end)
	if !ok || with.sort == plainText {
		return ok
	}
	without, _ := decodeRun(text, start, last)
	return without.sort != plainText
}

// isOpaque reports whether a run is a token's payload or an integrity string, of which a lock file has thousands.
func isOpaque(spelled string) bool {
	return strings.HasPrefix(spelled, mark[1:]) ||
		strings.HasPrefix(spelled, "sha512-") && len(spelled) == len("sha512-")+88
}

// appendRuns appends text[start:end]. If that holds nothing, it tries the parts between separators, as base64 may be
// an item of a list, a segment of a path, or have a prefix.
func appendRuns(found []base64Run, text string, start, end int) []base64Run {
	if classesIn(text[start:end])&(capital|small) != capital|small {
		return found // it is a word, a path or a hexadecimal number
	}
	r, ok := decodeRun(text, start, end)
	inURL := r.sort == otherText && strings.HasSuffix(text[:start], ".") // so it begins with "com/" or the like
	if ok && r.sort != fewBytes && r.sort != partlyText && !inURL {
		return append(found, r)
	}
	before, spelled := len(found), text[start:end]
	if strings.Contains(spelled, "\n") || strings.Contains(spelled, `\n`) {
		for from, to := range lines(spelled) {
			if to-from >= shortestRun {
				found = appendRuns(found, text, start+from, start+to)
			}
		}
	} else if i := slices.IndexFunc(separators, func(s string) bool { return strings.Contains(spelled, s) }); i >= 0 {
		for part := range strings.SplitSeq(spelled, separators[i]) {
			if len(part) >= shortestRun {
				found = appendRuns(found, text, start, start+len(part))
			}
			start += len(part) + 1
		}
	}
	// What stands alone or in a data URL may be a file, however short it is.
	if ok && len(found) == before &&
		(r.sort.isText() || len(spelled) == len(text) || strings.HasSuffix(text[:r.start], ";base64,")) {
		return append(found, r)
	}
	return found
}

// lineStart returns the start of the digits at the end of text, with their escapes in JSON and URLs.
func lineStart(text string) int {
	at := len(text)
	for ; at > 0; at-- {
		switch c := text[at-1]; {
		case base64Classes[c]&anyDigit != 0:
		case c == '\\' && !strings.HasPrefix(text[at:], "/"):
			return min(at+1, len(text)) // after the letter of another escape
		case c == '%' && !slices.Contains([]string{"2B", "2b", "2F", "2f"}, text[at:min(at+2, len(text))]):
			return min(at+2, len(text))
		case c != '\\' && c != '%':
			return at
		}
	}
	return at
}

// wrappedEnd returns the end of the lines of base64 from start on, and that of the full ones among them.
func wrappedEnd(text string, start int) (end, last int) {
	end = start
	width := 0
	for from, to := range lines(text[start:]) {
		rest := text[start+from:]
		switch size := to - from; {
		case from == 0:
			width = size
		case size > width || size == 0 || strings.HasPrefix(rest, "-----"):
			return end, end
		case size < width && (strings.HasPrefix(rest[size:], ":") || end-start == width && width > widestLine):
			return end, end // it is a word that follows the run
		case size < width:
			return start + to, end
		}
		if end = start + to; width < shortestRun || text[end-1] == '=' {
			break
		}
	}
	return end, end
}

// lines yields the bounds of the digits at the start of text, and of those at the start of each line that follows them.
func lines(text string) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from := 0; ; {
			to := lineEnd(text, from)
			if !yield(from, to) || to == len(text) || !strings.ContainsAny(text[to:to+1], "\r\n\\") {
				return
			}
			if from = to + len(lineGap.FindString(text[to:min(len(text), to+64)])); from == to {
				return
			}
		}
	}
}

// lineEnd returns the end of the digits and the padding from at on, with their escapes in JSON and URLs.
func lineEnd(text string, at int) int {
	for class := uint8(anyDigit); ; {
		for at < len(text) && base64Classes[text[at]]&class != 0 {
			at++
		}
		if at >= len(text) {
			return len(text)
		}
		switch c := text[at]; {
		case c == '=':
			at, class = at+1, 0
		case c == '\\' && class != 0 && strings.HasPrefix(text[at:], `\/`):
			at += 2
		case c == '%' && at+3 <= len(text) && len(unescaper.Replace(text[at:at+3])) == 1:
			if at += 3; text[at-2] == '3' {
				class = 0
			}
		default:
			return at
		}
	}
}

// classesIn returns the classes of all characters of a text.
func classesIn(text string) (seen uint8) {
	for _, c := range []byte(text) {
		seen |= base64Classes[c]
	}
	return seen
}

// decodeRun decodes text[start:end].
func decodeRun(text string, start, end int) (r base64Run, ok bool) {
	digits := text[start:end]
	seen := classesIn(digits)
	if seen&(standardOnly|urlOnly) == standardOnly|urlOnly {
		return r, false
	}
	if seen&spacer != 0 {
		digits, r.form = joinLines(digits)
	}
	bare := strings.TrimRight(digits, "=")
	r.form.url = seen&urlOnly != 0
	r.form.unpadded = len(bare) == len(digits) && (len(bare)%4 != 0 || r.form.url)
	encoding := base64.RawStdEncoding
	if r.form.url {
		encoding = base64.RawURLEncoding
	}
	if len(bare)%4 == 1 && len(bare) > longestSignature {
		bare = bare[:len(bare)-1] // it was cut short
	}
	content, err := encoding.DecodeString(bare)
	if err != nil {
		return r, false
	}
	r.start, r.end, r.content = start, end, unsafe.String(unsafe.SliceData(content), len(content))
	r.sort = sortOf(content)
	return r, true
}

// joinLines returns a run without its escapes and without what stands between its lines.
func joinLines(spelled string) (digits string, f form) {
	var joined strings.Builder
	f.percent = strings.Contains(spelled, "%")
	done := 0
	for from, to := range lines(spelled) {
		if f.gap == "" && from > 0 {
			f.width, f.gap = joined.Len(), spelled[done:from]
		}
		joined.WriteString(unescaper.Replace(spelled[from:to]))
		done = to
	}
	return joined.String(), f
}
