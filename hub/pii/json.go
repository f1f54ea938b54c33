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
	// clean are recent literals that hold no value, as the rows of a list repeat their keys and many of their values.
	clean []described
}

// A described literal is all that its scan depends on.
type described struct {
	text, key string
	place     detect.Place
}

// An edit is a key, string or number that holds values.
type edit struct {
	start, end int // of the number, or of the inside of the string
	spans      []detect.Span
	long       *[2]detect.Text // what [document.decode] has returned, if it is worth keeping
}

// worthKeeping is the length from which a literal is decoded only once.
const worthKeeping = 1 << 10

// json masks doc, which is the value of key if there is one.
func (m *masker) json(doc []byte, key string) ([]byte, error) {
	d := document{masker: m, source: inPlace(doc), clean: make([]described, 1+min(len(doc)/256, 256))}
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
		literal, _ := d.decode(&e)
		if isNumber := e.start == 0 || doc[e.start-1] != '"'; isNumber {
			out = m.appendValue(out, e.spans[0].Kind, literal.Plain, `"`)
		} else {
			for i, s := range e.spans {
				if s.Replacement != "" {
					e.spans[i].Replacement = escapeJSON(s.Replacement)
				}
			}
			out = m.appendMasked(out, literal, e.spans)
		}
		done = e.end
	}
	return append(out, doc[done:]...), nil
}

var errNotJSON = errors.New("the value is not valid JSON, or is nested more than 10,000 deep")

// value masks the next value, which key describes.
func (d *document) value(key string) {
	switch d.Peek() {
	case '{':
		d.object(key)
	case '[':
		d.Items(func() { d.value(key) })
	default:
		start, end := d.literal()
		d.mask(start, end, key)
	}
}

func (d *document) object(parent string) {
	subject := parent // what a member such as "value" is the value of
	d.Pairs(func() {
		key := d.key()
		label := key
		switch key {
		case "value", "Value", "values", "old_value", "new_value", "number", "home", "work", "primary":
			label = subject // as in {"name": "PESEL", "value": …} and {"phone": {"home": …}}
		}
		if d.Peek() != '"' {
			d.value(label)
			return
		}
		start, end := d.literal()
		member, changed := d.mask(start, end, label)
		switch key {
		case "name", "key", "label", "field", "Name", "Key":
			if !changed && len(member) <= detect.LongestKey && !strings.Contains(member, mark) {
				subject = member
			}
		}
	})
}

// key masks the next key, and returns what it says about its member.
func (d *document) key() string {
	start, end := d.literal()
	name, changed := d.mask(start, end, "")
	if changed || strings.Contains(name, mark) {
		return "" // the category in a token says nothing about the member
	}
	return tail(name)
}

func tail(key string) string { return key[max(0, len(key)-detect.LongestKey):] }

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

// decode returns a literal without JSON's escapes, and what it then spells with its own layers taken off.
func (d *document) decode(e *edit) (literal, peeled detect.Text) {
	if e.long != nil {
		return e.long[0], e.long[1]
	}
	literal = detect.Verbatim(d.source[e.start:e.end]).Without(detect.JSONEscapes)
	if peeled = detect.Peel(literal.Plain); len(literal.Plain) >= worthKeeping {
		e.long = &[...]detect.Text{literal, peeled}
	}
	return literal, peeled
}

// mask reads a literal that key describes, and notes an edit if it holds values.
func (d *document) mask(start, end int, key string) (text string, changed bool) {
	if start == end {
		return "", false
	}
	literal := described{d.source[start:end], key, d.outline.Next(start, end)}
	clean := &d.clean[((end-start)*31+int(d.source[start])*7+int(d.source[end-1])+len(key)*131)%len(d.clean)]
	if *clean == literal {
		d.notePlain(start, end)
		return literal.text, false
	}
	e, before := edit{start: start, end: end}, d.proposals
	_, peeled := d.decode(&e)
	if e.spans = d.detect(peeled, key, literal.place); len(e.spans) > 0 || e.long != nil {
		d.edits = append(d.edits, e)
	} else if d.notePlain(start, end); d.proposals == before && len(peeled.Written) == end-start {
		*clean = literal
	}
	return peeled.Written, len(e.spans) > 0
}

func (d *document) notePlain(start, end int) {
	if end-start > 1 && (d.audience != forScript || d.remembers) {
		d.plain = append(d.plain, [2]int32{int32(start), int32(end)})
	}
}

// recallAll adds the known values in all literals, and leaves only the edits that change something.
func (d *document) recallAll() {
	for i := range d.edits {
		_, peeled := d.decode(&d.edits[i])
		d.edits[i].spans = d.recall(peeled, d.edits[i].spans)
	}
	for i := 0; i < len(d.plain) && !d.known.Empty(); i++ {
		e := edit{start: int(d.plain[i][0]), end: int(d.plain[i][1])}
		_, peeled := d.decode(&e)
		e.spans = d.recall(peeled, nil)
		// A key such as "page" is no trace of a Mr Page.
		if len(e.spans) > 0 && (!strings.HasPrefix(d.source[e.end:], `":`) || !detect.IsPlainWord(peeled.Written)) {
			d.edits = append(d.edits, e)
		}
	}
	d.edits = slices.DeleteFunc(d.edits, func(e edit) bool { return len(e.spans) == 0 })
}
