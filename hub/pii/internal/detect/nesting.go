package detect

import (
	"math/bits"
	"strings"

	"speedwave/hub/mcpwire"

	"github.com/go-json-experiment/json/jsontext"
)

// Nesting tells how deep a place in a text lies in JSON inside strings. What replaces a value there needs quotes or
// escapes to match, for that JSON to stay valid.
type Nesting struct {
	Text string

	checked, valid bool
	at             int   // how far quotes have been followed
	strings        []int // where each string that is open there begins

	outer      int // where the last string begins that was checked for holding JSON
	outerValid bool
}

// QuotesFor returns the quote that makes a string of s if it is a JSON number, and
// else nothing. It must be asked about spans in order.
func (n *Nesting) QuotesFor(s Span) string {
	if !isJSONNumber(n.Text[s.Start:s.End]) {
		return ""
	}
	before := skipJSONSpaceBack(n.Text, s.Start) - 1
	after := skip(n.Text, s.End, blank)
	if !among(byteAt(n.Text, before), ":[,") || !among(byteAt(n.Text, after), ",]}\r\n\\\x00") {
		return ""
	}
	if !n.checked {
		n.checked, n.valid = true, mcpwire.IsJSON([]byte(n.Text))
	}
	if !n.valid {
		// In an excerpt or a log line, the key's own quote shows the depth.
		key := skipBack(n.Text, before, blank) - 1
		if n.Text[before] != ':' || byteAt(n.Text, key) != '"' {
			return ""
		}
		return n.Text[key-backslashesBefore(n.Text, key) : key+1]
	}
	n.advance(s.Start)
	depth := len(n.strings)
	if depth > 0 {
		if first := byteAt(n.Text, n.strings[depth-1]); first != '{' && first != '[' {
			return ""
		}
	}
	return strings.Repeat(`\`, 1<<depth-1) + `"`
}

// InnerStrings returns in how many strings a place lies within a string of
// JSON text that itself holds JSON. It must be asked about places in order.
func (n *Nesting) InnerStrings(at int) int {
	if n.advance(at); len(n.strings) < 2 {
		return 0
	}
	if start := n.strings[0]; start != n.outer {
		literal, _ := jsontext.NewDecoder(strings.NewReader(n.Text[start-1:])).ReadValue()
		n.outer, n.outerValid = start, IsDocument(mcpwire.Text(literal))
	}
	if !n.outerValid {
		return 0
	}
	return len(n.strings) - 1
}

func (n *Nesting) advance(to int) {
	for ; n.at < to; n.at++ {
		if n.Text[n.at] != '"' {
			continue
		}
		if depth := quoteDepth(backslashesBefore(n.Text, n.at)); depth < len(n.strings) {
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
		if n == 0 || !among(text[at-1], "nrt") {
			return at
		}
		at -= n + 1
	}
}

func isJSONNumber(s string) bool {
	return is(s[0], digit|hyphen) && only(s[1:], digit|dot) && mcpwire.IsJSON([]byte(s))
}

// IsDocument reports whether s is a JSON object or array.
func IsDocument(s string) bool {
	first := byteAt(s, skip(s, 0, space))
	return (first == '{' || first == '[') && mcpwire.IsJSON([]byte(s))
}

// closingQuote returns the place of the next quote from at on that ends a string, or a string around it, or else the
// end of the text. open is the place of the string's first quote.
func closingQuote(text string, open, at int) int {
	depth := quoteDepth(backslashesBefore(text, open))
	for at = indexFrom(text, at, text[open]); at < len(text) && quoteDepth(backslashesBefore(text, at)) > depth; {
		at = indexFrom(text, at+1, text[open])
	}
	return at
}
