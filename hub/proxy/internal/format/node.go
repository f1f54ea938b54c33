package format

import (
	"bytes"
	"errors"
	"fmt"

	"speedwave/hub/mcpwire"
)

// A Node is a JSON value in a body. Bodies are edited through their nodes
// rather than decoded, so that fields which the proxy does not know, the order
// of keys and the spelling of numbers all survive. A nil Node is an absent value.
type Node struct {
	Key      string // of a member
	Opened   bool   // see [Parse]
	Children []*Node

	body []byte
	// body[start:end] is a member with its key, and body[value:end] any value by itself.
	start, value, end int
	// edited replaces body[from:end].
	edited []byte
	from   int
	masked bool // see SetMasked
}

// maxDepth reaches the deepest of any API's own objects.
const maxDepth = 16

// MaxNodes is ten for each of the 100,000 messages that Anthropic's API accepts.
const MaxNodes = 1_000_000

var (
	// The decoder's own errors quote the body, so they are not passed on.
	errSyntax       = errors.New("it is not one valid JSON object")
	errTooManyNodes = errors.New("its messages, blocks and tools have more than a million members")
)

// A parser reads the nodes of one body.
type parser struct {
	*mcpwire.Reader
	opens func(key string) bool
	nodes int
}

// Parse reads a JSON object in one pass. It opens the members that opens accepts, and the objects in their
// arrays. Every other value is one node without children.
func Parse(body []byte, opens func(key string) bool) (*Node, error) {
	root, p := &Node{body: body}, parser{opens: opens, nodes: 1}
	rest, err := mcpwire.Walk(body, func(r *mcpwire.Reader) {
		p.Reader = r
		p.read(root, 0, true)
	})
	switch {
	case err != nil || root.Raw()[0] != '{' || len(bytes.Trim(rest, " \t\r\n")) > 0:
		return nil, errSyntax
	case p.nodes > MaxNodes:
		return nil, errTooManyNodes
	}
	return root, nil
}

// Object reads a JSON object without opening any member. It returns nil for anything else.
func Object(text []byte) *Node {
	object, _ := Parse(text, func(string) bool { return false })
	return object
}

// With returns a JSON object with a member replaced or added. What is no object counts as an empty one.
func With(object []byte, key string, value []byte) []byte {
	n, rest := Object(object), []byte("}")
	if member := n.Get(key); member != nil {
		member.Set(value)
		return n.Bytes()
	} else if n != nil && len(n.Children) > 0 {
		rest = append([]byte(","), n.Raw()[1:]...)
	}
	return fmt.Appendf(nil, "{%q:%s%s", key, value, rest)
}

func (p *parser) read(n *Node, depth int, open bool) {
	var value []byte
	kind := p.Peek()
	switch n.Opened = open && (kind == '{' || kind == '[') && depth < maxDepth; {
	case !n.Opened:
		value = p.Value()
	case kind == '[':
		value = p.Items(func() { p.read(p.newChild(n), depth+1, p.Peek() == '{') })
	default:
		value = p.Pairs(func() {
			key, member := p.Value(), p.newChild(n)
			member.Key, member.start = mcpwire.Text(key), p.Offset()-len(key)
			p.read(member, depth+1, p.opens(member.Key))
		})
	}
	n.value, n.end = p.Offset()-len(value), p.Offset()
}

// newChild keeps no node beyond the limit, so that a body that will be refused cannot fill the memory first.
func (p *parser) newChild(parent *Node) *Node {
	child := &Node{body: parent.body}
	if p.nodes++; p.nodes <= MaxNodes {
		parent.Children = append(parent.Children, child)
	}
	return child
}

// Raw returns the value as it came.
func (n *Node) Raw() []byte {
	if n == nil {
		return nil
	}
	return n.body[n.value:n.end]
}

// Get returns the member with this key.
func (n *Node) Get(key string) *Node {
	if n != nil {
		for _, child := range n.Children {
			if child.Key == key {
				return child
			}
		}
	}
	return nil
}

// Text returns the string under key, or "" if there is none.
func (n *Node) Text(key string) string { return mcpwire.Text(n.Get(key).Raw()) }

// Set replaces the value, and the edits below it.
func (n *Node) Set(value []byte) {
	if !bytes.Equal(value, n.Raw()) {
		n.from, n.edited = n.value, value
	}
}

// SetMasked is Set for a value that [Masker.Walk] is to leave as it is.
func (n *Node) SetMasked(value []byte) {
	n.Set(value)
	n.masked = true
}

// EditText passes the text of a string through edit. Any other value stays.
func (n *Node) EditText(edit func(string) string) {
	text := mcpwire.Text(n.Raw())
	if edited := edit(text); edited != text && mcpwire.IsString(n.Raw()) {
		n.Set(mcpwire.AppendQuoted(nil, edited))
	}
}

// List returns the items or members of a value that was opened.
func (n *Node) List() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// Bytes returns the body with the edits of n and all below it.
func (n *Node) Bytes() []byte {
	var pieces [][]byte
	done := 0
	var collect func(*Node)
	collect = func(n *Node) {
		if n.edited != nil {
			pieces, done = append(pieces, n.body[done:n.from], n.edited), n.end
			return
		}
		for _, child := range n.Children {
			collect(child)
		}
	}
	if collect(n); pieces == nil {
		return n.body
	}
	return bytes.Join(append(pieces, n.body[done:]), nil)
}
