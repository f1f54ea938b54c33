package schema

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A bound is a keyword that limits a number.
type bound struct {
	keyword, words string
	allows         func(comparison int) bool
}

var bounds = [...]bound{
	{"minimum", "at least", func(c int) bool { return c >= 0 }},
	{"maximum", "at most", func(c int) bool { return c <= 0 }},
	{"exclusiveMinimum", "greater than", func(c int) bool { return c > 0 }},
	{"exclusiveMaximum", "less than", func(c int) bool { return c < 0 }},
}

func (c *check) number(s, value *Node) {
	for _, b := range bounds {
		if limit := s.Get(b.keyword); limit.Kind() == Number && !b.allows(compare(value.text, limit.text)) {
			c.report("must be %s %s", b.words, limit.text)
		}
	}
	// Fractions are left out: 0.1 + 0.2 is a multiple of 0.1 to some workers and not to others.
	if unit := s.Get("multipleOf"); unit.Kind() == Number {
		if n, m := integer(value.text), integer(unit.text); n != nil && m != nil && m.Sign() > 0 && n.Mod(n, m).Sign() != 0 {
			c.report("must be a multiple of %s", unit.text)
		}
	}
}

const longestPattern = 60

var formatExamples = map[string]string{
	"date-time": ", as in 2026-01-31T09:00:00Z",
	"date":      ", as in 2026-01-31",
	"time":      ", as in 09:00:00",
}

func (c *check) text(s *Node, text string) {
	if s.Get("minLength") != nil || s.Get("maxLength") != nil {
		c.count(s, "minLength", "maxLength", utf8.RuneCountInString(text), "characters")
	}
	// \w and \d cover more than ASCII in Python, so other text is the worker's to judge.
	source := s.Get("pattern").String()
	if source == "" || strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return
	}
	if pattern := c.pattern(source); pattern != nil && !pattern.MatchString(text) {
		// The patterns that zod writes for its formats would fill the whole message.
		if format := s.Get("format").String(); format != "" && len(source) > longestPattern {
			c.report("must have the format %s%s", format, formatExamples[format])
		} else {
			c.report("must match the pattern %s", source)
		}
	}
}

// count checks a size against the keywords for its least and greatest value.
func (c *check) count(s *Node, least, most string, size int, unit string) {
	if limit := s.Get(least); limit.Kind() == Number && float64(size) < float(limit.text) {
		c.report("must have at least %s %s", limit.text, unit)
	}
	if limit := s.Get(most); limit.Kind() == Number && float64(size) > float(limit.text) {
		c.report("must have at most %s %s", limit.text, unit)
	}
}

// integer returns a number that is written in plain digits, and otherwise nil.
func integer(literal string) *big.Int {
	const mostDigits = 1000 // parsing takes quadratic time
	if len(literal) > mostDigits {
		return nil
	}
	n, _ := new(big.Int).SetString(literal, 10)
	return n
}

func float(literal string) float64 {
	f, _ := strconv.ParseFloat(literal, 64) // out of range gives an infinity, which compares well
	return f
}

// compare is exact for integers of any size.
func compare(a, b string) int {
	if c := cmp.Compare(float(a), float(b)); c != 0 || a == b {
		return c
	}
	if x, y := integer(a), integer(b); x != nil && y != nil {
		return x.Cmp(y)
	}
	return 0
}

func isInteger(literal string) bool {
	return !strings.ContainsAny(literal, ".eE") || float(literal) == math.Trunc(float(literal))
}

func equal(a, b *Node) bool {
	if a.Kind() != b.Kind() || len(a.items) != len(b.items) {
		return false
	}
	switch a.kind {
	case Number:
		return compare(a.text, b.text) == 0
	case Array:
		return slices.EqualFunc(a.items, b.items, equal)
	case Object:
		for name, member := range a.Members() {
			if !equal(member, b.Get(name)) {
				return false
			}
		}
	}
	return a.text == b.text
}
