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
