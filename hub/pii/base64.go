package pii

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"speedwave/hub/pii/internal/detect"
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
	lineGap   = regexp.MustCompile(`^(?:\r?\n|(?:\\+r)?\\+n)(?: *\d+(?:\t|→)|[ \t]*)`)
	unescaper = strings.NewReplacer(`\/`, "/", "%2B", "+", "%2b", "+", "%2F", "/", "%2f", "/", "%3D", "=", "%3d", "=")
)

// A base64Run is base64 in a text.
type base64Run struct {
	start, end int
	content    string
	sort       sort
	form       form
}

// A form is how a run is spelled. Where a run does not show it, it is the commonest: standard, padded and on one line.
type form struct {
	url, unpadded, percent bool
	width                  int
	gap                    string
}

func (f form) encode(content string) string {
	encoding := base64.StdEncoding
	if f.url {
		encoding = base64.URLEncoding
	}
	digits := encoding.EncodeToString([]byte(content))
	if f.unpadded {
		digits = strings.TrimRight(digits, "=")
	}
	if f.percent {
		return url.QueryEscape(digits)
	}
	var lines []string
	for ; f.width > 0 && len(digits) > f.width; digits = digits[f.width:] {
		lines = append(lines, digits[:f.width])
	}
	return strings.Join(append(lines, digits), f.gap)
}

// rewriteBase64 applies rewrite to the text inside each run of base64, and encodes the result in the run's own form.
func rewriteBase64(text string, rewrite func(inner string) string) string {
	var out strings.Builder
	done := 0
	for _, s := range base64Edits(text, rewrite) {
		out.WriteString(text[done:s.Start] + s.Replacement)
		done = s.End
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// base64Edits returns the changes that rewriteBase64 makes.
func base64Edits(text string, rewrite func(inner string) string) (edits []detect.Span) {
	for _, r := range runs(text) {
		if !r.sort.isText() {
			continue
		}
		if inner := rewrite(r.content); inner != r.content {
			edits = append(edits, detect.Span{Start: r.start, End: r.end, Replacement: r.form.encode(inner)})
		}
	}
	return edits
}

// encoded returns the spans of text, which are in order, with those for its runs of base64.
func (m *masker) encoded(text, key string, spans []detect.Span) []detect.Span {
	var merged []detect.Span
	for _, r := range runs(text) {
		for ; len(spans) > 0 && spans[0].End <= r.start; spans = spans[1:] {
			merged = append(merged, spans[0])
		}
		inside, covered := 0, 0
		for ; inside < len(spans) && spans[inside].Start < r.end; inside++ {
			covered += spans[inside].End - spans[inside].Start
		}
		if inside > 0 && (2*covered >= r.end-r.start || spans[0].Start < r.start || spans[inside-1].End > r.end) {
			continue // the run is a value itself
		}
		label := key
		if strings.Trim(text[:r.start], space) != "" || strings.Trim(text[r.end:], space) != "" {
			label = "" // the key describes the whole text
		}
		span, changed := m.maskRun(text, r, label)
		if !changed {
			span.Replacement = text[r.start:r.end] // a span keeps later passes out of it
		}
		if changed || r.sort == knownBytes || len(r.content) > longestSignature {
			merged, spans = append(merged, span), spans[inside:] // the digits spelled those inside by chance
		}
	}
	if merged == nil {
		return spans
	}
	return append(merged, spans...)
}

// maskRun returns what is to stand in the place of a run, if anything is.
func (m *masker) maskRun(text string, r base64Run, key string) (detect.Span, bool) {
	span := detect.Span{Start: r.start, End: r.end}
	masked := m.maskContent(r, key)
	if m.audience != forScript && isUnscanned(text[:r.start], r, key, masked != r.content) {
		if span.Replacement = m.withhold(r.content, ""); span.Replacement != "" {
			return span, true
		}
	}
	if masked == r.content {
		return span, false
	}
	span.Replacement = r.form.encode(masked)
	// Restoring takes the form from the masked run. If that would not give the same spelling, as when the masked text
	// happens to need no padding, the run becomes one token. For a script it matters more that the run can be decoded.
	if m.audience == forModel && !strings.Contains(r.content, mark) {
		again, _ := decodeRun(span.Replacement, 0, len(span.Replacement))
		if kind, found := m.gravest(masked); found && again.form.encode(r.content) != text[r.start:r.end] {
			span.Kind, span.Replacement = kind, ""
		}
	}
	return span, true
}

// maskContent masks what a run holds, if that is text.
func (m *masker) maskContent(r base64Run, key string) string {
	if !r.sort.isText() {
		return r.content
	}
	if r.sort == plainText && detect.IsDocument(r.content) {
		if masked, err := m.json([]byte(r.content), key); err == nil {
			return string(masked)
		}
	}
	spans := m.find(r.content, key)
	if len(spans) == 0 {
		return r.content
	}
	return string(m.appendMasked(nil, r.content, r.content, spans))
}

// gravest returns the category of a secret's token in masked, or else that of its last token.
func (m *masker) gravest(masked string) (kind detect.Kind, found bool) {
	for _, r := range runs(masked) {
		if k, ok := m.gravest(r.content); ok && (!found || !m.rules.categories[kind].Secret) {
			kind, found = k, true
		}
	}
	for t, ok := nextToken(masked, 0); ok; t, ok = nextToken(masked, t.end) {
		if k, known := m.rules.kindOf(t.category); known && (!found || !m.rules.categories[kind].Secret) {
			kind, found = k, true
		}
	}
	return kind, found
}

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
		if (end-start >= shortestRun || end-start == len(text)) && !strings.HasPrefix(text[start:], mark[1:]) {
			found = appendRuns(found, text, start, end, last, "\n/_-+")
		}
		done = max(done, end)
		at = max(at, end-8)
	}
	return found
}

