package pii

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii/internal/detect"
)

// A document is a JSON value that is being masked. It is read once, and only
// the literals that change are rewritten.
type document struct {
	*masker
	*mcpwire.Reader
	source string
	edits  []edit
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
	// No part of source outlives the call, so it can be doc itself.
	d := document{masker: m, source: unsafe.String(unsafe.SliceData(doc), len(doc))}
	rest, err := mcpwire.Walk(doc, func(r *mcpwire.Reader) {
		d.Reader = r
		d.value(tail(key))
	})
	if err != nil || len(bytes.Trim(rest, space)) > 0 { // err is dropped because it quotes the unmasked input
		return nil, fmt.Errorf("%w (after byte %d)", errNotJSON, len(doc)-len(rest))
	}
	if len(d.edits) == 0 {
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
	if literal.spans = d.find(literal.text, key); len(literal.spans) == 0 {
		return false
	}
	d.edits = append(d.edits, literal)
	return true
}
