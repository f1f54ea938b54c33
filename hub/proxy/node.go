package proxy

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// A node is a JSON value in a body. Bodies are edited through their nodes
// rather than decoded, so that fields which the proxy does not know, the order
// of keys and the spelling of numbers all survive. A nil node is an absent value.
type node struct {
	body []byte
	key  string
	// body[start:end] is the value with its key, and body[value:end] without.
	start, value, end int
	// Only the objects and arrays that give a body its structure are opened.
	opened   bool
	children []*node
	// edited replaces body[from:end].
	edited []byte
	from   int
}

// maxDepth reaches the blocks in a tool's result in a message.
const maxDepth = 7

func isStructure(key string) bool {
	switch key {
	case "tools", "tool_choice", "messages", "content", "citations", "content_block", "delta":
		return true
	}
	return false
}

// maxNodes is ten for each of the 100,000 messages that Anthropic's API accepts.
const maxNodes = 1_000_000

var (
	// The decoder's own errors quote the body, so they are not passed on.
	errSyntax       = errors.New("it is not one valid JSON object")
	errTooManyNodes = errors.New("its messages, blocks and tools have more than a million members")
)

// A parser reads the nodes of one body.
type parser struct {
	*jsontext.Decoder
	nodes int
}

// parse reads a body in one pass.
func parse(body []byte) (*node, error) {
	decoder := &parser{Decoder: jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
	root := &node{body: body}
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

func (n *node) read(decoder *parser, open bool) error {
	if decoder.nodes++; decoder.nodes > maxNodes {
		return errTooManyNodes
	}
	offset := func() int { return int(decoder.InputOffset()) }
	kind := decoder.PeekKind()
	if n.opened = open && (kind == '{' || kind == '[') && decoder.StackDepth() < maxDepth; !n.opened {
		value, err := decoder.ReadValue()
		n.value, n.end = offset()-len(value), offset()
		return err
	}
	_, err := decoder.ReadToken()
	n.value = offset() - 1
	for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		child := &node{body: n.body}
		n.children = append(n.children, child)
		if kind == '[' {
			err = child.read(decoder, decoder.PeekKind() == '{')
			child.start = child.value
			continue
		}
		var key jsontext.Value
		if key, err = decoder.ReadValue(); err == nil {
			child.key, child.start = unquote(key), offset()-len(key)
			err = child.read(decoder, isStructure(child.key))
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	n.end = offset()
	return err
}

// raw returns the value as it came.
func (n *node) raw() []byte {
	if n == nil {
		return nil
	}
	return n.body[n.value:n.end]
}

// get returns the member with this key.
func (n *node) get(key string) *node {
	if n != nil {
		for _, child := range n.children {
			if child.key == key {
				return child
			}
		}
	}
	return nil
}

// text returns the string under key, or "" if there is none.
func (n *node) text(key string) string { return unquote(n.get(key).raw()) }

func (n *node) set(value []byte) {
	if !bytes.Equal(value, n.raw()) {
		n.from, n.edited = n.value, value
	}
}

// bytes returns the body with the edits of n and all below it.
func (n *node) bytes() []byte {
	var pieces [][]byte
	done := 0
	var collect func(*node)
	collect = func(n *node) {
		if n.edited != nil {
			pieces, done = append(pieces, n.body[done:n.from], n.edited), n.end
			return
		}
		for _, child := range n.children {
			collect(child)
		}
	}
	if collect(n); pieces == nil {
		return n.body
	}
	return bytes.Join(append(pieces, n.body[done:]), nil)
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
