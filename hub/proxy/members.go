package proxy

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// A container is a JSON object or array, opened one level deep. Bodies are
// edited through it rather than decoded, so that fields which the proxy does
// not know, the order of keys and the spelling of numbers all survive.
type container struct {
	raw     []byte
	members []member
}

// A member is a key with its value, or an element of an array.
type member struct {
	key string
	// raw[start:end] is the whole member, and raw[value:end] its value.
	start, value, end int
	edited            []byte // replaces raw[start:end]
}

// The decoder's own errors quote the body, so they are not passed on.
var errSyntax = errors.New("it is not one valid JSON object")

// open reads the object or array in raw; kind is its opening bracket.
func open(raw []byte, kind jsontext.Kind) (container, error) {
	c := container{raw: raw}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	read := func() (start, end int, err error) {
		value, err := decoder.ReadValue()
		end = int(decoder.InputOffset())
		return end - len(value), end, err
	}
	if first, err := decoder.ReadToken(); err != nil || first.Kind() != kind {
		return container{}, errSyntax
	}
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		start, end, err := read()
		m := member{start: start, value: start, end: end}
		if err == nil && kind == '{' {
			m.key = unquote(raw[start:end])
			m.value, m.end, err = read()
		}
		if err != nil {
			return container{}, errSyntax
		}
		c.members = append(c.members, m)
	}
	if _, err := decoder.ReadToken(); err != nil {
		return container{}, errSyntax
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return container{}, errSyntax
	}
	return c, nil
}

func (c container) valueOf(m *member) []byte { return c.raw[m.value:m.end] }

// find returns the member with this key, or nil.
func (c container) find(key string) *member {
	for i := range c.members {
		if c.members[i].key == key {
			return &c.members[i]
		}
	}
	return nil
}

// text returns the string under key, or "" if there is none.
func (c container) text(key string) string {
	if m := c.find(key); m != nil {
		return unquote(c.valueOf(m))
	}
	return ""
}

// child opens the value under key. It has no members if it is missing or of another kind.
func (c container) child(key string, kind jsontext.Kind) (container, *member) {
	m := c.find(key)
	if m == nil {
		return container{}, nil
	}
	inner, err := open(c.valueOf(m), kind)
	if err != nil {
		return container{}, nil
	}
	return inner, m
}

func (c container) setValue(m *member, value []byte) {
	if !bytes.Equal(value, c.valueOf(m)) {
		m.edited = append(c.raw[m.start:m.value:m.value], value...)
	}
}

// bytes returns the container with its edits.
func (c container) bytes() []byte {
	var pieces [][]byte
	done := 0
	for _, m := range c.members {
		if m.edited != nil {
			pieces, done = append(pieces, c.raw[done:m.start], m.edited), m.end
		}
	}
	if pieces == nil {
		return c.raw
	}
	return bytes.Join(append(pieces, c.raw[done:]), nil)
}

// unquote returns the text of a JSON string, and "" for any other value.
func unquote(value []byte) string {
	text, _ := jsontext.AppendUnquote(nil, value)
	return string(text)
}

func quote(text string) []byte {
	value, _ := jsontext.AppendQuote(nil, text) // bytes that are not UTF-8 are replaced
	return value
}
