package pii

import (
	"encoding/base64"
	"net/url"
	"strings"

	"speedwave/hub/pii/internal/detect"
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
	var full []string
	for ; f.width > 0 && len(digits) > f.width; digits = digits[f.width:] {
		full = append(full, digits[:f.width])
	}
	return strings.Join(append(full, digits), f.gap)
}

// rewriteBase64 applies rewrite to the text inside each run of base64, and encodes the result in the run's own form.
func rewriteBase64(text string, rewrite func(inner string) string) string {
	var out strings.Builder
	done := 0
	for _, r := range runs(text) {
		if !r.sort.isText() {
			continue
		}
		if inner := rewrite(r.content); inner != r.content {
			out.WriteString(text[done:r.start] + r.form.encode(inner))
			done = r.end
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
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
			span.Replacement = text[r.start:r.end] // the run replaces itself, which keeps later passes out of it
		}
		if changed || r.sort == knownBytes || len(r.content) > longestSignature {
			merged, spans = append(merged, span), spans[inside:] // values within base64's own digits are chance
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
	if m.audience == forScript && !m.script.inSource {
		m.script.noteQuoted(r.content)
	}
	if r.sort == plainText && detect.IsDocument(r.content) {
		if masked, err := m.json([]byte(r.content), key); err == nil {
			return string(masked)
		}
	}
	return m.text(r.content, key)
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
