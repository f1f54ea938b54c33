package format

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"

	"github.com/go-json-experiment/json/jsontext"
)

// A Node is a JSON value in a body. Bodies are edited through their nodes
// rather than decoded, so that fields which the proxy does not know, the order
// of keys and the spelling of numbers all survive. A nil Node is an absent value.
type Node struct {
	Key      string // of a member
	Opened   bool   // see [Parse]
	Children []*Node

	body []byte
	// body[start:end] is the value with its key, and body[value:end] without.
	start, value, end int
	// edited replaces body[from:end].
	edited []byte
	from   int
}

// maxDepth reaches the blocks in a tool's result in a message.
const maxDepth = 7

// MaxNodes is ten for each of the 100,000 messages that Anthropic's API accepts.
const MaxNodes = 1_000_000

var (
	// The decoder's own errors quote the body, so they are not passed on.
	errSyntax       = errors.New("it is not one valid JSON object")
	errTooManyNodes = errors.New("its messages, blocks and tools have more than a million members")
)

// A parser reads the nodes of one body.
type parser struct {
	jsontext.Decoder
	structure []string
	nodes     int
}

// Parse reads a JSON object in one pass. It opens the members whose keys are in structure, and the objects in their
// arrays. Every other value is one node without children.
func Parse(body []byte, structure ...string) (*Node, error) {
	decoder := &parser{structure: structure}
	decoder.Reset(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	root := &Node{body: body}
	if decoder.PeekKind() != '{' {
		return nil, errSyntax
	}
	if err := root.read(decoder, true); errors.Is(err, errTooManyNodes) {
		return nil, err
	} else if err != nil {
		return nil, errSyntax
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errSyntax
	}
	return root, nil
}

func (n *Node) read(decoder *parser, open bool) error {
	if decoder.nodes++; decoder.nodes > MaxNodes {
		return errTooManyNodes
	}
	offset := func() int { return int(decoder.InputOffset()) }
	kind := decoder.PeekKind()
	if n.Opened = open && (kind == '{' || kind == '[') && decoder.StackDepth() < maxDepth; !n.Opened {
		value, err := decoder.ReadValue()
		n.value, n.end = offset()-len(value), offset()
		return err
	}
	_, err := decoder.ReadToken()
	n.value = offset() - 1
	for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		child := &Node{body: n.body}
		n.Children = append(n.Children, child)
		if kind == '[' {
			err = child.read(decoder, decoder.PeekKind() == '{')
			child.start = child.value
			continue
		}
		var key jsontext.Value
		if key, err = decoder.ReadValue(); err == nil {
			child.Key, child.start = mcpwire.Text(key), offset()-len(key)
			err = child.read(decoder, slices.Contains(decoder.structure, child.Key))
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	n.end = offset()
	return err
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

// Mask masks all of the node. A key that is spelled like an API's own stays, even if it is a keyword of the project.
func (n *Node) Mask(c *pii.Conversation) error {
	value, err := c.MaskMember(n.Key, n.Raw())
	if err != nil {
		return err
	}
	n.Set(value)
	if strings.Trim(n.Key, "abcdefghijklmnopqrstuvwxyz_") == "" {
		return nil
	}
	key, err := c.MaskJSON(mcpwire.AppendQuoted(nil, n.Key))
	if err == nil && mcpwire.Text(key) != n.Key {
		n.from, n.edited = n.start, slices.Concat(key, []byte(":"), value)
	}
	return err
}
