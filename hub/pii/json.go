package pii

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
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

// value masks the next value, which key describes.
func (d *document) value(key string) {
	switch d.Peek() {
	case '{':
		d.object(key)
	case '[':
		d.Items(func() { d.value(key) })
	default:
		d.mask(d.literal(), key)
	}
}

func (d *document) object(parent string) {
	var (
		subject                = parent // what a member such as "value" is the value of
		payloads               []edit   // base64 that is binary content if a sibling says so
		binary, resource, blob bool
	)
	d.Pairs(func() {
		name := d.literal()
		key := tail(name.text)
		if d.mask(name, "") || strings.Contains(name.text, mark) {
			key = "" // the category in a token says nothing about the member
		}
		label := key
		if isGenericKey(key) {
			label = subject
		}
		if d.Peek() != '"' {
			d.value(label)
			return
		}
		member := d.literal()
		if (key == "data" || key == "blob") && detect.IsBase64(member.text) {
			payloads, blob = append(payloads, member), blob || key == "blob"
			return
		}
		changed := d.mask(member, label)
		switch key {
		case "type":
			binary = binary || member.text == "image" || member.text == "audio" || member.text == "base64"
		case "uri":
			resource = true
		case "mimeType":
			binary = binary || !strings.HasPrefix(member.text, "text/")
		case "name", "key", "label", "field", "Name", "Key":
			if !changed && len(member.text) <= detect.LongestKey && !strings.Contains(member.text, mark) {
				subject = member.text
			}
		}
	})
	if !binary && (!resource || !blob) {
		for _, payload := range payloads {
			d.mask(payload, "")
		}
	}
}

func tail(key string) string { return key[max(0, len(key)-detect.LongestKey):] }

// isGenericKey reports whether a key takes its meaning from its object, as in
// {"name": "PESEL", "value": …} and {"phone": {"home": …}}.
func isGenericKey(key string) bool {
	switch key {
	case "value", "Value", "values", "old_value", "new_value", "number", "home", "work", "primary":
		return true
	}
	return false
}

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
