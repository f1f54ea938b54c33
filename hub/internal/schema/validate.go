package schema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	// Past these bounds the arguments are left to the worker to judge.
	maxSteps = 2_000_000
	maxDepth = 256

	maxProblems = 4
	maxChoices  = 12
)

// Validator checks arguments against one schema. It is safe for concurrent use.
type Validator struct {
	root     *Node
	patterns sync.Map // text -> *regexp.Regexp, nil where Go cannot compile it
}

// NewValidator accepts any input; what is not a schema allows every object.
func NewValidator(schema []byte) *Validator {
	root := Parse(schema)
	if types := root.Types(); root.Kind() != Object || types != nil && !slices.Contains(types, string(Object)) {
		return &Validator{} // no call could satisfy it
	}
	return &Validator{root: root}
}

// Validate returns an error that names each wrong argument, and no value. Of
// valid arguments it names the first few that the schema does not declare.
func (v *Validator) Validate(args []byte) (undeclared []string, err error) {
	value := Parse(args)
	if value.Kind() != Object {
		return nil, errors.New("the arguments must be one object, such as {id: 1}")
	}
	c := check{Validator: v}
	c.schema(v.root, value)
	if len(c.problems) == 0 || c.gaveUp {
		return c.doubts, nil
	}
	describe := func(p problem) string { return p.path + " " + p.text }
	return nil, errors.New(listFirst(c.problems, maxProblems, "; ", describe))
}

type problem struct {
	path, text string
	// mismatch marks a wrong type or constant, which says that an alternative
	// of a union was not the one meant.
	mismatch bool
	// choices are the constants that the value is none of.
	choices []*Node
}

// A step leads to a member, or to an item if name is empty.
type step struct {
	name  string
	index int
}

// A check is one run of a validator.
type check struct {
	*Validator
	path         []step
	problems     []problem
	doubts       []string
	steps, depth int
	gaveUp       bool
}

func (c *check) where() string {
	var b strings.Builder
	for _, s := range c.path {
		if s.name == "" {
			b.WriteString("[" + strconv.Itoa(s.index) + "]")
			continue
		}
		if b.Len() > 0 {
			b.WriteByte('.')
		}
		b.WriteString(s.name)
	}
	if b.Len() == 0 {
		return "the arguments"
	}
	return b.String()
}

func (c *check) report(format string, args ...any) {
	c.steps += 20 // wording a problem costs about as much
	c.problems = append(c.problems, problem{path: c.where(), text: fmt.Sprintf(format, args...)})
}

// mismatch reports a wrong type, or a value that is none of some choices.
func (c *check) mismatch(choices []*Node, format string, args ...any) {
	c.report(format, args...)
	last := &c.problems[len(c.problems)-1]
	last.mismatch, last.choices = true, choices
}

func (c *check) at(s step, do func()) {
	c.path = append(c.path, s)
	do()
	c.path = c.path[:len(c.path)-1]
}

func (c *check) schema(s, value *Node) {
	if s.Is(false) {
		c.report("is not allowed")
	}
	c.steps++
	c.gaveUp = c.gaveUp || c.steps > maxSteps || c.depth > maxDepth
	if s.Kind() != Object || c.gaveUp || value.kind == Null && s.Get("nullable").Is(true) {
		return
	}
	c.depth++
	defer func() { c.depth-- }()

	if !c.typed(s, value) {
		return
	}
	if ref := s.Get("$ref"); ref != nil {
		c.schema(c.root.Resolve(ref.String()), value)
	}
	for _, part := range s.Get("allOf").Items() {
		c.schema(part, value)
	}
	// That several alternatives of oneOf match is not held against the
	// arguments: one of them may have matched only for a keyword ignored here.
	c.union(s.Get("anyOf").Items(), value)
	c.union(s.Get("oneOf").Items(), value)
	switch value.kind {
	case Object:
		c.object(s, value)
	case Array:
		c.array(s, value)
	case String:
		c.text(s, value.text)
	case Number:
		c.number(s, value)
	}
}

// typed checks the keywords after whose failure the others say nothing useful.
func (c *check) typed(s, value *Node) bool {
	fits := func(name string) bool {
		return Kind(name) == value.kind || name == "integer" && value.kind == Number && isInteger(value.text)
	}
	if types := s.Types(); len(types) > 0 && !slices.ContainsFunc(types, fits) {
		c.mismatch(nil, "must be of type %s, not %s", strings.Join(types, " or "), value.kind)
		return false
	}
	if value.partial {
		return false // it is left to the worker
	}
	if constant := s.Get("const"); constant != nil && !equal(constant, value) {
		c.mismatch([]*Node{constant}, "must be %s", constant.JSON())
		return false
	}
	enum := s.Get("enum")
	c.steps += len(enum.Items()) / 8 // a comparison is a fraction of a step
	if len(enum.Items()) > 0 && !slices.ContainsFunc(enum.items, func(n *Node) bool { return equal(n, value) }) {
		c.mismatch(enum.items, "must be one of %s", abridge(enum.items))
		return false
	}
	return true
}

