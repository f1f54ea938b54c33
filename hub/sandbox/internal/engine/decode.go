package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/dop251/goja"

	"speedwave/hub/fault"
	"speedwave/hub/sandbox/internal/wire"
)

var errTooDeep = errors.New("nested too deeply")

// decoder builds JavaScript values straight from JSON. The engine's own parser
// is several times slower, rounds long integers and has no limit on nesting.
type decoder struct {
	vm          *goja.Runtime
	objectProto *goja.Object
	text        string
	at          int
	items       []any // the elements of all arrays that are open
}

// decode reads body, which must never change afterwards: strings point into it.
func decode(vm *goja.Runtime, objectProto *goja.Object, body []byte) (goja.Value, error) {
	return decodeString(vm, objectProto, inPlace(body))
}

// inPlace returns bytes as text without a copy.
func inPlace(body []byte) string { return unsafe.String(unsafe.SliceData(body), len(body)) }

func decodeString(vm *goja.Runtime, objectProto *goja.Object, text string) (goja.Value, error) {
	d := decoder{vm: vm, objectProto: objectProto, text: text}
	value, err := d.value(0)
	if d.peek(); err == nil && d.at < len(text) {
		return nil, d.unexpected()
	}
	return value, err
}

func unreadable(tool string, err error) *fault.Error {
	if errors.Is(err, errTooDeep) {
		return fault.New(fault.LimitExceeded, "The result of %s is nested more than %d levels deep.", tool, wire.MaxNesting)
	}
	return fault.New(fault.ToolError, "The result of %s is not valid JSON: %v.", tool, err)
}

func (d *decoder) unexpected() error {
	if d.at >= len(d.text) {
		return errors.New("Unexpected end of JSON input") //nolint:staticcheck // worded as in other engines
	}
	r, _ := utf8.DecodeRuneInString(d.text[d.at:])
	return fmt.Errorf("Unexpected token %q at position %d", r, d.at) //nolint:staticcheck // worded as in other engines
}

// peek skips white space and returns the next byte, or 0 at the end.
func (d *decoder) peek() byte {
	for ; d.at < len(d.text); d.at++ {
		if c := d.text[d.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// skip passes c if it is the next token.
func (d *decoder) skip(c byte) bool {
	if d.peek() != c {
		return false
	}
	d.at++
	return true
}

func (d *decoder) value(depth int) (goja.Value, error) {
	switch c := d.peek(); c {
	case '{', '[':
		if depth >= wire.MaxNesting {
			return nil, errTooDeep
		}
		if d.at++; c == '{' {
			return d.object(depth + 1)
		}
		return d.array(depth + 1)
	case '"':
		s, err := d.string()
		return d.vm.ToValue(s), err
	case 't':
		return d.word("true", d.vm.ToValue(true))
	case 'f':
		return d.word("false", d.vm.ToValue(false))
	case 'n':
		return d.word("null", goja.Null())
	}
	return d.number()
}

func (d *decoder) word(word string, value goja.Value) (goja.Value, error) {
	if !strings.HasPrefix(d.text[d.at:], word) {
		return nil, d.unexpected()
	}
	d.at += len(word)
	return value, nil
}

func (d *decoder) object(depth int) (goja.Value, error) {
	// Until it has a prototype, "__proto__" is a key like any other, and no
	// setter of the script can run.
	object := d.vm.CreateObject(nil)
	for first := true; !d.skip('}'); first = false {
		if !first && !d.skip(',') || d.peek() != '"' {
			return nil, d.unexpected()
		}
		key, err := d.string()
		if err != nil {
			return nil, err
		}
		if !d.skip(':') {
			return nil, d.unexpected()
		}
		value, err := d.value(depth)
		if err != nil {
			return nil, err
		}
		if err := object.Set(key, value); err != nil {
			return nil, err
		}
	}
	return object, object.SetPrototype(d.objectProto)
}

func (d *decoder) array(depth int) (goja.Value, error) {
	start := len(d.items)
	for !d.skip(']') {
		if len(d.items) > start && !d.skip(',') {
			return nil, d.unexpected()
		}
		value, err := d.value(depth)
		if err != nil {
			return nil, err
		}
		d.items = append(d.items, value)
	}
	array := d.vm.NewArray(d.items[start:]...)
	d.items = d.items[:start]
	return array, nil
}

func (d *decoder) string() (string, error) {
	text, start, escaped := d.text, d.at, false
	for at := start + 1; at < len(text); at++ {
		c := text[at]
		if c > '"' && c != '\\' {
			continue
		}
		switch {
		case c == '\\':
			escaped = true
			at++
		case c < ' ':
			d.at = at
			return "", d.unexpected()
		case c == '"' && escaped:
			var s string
			if json.Unmarshal([]byte(text[start:at+1]), &s) != nil {
				return "", fmt.Errorf("Bad escape in the string at position %d", start) //nolint:staticcheck // worded as in other engines
			}
			d.at = at + 1
			return s, nil
		case c == '"':
			d.at = at + 1
			return text[start+1 : at], nil
		}
	}
	d.at = len(text)
	return "", d.unexpected()
}

func (d *decoder) number() (goja.Value, error) {
	start := d.at
	d.accept("-")
	if !d.accept("0") && !d.digits() {
		return nil, d.unexpected()
	}
	integerEnd := d.at
	if d.accept(".") && !d.digits() {
		return nil, d.unexpected()
	}
	if d.accept("eE") {
		if d.accept("+-"); !d.digits() {
			return nil, d.unexpected()
		}
	}
	literal := d.text[start:d.at]
	if d.at == integerEnd && literal != "-0" {
		const maxSafe = 1<<53 - 1
		if n, err := strconv.ParseInt(literal, 10, 64); err == nil && -maxSafe <= n && n <= maxSafe {
			return d.vm.ToValue(n), nil
		}
		n, _ := new(big.Int).SetString(literal, 10)
		return d.vm.ToValue(n), nil
	}
	f, _ := strconv.ParseFloat(literal, 64) // out of range is Infinity, as in JavaScript
	return d.vm.ToValue(f), nil
}

// accept passes one byte if it is among these.
func (d *decoder) accept(these string) bool {
	if d.at < len(d.text) && strings.IndexByte(these, d.text[d.at]) >= 0 {
		d.at++
		return true
	}
	return false
}

func (d *decoder) digits() bool {
	start := d.at
	for d.at < len(d.text) && '0' <= d.text[d.at] && d.text[d.at] <= '9' {
		d.at++
	}
	return d.at > start
}
