package pii

import (
	"slices"
	"strings"

	"speedwave/hub/pii/internal/detect"
)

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
	subject := parent // what a member such as "value" is the value of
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
		changed := d.mask(member, label)
		switch key {
		case "name", "key", "label", "field", "Name", "Key":
			if !changed && len(member.text) <= detect.LongestKey && !strings.Contains(member.text, mark) {
				subject = member.text
			}
		}
	})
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

// within returns those of the disjoint spans that lie between from and to.
func within(spans []detect.Span, from, to int) []detect.Span {
	first, _ := slices.BinarySearchFunc(spans, from, func(s detect.Span, at int) int { return s.Start - at })
	end, _ := slices.BinarySearchFunc(spans, to+1, func(s detect.Span, at int) int { return s.End - at })
	return spans[first:max(first, end)]
}

func (m *masker) reader() *detect.RecordReader {
	m.records.Categories = m.rules.categories
	return &m.records
}
