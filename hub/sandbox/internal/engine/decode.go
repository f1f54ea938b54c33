package engine

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unsafe"

	"github.com/dop251/goja"
	"github.com/go-json-experiment/json/jsontext"

	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/sandbox/internal/wire"
)

// decoder builds JavaScript values straight from JSON. The engine's own parser is several times slower, rounds long
// integers and has no limit on nesting.
//
// It takes valid JSON only. The hub has checked each result while masking it, and a second check would add a tenth to
// the time of decoding.
type decoder struct {
	world *world
	text  string
	at    int
	items []any // the elements of all arrays that are open
}

// decode returns the value of valid JSON. For one that is nested too deeply, it throws.
func (w *world) decode(text string) goja.Value {
	d := decoder{world: w, text: text}
	return d.value(0)
}

// inPlace returns bytes as text without a copy, so they must never change afterwards.
func inPlace(body []byte) string { return unsafe.String(unsafe.SliceData(body), len(body)) }

func (w *world) tooDeep() *goja.Object {
	return w.newErrorOf("RangeError", fault.New(fault.LimitExceeded, "The JSON is nested more than %d levels deep.", wire.MaxNesting))
}

// requireJSON throws unless text is JSON.
func (w *world) requireJSON(text string) {
	if mcpwire.IsJSON([]byte(text)) {
		return
	}
	dec := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err := dec.SkipValue()
	if dec.StackDepth() > wire.MaxNesting {
		panic(w.tooDeep())
	}
	at := dec.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at = syntax.ByteOffset
	}
	const longestShown = 40
	subject := "The text"
	if len(text) <= longestShown {
		subject = `"` + text + `"`
	}
	panic(w.standardError("SyntaxError", fmt.Sprintf("%s is not valid JSON, from position %d", subject, at)))
}

// next skips white space, commas and colons, and returns the byte that starts the next token.
func (d *decoder) next() byte {
	for ; ; d.at++ {
		if c := d.text[d.at]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
}

func (d *decoder) value(depth int) goja.Value {
	switch c := d.next(); c {
	case '{', '[':
		if depth >= wire.MaxNesting {
			panic(d.world.tooDeep())
		}
		if d.at++; c == '{' {
			return d.object(depth + 1)
		}
		return d.array(depth + 1)
	case '"':
		return d.world.vm.ToValue(d.string())
	}
	start := d.at
	for d.at < len(d.text) && !endsLiteral(d.text[d.at]) {
		d.at++
	}
	return d.literal(d.text[start:d.at])
}

func endsLiteral(c byte) bool { return c <= ' ' || c == ',' || c == ']' || c == '}' }

func (d *decoder) object(depth int) goja.Value {
	// Until it has a prototype, "__proto__" is a key like any other, and no setter of the script can run.
	object := d.world.vm.CreateObject(nil)
	for d.next() != '}' {
		key := d.string()
		check(object.Set(key, d.value(depth)))
	}
	d.at++
	check(object.SetPrototype(d.world.objectProto))
	return object
}

func (d *decoder) array(depth int) goja.Value {
	start := len(d.items)
	for d.next() != ']' {
		item := d.value(depth)
		d.items = append(d.items, item)
	}
	d.at++
	array := d.world.vm.NewArray(d.items[start:]...)
	d.items = d.items[:start]
	return array
}

func (d *decoder) string() string {
	text, start, escaped := d.text, d.at, false
	end := start + 1
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			escaped = true
			end++
		}
	}
	d.at = end + 1
	if !escaped {
		return text[start+1 : end]
	}
	return inPlace(mcpwire.AppendText(nil, []byte(text[start:d.at])))
}

func (d *decoder) literal(text string) goja.Value {
	const maxSafe = 1<<53 - 1
	vm := d.world.vm
	switch {
	case text == "null":
		return goja.Null()
	case text == "true" || text == "false":
		return vm.ToValue(text == "true")
	case text == "-0" || strings.ContainsAny(text, ".eE"):
		f, _ := strconv.ParseFloat(text, 64) // out of range is Infinity, as in JavaScript
		return vm.ToValue(f)
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && -maxSafe <= n && n <= maxSafe {
		return vm.ToValue(n)
	}
	n, _ := new(big.Int).SetString(text, 10)
	return vm.ToValue(n)
}
