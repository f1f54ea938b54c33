package schema

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// undeclared checks a member that a schema neither declares nor forbids.
// Servers built on pydantic or zod drop such a member without a word, so a
// misspelt filter would list everything. Others use it, so only what is surely a
// slip is refused, and the rest is noted.
func (c *check) undeclared(s, value *Node, name string) {
	properties := s.Get("properties")
	if properties == nil || s.Requires(name) || c.declares(c.root, name) {
		return
	}
	switch meant := c.meant(name, properties, value); {
	case meant != "" && fold(meant) == fold(name):
		c.report("is not a known argument%s", didYouMean(meant))
	case len(c.path) == 1 && wraps(value, properties):
		c.report("is not a known argument; pass its members directly")
	case len(c.doubts) < maxProblems:
		c.doubts = append(c.doubts, c.where()+didYouMean(meant))
	}
}

func didYouMean(name string) string {
	if name == "" {
		return ""
	}
	return " (did you mean " + name + "?)"
}

// meant returns the property that name is a slip for, of those that value lacks, or "".
func (c *check) meant(name string, properties, value *Node) string {
	if !plainName(name) {
		return ""
	}
	name = fold(name)
	best, least := "", 3
	for known := range properties.Members() {
		if c.steps += 10; c.steps > maxSteps {
			break
		}
		folded := fold(known)
		if d := levenshtein.ComputeDistance(name, folded); d < least && d <= len(folded)/3 && value.Get(known) == nil {
			best, least = known, d
		}
	}
	return best
}

// declares reports whether any part of s has the property, as a sibling in allOf may.
func (c *check) declares(s *Node, name string) bool {
	c.steps++
	return c.steps > maxSteps || s.Get("properties").Get(name) != nil ||
		slices.ContainsFunc(s.items, func(part *Node) bool { return c.declares(part, name) })
}

// wraps reports whether value is {args: {…}} around the real arguments.
func wraps(value, properties *Node) bool {
	if len(value.names) != 1 || !slices.Contains([]string{"args", "arguments", "params", "input"}, value.names[0]) {
		return false
	}
	return slices.ContainsFunc(value.items[0].names, func(name string) bool { return properties.Get(name) != nil })
}

// plainName reports whether a key is shaped like the name of a parameter.
func plainName(key string) bool {
	return key != "" && len(key) <= 32 && !strings.ContainsFunc(key, func(r rune) bool {
		return r != '_' && r != '-' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// fold drops what differs between camelCase, snake_case and kebab-case.
func fold(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
}
