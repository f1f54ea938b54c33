package pii

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii/internal/detect"
)

// A document is a JSON value that is being masked. It is read once, and only
// the literals that change are rewritten.
type document struct {
	*masker
	*mcpwire.Reader
	source  string
	outline detect.Outline
	edits   []edit
	// plain are the places of the other literals, in which a value may recur that comes later in the document.
	plain [][2]int32
	// cleanKeys are recent keys that hold no value, as the rows of a list repeat them.
	cleanKeys [64]string
}

// An edit is a key, string or number that holds values.
type edit struct {
	start   int         // of the number, or of the inside of the string
	literal detect.Text // with JSON's escapes taken off
	peeled  detect.Text // what the literal spells
	spans   []detect.Span
}

// worthKeeping is the length from which a literal is kept decoded until the known values have been sought in it.
const worthKeeping = 1 << 10

// json masks doc, which is the value of key if there is one.
func (m *masker) json(doc []byte, key string) ([]byte, error) {
	d := document{masker: m, source: inPlace(doc)}
	rest, err := mcpwire.Walk(doc, func(r *mcpwire.Reader) {
		m.scanner.Categories = m.rules.categories
		d.Reader, d.outline = r, m.scanner.Outline(d.source, key)
		d.value(tail(key))
	})
	if err != nil || len(bytes.Trim(rest, space)) > 0 { // err is dropped because it quotes the unmasked input
		return nil, fmt.Errorf("%w (after byte %d)", errNotJSON, len(doc)-len(rest))
	}
	if d.recallAll(); len(d.edits) == 0 {
		return doc, nil
	}
	slices.SortFunc(d.edits, func(a, b edit) int { return a.start - b.start })
	size := len(doc)
	for _, e := range d.edits {
		size += len(e.spans) * tokenOverhead
	}
	out, done := make([]byte, 0, size), 0
	for _, e := range d.edits {
		out = append(out, doc[done:e.start]...)
		if isNumber := e.start == 0 || doc[e.start-1] != '"'; isNumber {
			out = m.appendValue(out, e.spans[0].Kind, e.literal.Plain, `"`)
		} else {
			for i, s := range e.spans {
				if s.Replacement != "" {
					e.spans[i].Replacement = escapeJSON(s.Replacement)
				}
			}
			out = m.appendMasked(out, e.literal, e.spans)
		}
		done = e.start + len(e.literal.Written)
	}
	return append(out, doc[done:]...), nil
}

var errNotJSON = errors.New("the value is not valid JSON, or is nested more than 10,000 deep")

// literal reads a key or a scalar, and returns the bounds of its text. true, false and null have none.
func (d *document) literal() (start, end int) {
	kind, size := d.Peek(), len(d.Value())
	switch end = d.Offset(); {
	case kind == '"' && size > 0:
		return end - size + 1, end - 1
	case kind == '0':
		return end - size, end
	}
	return end, end
}

// mask reads a literal that key describes, and notes an edit if it holds values.
func (d *document) mask(start, end int, key string) (text string, changed bool) {
	e := edit{start: start, literal: detect.Verbatim(d.source[start:end]).Without(detect.JSONEscapes)}
	if text = e.literal.Plain; text == "" {
		return "", false
	}
	e.peeled = detect.Peel(text)
	e.spans = d.detect(e.peeled, key, d.outline.Next(start, end))
	if len(e.spans) > 0 || len(text) >= worthKeeping {
		d.edits = append(d.edits, e)
	} else {
		d.notePlain(start, end)
	}
	return text, len(e.spans) > 0
}

func (d *document) notePlain(start, end int) {
	if end-start > 1 && (d.audience != forScript || d.remembers) {
		d.plain = append(d.plain, [2]int32{int32(start), int32(end)})
	}
}

// recallAll adds the known values in all literals, and leaves only the edits that change something.
func (d *document) recallAll() {
	for i := range d.edits {
		d.edits[i].spans = d.recall(d.edits[i].peeled, d.edits[i].spans)
	}
	for i := 0; i < len(d.plain) && !d.known.Empty(); i++ {
		start, end := d.plain[i][0], d.plain[i][1]
		literal := detect.Verbatim(d.source[start:end]).Without(detect.JSONEscapes)
		spans := d.recall(detect.Peel(literal.Plain), nil)
		// A key such as "page" is no trace of a Mr Page.
		if len(spans) > 0 && (!strings.HasPrefix(d.source[end:], `":`) || !detect.IsPlainWord(literal.Plain)) {
			d.edits = append(d.edits, edit{start: int(start), literal: literal, spans: spans})
		}
	}
	d.edits = slices.DeleteFunc(d.edits, func(e edit) bool { return len(e.spans) == 0 })
}