// appendRuns appends text[start:end], whose last line follows last. If that holds nothing, it tries the parts between
// separators, as base64 may be an item of a list, a segment of a path, or have a prefix.
func appendRuns(found []base64Run, text string, start, end, last int, separators string) []base64Run {
	if classesOf(text[start:end])&(small|capital) != small|capital {
		return found // it is a word, a path or a hexadecimal number
	}
	r, ok := decodeRun(text, start, end)
	if last < end && (!ok || r.sort != plainText) { // the last line may be a word that follows the run
		if shorter, valid := decodeRun(text, start, last); valid && (!ok || shorter.sort == plainText) {
			r, ok = shorter, true
		}
	}
	inURL := r.sort == otherText && strings.HasSuffix(text[:start], ".") // so it begins with "com/" or the like
	if ok && r.sort != fewBytes && r.sort != partlyText && !inURL {
		return append(found, r)
	}
	before, spelled := len(found), text[start:end]
	for separators != "" && strings.IndexByte(spelled, separators[0]) < 0 {
		separators = separators[1:]
	}
	if separators != "" {
		for part := range strings.SplitSeq(spelled, separators[:1]) {
			from, to := start, start+len(part)
			if separators[0] == '\n' {
				from, to = start+strings.LastIndexAny(part, " \t")+1, start+len(strings.TrimSuffix(part, "\r"))
			}
			if to-from >= shortestRun {
				found = appendRuns(found, text, from, to, to, separators[1:])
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
		case c == '%' && !strings.Contains("2B 2b 2F 2f", text[at:min(at+2, len(text))]):
			return min(at+2, len(text))
		case c != '\\' && c != '%':
			return at
		}
	}
	return at
}

// wrappedEnd returns the end of the lines of base64 from start on, and the end of the last but one if the last is short.
func wrappedEnd(text string, start int) (end, last int) {
	end = lineEnd(text, start)
	for width := end - start; width >= shortestRun && text[end-1] != '='; {
		if end == len(text) || !slices.Contains([]byte("\r\n\\"), text[end]) {
			break
		}
		from := end + len(lineGap.FindString(text[end:min(len(text), end+64)]))
		to := lineEnd(text, from)
		if from == end || to == from || to-from > width || strings.HasPrefix(text[from:], "-----") {
			break
		}
		if to-from < width {
			if strings.HasPrefix(text[to:], ":") || end-start == width && width > widestLine {
				break // it is a word that follows the run
			}
			return to, end
		}
		end = to
	}
	return end, end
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

func classesOf(text string) (seen uint8) {
	for i := range len(text) {
		seen |= base64Classes[text[i]]
	}
	return seen
}

// decodeRun decodes text[start:end].
func decodeRun(text string, start, end int) (r base64Run, ok bool) {
	digits := text[start:end]
	seen := classesOf(digits)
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
	for spelled != "" {
		end := lineEnd(spelled, 0)
		joined.WriteString(unescaper.Replace(spelled[:end]))
		gap := lineGap.FindString(spelled[end:min(len(spelled), end+64)])
		if gap == "" {
			break
		}
		if f.gap == "" {
			f.width, f.gap = joined.Len(), gap
		}
		spelled = spelled[end+len(gap):]
	}
	return joined.String(), f
}
