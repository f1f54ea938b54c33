package pii

import (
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
		start, end := d.literal()
		d.mask(start, end, key)
	}
}

func (d *document) object(parent string) {
	subject := parent // what a member such as "value" is the value of
	d.Pairs(func() {
		key := d.key()
		label := key
		if isGenericKey(key) {
			label = subject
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

// isGenericKey reports whether a key takes its meaning from its object, as in
// {"name": "PESEL", "value": …} and {"phone": {"home": …}}.
func isGenericKey(key string) bool {
	switch key {
	case "value", "Value", "values", "old_value", "new_value", "number", "home", "work", "primary":
		return true
	}
	return false
}
