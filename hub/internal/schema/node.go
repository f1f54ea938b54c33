// Package schema reads the JSON Schemas that workers declare, and checks
// arguments against them.
//
// These schemas come from third parties, in every draft and often slightly
// wrong, while the arguments hold restored personal data. General validators
// refuse a whole schema over one bad keyword, quote values in their errors, and
// cannot be stopped on a schema that takes exponential time. Here a keyword
// that cannot be understood constrains nothing, since the worker has the last
// word; work is bounded; no value is quoted; and nothing is ever fetched.
package schema

import (
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"speedwave/hub/mcpwire"
)

// Kind is a JSON type, by its name in JSON Schema.
type Kind string

// The kinds of value. Absent is that of a nil Node.
const (
	Absent  Kind = ""
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Number  Kind = "number"
	String  Kind = "string"
	Array   Kind = "array"
	Object  Kind = "object"
)

// Node is a JSON value that keeps the order of members and the digits of
// numbers. All methods accept a nil Node, so look-ups can be chained.
type Node struct {
	kind  Kind
	text  string
	raw   []byte // the value as it was written
	names []string
	items []*Node
	// partial says that an array or object has further items, which were not read.
	partial bool
}

// maxNodes bounds the memory of a parsed value, in which two bytes of JSON can take a hundred.
const maxNodes = 300_000

// Parse returns nil if data does not start with JSON. The result refers to data, which must not change.
func Parse(data []byte) (root *Node) {
	p := parser{room: maxNodes}
	if _, err := mcpwire.Walk(data, func(r *mcpwire.Reader) { root = p.parse(r, 0) }); err != nil {
		return nil
	}
	return root
}

// kinds is indexed by [mcpwire.Reader.Peek].
var kinds = [256]Kind{'n': Null, 't': Boolean, 'f': Boolean, '0': Number, '"': String, '[': Array, '{': Object}

type parser struct{ room int }

// parse recurses no deeper than the reader's own limit on nesting.
func (p *parser) parse(r *mcpwire.Reader, depth int) *Node {
	n := &Node{kind: kinds[r.Peek()]}
	p.room--
	add := func() bool {
		// The members of the root get room of their own, so that a long list cannot hide the arguments after it.
		if n.partial = p.room <= 0 && (depth > 0 || p.room <= -maxNodes); n.partial {
			r.Value()
		} else {
			n.items = append(n.items, p.parse(r, depth+1))
		}
		return !n.partial
	}
	switch n.kind {
	case Object:
		n.raw = r.Members(func(name []byte) {
			if key := string(name); add() {
				n.names = append(n.names, key)
			}
		})
	case Array:
		n.raw = r.Items(func() { add() })
	case String:
		n.raw = r.Value()
		n.text = mcpwire.Text(n.raw)
	default:
		n.raw = r.Value()
		n.text = string(n.raw)
	}
	return n
}

// Kind returns the type of n.
func (n *Node) Kind() Kind {
	if n == nil {
		return Absent
	}
	return n.kind
}

// Text returns a string's text, or another scalar as it was written.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.text
}

// String returns a string's text, and "" for any other value.
func (n *Node) String() string {
	if n.Kind() != String {
		return ""
	}
	return n.text
}

// Is reports whether n is the boolean b.
func (n *Node) Is(b bool) bool { return n.Kind() == Boolean && (n.text == "true") == b }

// Get returns an object's member, or nil.
func (n *Node) Get(name string) *Node {
	if n != nil {
		if i := slices.Index(n.names, name); i >= 0 {
			return n.items[i]
		}
	}
	return nil
}

// Members yields an object's members in order.
func (n *Node) Members() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		for i := 0; n != nil && i < len(n.names); i++ {
			if !yield(n.names[i], n.items[i]) {
				return
			}
		}
	}
}

// Items returns an array's items.
func (n *Node) Items() []*Node {
	if n.Kind() != Array {
		return nil
	}
	return n.items
}

// JSON returns n as compact JSON, in which equal strings are spelled alike.
func (n *Node) JSON() string {
	if n == nil {
		return ""
	}
	compact, _ := jsontext.AppendFormat(nil, n.raw, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return string(compact)
}

// Types returns the types that a schema names, or nothing if one is unknown.
func (n *Node) Types() []string {
	declared := n.Get("type")
	list := declared.Items()
	if declared.Kind() == String {
		list = []*Node{declared}
	}
	var types []string
	for _, item := range list {
		switch name := item.String(); Kind(name) {
		case Null, Boolean, Number, "integer", String, Array, Object:
			types = append(types, name)
		default:
			return nil
		}
	}
	return types
}

// Requires reports whether a schema lists name as required.
func (n *Node) Requires(name string) bool {
	return slices.ContainsFunc(n.Get("required").Items(), func(item *Node) bool { return item.String() == name })
}

// Tuple returns the schemas of an array's first items, and that of the rest.
func (n *Node) Tuple() (first []*Node, rest *Node) {
	if items := n.Get("items"); items.Kind() == Array {
		return items.Items(), n.Get("additionalItems")
	}
	return n.Get("prefixItems").Items(), n.Get("items")
}

// Resolve follows a $ref that is a JSON pointer into n. Any other reference,
// and one that dangles, gives nil.
func (n *Node) Resolve(ref string) *Node {
	pointer, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil || pointer != "" && pointer[0] != '/' {
		return nil
	}
	for step := range jsontext.Pointer(pointer).Tokens() {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Items()) {
			n = n.items[i]
		} else {
			n = n.Get(step)
		}
	}
	return n
}
