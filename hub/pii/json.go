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
	cells   []detect.Span // the values under a row of headings
	edits   []edit
	// plain are the places of the other literals, in which a value may recur that comes later in the document.
	plain [][2]int32
}

// An edit is a key, string or number that holds values.
type edit struct {
	start, end int    // of the number, or of the inside of the string
	text       string // with its escapes decoded
	spans      []detect.Span
	number     bool
}

// json masks doc, which is the value of key if there is one.
func (m *masker) json(doc []byte, key string) ([]byte, error) {
	d := document{masker: m, source: inPlace(doc)}
	rest, err := mcpwire.Walk(doc, func(r *mcpwire.Reader) {
		d.Reader, d.outline = r, m.reader().Outline(d.source, key)
		m.scanner.Categories = m.rules.categories
		d.cells = m.scanner.Arrays(d.source)
		d.value(tail(key))
	})
	if err != nil || len(bytes.Trim(rest, space)) > 0 { // err is dropped because it quotes the unmasked input
		return nil, fmt.Errorf("%w (after byte %d)", errNotJSON, len(doc)-len(rest))
	}
	if d.recallAll(); len(d.edits) == 0 {
		return doc, nil
	}
	slices.SortFunc(d.edits, func(a, b edit) int { return a.start - b.start })
	out := make([]byte, 0, len(doc)+len(d.edits)*tokenOverhead)
	done := 0
	for _, e := range d.edits {
		out = append(out, doc[done:e.start]...)
		if e.number {
			out = m.appendValue(out, e.spans[0].Kind, e.text, `"`)
		} else {
			for i, s := range e.spans {
				if s.Replacement != "" {
					e.spans[i].Replacement = escapeJSON(s.Replacement)
				}
			}
			out = m.appendMasked(out, d.source[e.start:e.end], e.text, e.spans)
		}
		done = e.end
	}
	return append(out, doc[done:]...), nil
}

var errNotJSON = errors.New("the value is not valid JSON, or is nested more than 10,000 deep")

// literal reads a key or a scalar. true, false and null have no text.
func (d *document) literal() edit {
	kind, size := d.Peek(), len(d.Value())
	start, end := d.Offset()-size, d.Offset()
	switch {
	case kind == '"' && size > 0:
		return edit{start: start + 1, end: end - 1, text: detect.JSONEscapes.Decode(d.source[start+1 : end-1])}
	case kind == '0':
		return edit{start: start, end: end, text: d.source[start:end], number: true}
	}
	return edit{}
}

// mask notes an edit if the literal holds values, and reports whether it does.
func (d *document) mask(literal edit, key string) bool {
	placed := d.records.ReadLiteral(literal.text, d.outline, literal.start)
	if cells := within(d.cells, literal.start, literal.end); len(cells) > 0 && literal.text != "" {
		placed = []detect.Span{{End: len(literal.text), Kind: cells[0].Kind}}
	}
	literal.spans = d.detect(literal.text, key, placed)
	if len(literal.spans) > 0 || len(literal.text) != literal.end-literal.start {
		d.edits = append(d.edits, literal) // its decoded text is worth keeping too
	} else if len(literal.text) > 1 && (d.audience != forScript || d.remembers) {
		d.plain = append(d.plain, [2]int32{int32(literal.start), int32(literal.end)})
	}
	return len(literal.spans) > 0
}

// recallAll adds the known values in all literals, and leaves only the edits that change something.
func (d *document) recallAll() {
	for i := range d.edits {
		d.edits[i].spans = d.recall(d.edits[i].text, d.edits[i].spans)
	}
	for i := 0; i < len(d.plain) && !d.known.Empty(); i++ {
		e := edit{start: int(d.plain[i][0]), end: int(d.plain[i][1])}
		e.text, e.number = d.source[e.start:e.end], e.start == 0 || d.source[e.start-1] != '"'
		e.spans = d.recall(e.text, nil)
		// A key such as "page" is no trace of a Mr Page.
		if len(e.spans) > 0 && (!strings.HasPrefix(d.source[e.end:], `":`) || !detect.IsPlainWord(e.text)) {
			d.edits = append(d.edits, e)
		}
	}
	d.edits = slices.DeleteFunc(d.edits, func(e edit) bool { return len(e.spans) == 0 })
}
