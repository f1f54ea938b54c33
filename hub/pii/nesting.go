package pii

import (
	"math/bits"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// nesting tells which values in a text are JSON numbers, at any depth of JSON
// inside strings. Their tokens need quotes for that JSON to stay valid.
type nesting struct {
	text           string
	checked, valid bool
	at             int   // how far quotes have been followed
	strings        []int // where each string that is open there begins

	outer      int // where the last string begins that was checked for holding JSON
	outerValid bool
}

// quotesFor returns the quote to put on both sides of the token for s, or
// nothing. It must be asked about spans in order.
func (n *nesting) quotesFor(s span) string {
	if !isJSONNumber(n.text[s.start:s.end]) {
		return ""
	}
	before := skipJSONSpaceBack(n.text, s.start) - 1
	after := skip(n.text, s.end, blank)
	if strings.IndexByte(":[,", byteAt(n.text, before)) < 0 || strings.IndexByte(",]}\r\n\\\x00", byteAt(n.text, after)) < 0 {
		return ""
	}
	if !n.checked {
		n.checked, n.valid = true, isJSON(n.text)
	}
	if !n.valid {
		// In an excerpt or a log line, the key's own quote shows the depth.
		key := skipBack(n.text, before, blank) - 1
		if n.text[before] != ':' || byteAt(n.text, key) != '"' {
			return ""
		}
		return n.text[key-backslashesBefore(n.text, key) : key+1]
	}
	n.advance(s.start)
	depth := len(n.strings)
	if depth > 0 {
		if first := byteAt(n.text, n.strings[depth-1]); first != '{' && first != '[' {
			return ""
		}
	}
	return strings.Repeat(`\`, 1<<depth-1) + `"`
}

// innerStrings returns in how many strings a place lies within a string of
// JSON text that itself holds JSON. It must be asked about places in order.
func (n *nesting) innerStrings(at int) int {
	if n.advance(at); len(n.strings) < 2 {
		return 0
	}
	if start := n.strings[0]; start != n.outer {
		literal, _ := jsontext.NewDecoder(strings.NewReader(n.text[start-1:])).ReadValue()
		content, _ := jsontext.AppendUnquote(nil, literal)
		n.outer, n.outerValid = start, isDocument(string(content))
	}
	if !n.outerValid {
		return 0
	}
	return len(n.strings) - 1
}

func (n *nesting) advance(to int) {
	for ; n.at < to; n.at++ {
		if n.text[n.at] != '"' {
			continue
		}
		if depth := quoteDepth(backslashesBefore(n.text, n.at)); depth < len(n.strings) {
			n.strings = n.strings[:depth]
		} else if depth == len(n.strings) {
			n.strings = append(n.strings, n.at+1)
		}
	}
}

// quoteDepth returns in how many strings a quote lies: 0, 1, 3 and 7
// backslashes escape it once more each, and any others are text before it.
func quoteDepth(backslashes int) int { return bits.TrailingZeros(^uint(backslashes)) }

// skipJSONSpaceBack skips white space, including the escaped kind of indented JSON in a string.
func skipJSONSpaceBack(text string, at int) int {
	for {
		at = skipBack(text, at, space)
		n := backslashesBefore(text, at-1)
		if n == 0 || strings.IndexByte("nrt", text[at-1]) < 0 {
			return at
		}
		at -= n + 1
	}
}

func isJSONNumber(s string) bool {
	return is(s[0], digit|hyphen) && only(s[1:], digit|dot) && isJSON(s)
}

// isDocument reports whether s is a JSON object or array.
func isDocument(s string) bool {
	first := byteAt(s, skip(s, 0, space))
	return (first == '{' || first == '[') && isJSON(s)
}

func isJSON(s string) bool {
	return jsontext.Value(s).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