// union reports the problems of the alternative that was most likely meant.
func (c *check) union(alternatives []*Node, value *Node) {
	start, doubts := len(c.problems), len(c.doubts)
	var closest []problem
	var wanted []string
	var tags []problem
	least := 0
	for _, alternative := range alternatives {
		c.schema(alternative, value)
		found := slices.Clone(c.problems[start:])
		c.problems = c.problems[:start]
		if len(found) == 0 {
			return
		}
		c.doubts = c.doubts[:doubts]
		if i := slices.IndexFunc(found, func(p problem) bool { return p.choices != nil }); i >= 0 && (tags == nil || tags[0].path == found[i].path) {
			tags = append(tags, found[i])
		}
		distance := len(found)
		for _, p := range found {
			if p.mismatch {
				distance += 10
			}
		}
		if found[0].mismatch && found[0].path == c.where() {
			want, _, _ := strings.Cut(strings.TrimPrefix(found[0].text, "must be "), ", not ")
			wanted = append(wanted, want)
			distance += 1000
		}
		if closest == nil || distance < least {
			closest, least = found, distance
		}
	}
	// A tag that fits no alternative says nothing of which was meant.
	if len(tags) > 1 && len(tags) == len(alternatives) {
		for _, tag := range tags {
			c.steps += len(tag.choices)
		}
		c.problems = append(c.problems, mergeChoices(tags))
		return
	}
	if len(wanted) > 1 && len(wanted) == len(alternatives) {
		c.mismatch(nil, "must be %.300s", strings.Join(slices.Compact(wanted), " or "))
		return
	}
	c.problems = append(c.problems, closest...)
}

func mergeChoices(tags []problem) problem {
	merged := problem{path: tags[0].path, mismatch: true}
	seen := map[string]bool{}
	for _, tag := range tags {
		for _, choice := range tag.choices {
			if text := choice.JSON(); !seen[text] {
				seen[text] = true
				merged.choices = append(merged.choices, choice)
			}
		}
	}
	merged.text = "must be one of " + abridge(merged.choices)
	return merged
}

func (c *check) object(s, value *Node) {
	properties := s.Get("properties")
	for _, required := range s.Get("required").Items() {
		if name := required.String(); name != "" && value.Get(name) == nil {
			c.at(step{name: name}, func() { c.report("is required") })
		}
	}
	c.count(s, "minProperties", "maxProperties", len(value.items), "properties")
	for name, member := range value.Members() {
		declared := properties.Get(name)
		known := declared != nil
		if known {
			c.at(step{name: name}, func() { c.schema(declared, member) })
		}
		// Any other key may be data, such as an address in a map of recipients.
		label := name
		if !known && !plainName(name) {
			label = "(a key)"
		}
		for text, rule := range s.Get("patternProperties").Members() {
			if pattern := c.pattern(text); pattern == nil {
				known = true
			} else if pattern.MatchString(name) {
				known = true
				c.at(step{name: label}, func() { c.schema(rule, member) })
			}
		}
		switch others := s.Get("additionalProperties"); {
		case known || others.Is(false) && s.Requires(name):
		case others == nil:
			c.at(step{name: label}, func() { c.undeclared(s, value, name) })
		case others.Is(false):
			c.at(step{name: label}, func() { c.report("is not a known argument%s", didYouMean(c.meant(name, properties, value))) })
		default:
			c.at(step{name: label}, func() { c.schema(others, member) })
		}
	}
}

func (c *check) array(s, value *Node) {
	c.count(s, "minItems", "maxItems", len(value.items), "items")
	first, rest := s.Tuple()
	for i, item := range value.items {
		rule := rest
		if i < len(first) {
			rule = first[i]
		}
		c.at(step{index: i}, func() { c.schema(rule, item) })
	}
	if s.Get("uniqueItems").Is(true) {
		seen := map[string]bool{}
		for _, item := range value.items {
			seen[item.JSON()] = true
		}
		if len(seen) < len(value.items) {
			c.report("must not repeat an item")
		}
	}
}

func (v *Validator) pattern(text string) *regexp.Regexp {
	cached, ok := v.patterns.Load(text)
	if !ok {
		compiled, _ := regexp.Compile(text) // look-ahead and the like are left to the worker
		cached, _ = v.patterns.LoadOrStore(text, compiled)
	}
	return cached.(*regexp.Regexp)
}

func abridge(values []*Node) string { return listFirst(values, maxChoices, ", ", (*Node).JSON) }

// listFirst describes at most so many items, and counts the others.
func listFirst[T any](items []T, most int, separator string, describe func(T) string) string {
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, describe(item))
	}
	if len(items) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(texts, separator)
}
