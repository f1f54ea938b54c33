// Package signature writes a tool's JSON Schemas as a TypeScript function
// type, which says the same to a model in far fewer tokens.
//
// Any input gives a signature. What a schema does not make clear is unknown, a
// cycle ends in the name of its definition, and a signature that would be too
// long loses detail in steps, each of which leaves a visible "…".
package signature

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"speedwave/hub/internal/schema"
)

// detail says how much of a schema is written out.
type detail struct {
	depth   int // levels of nested objects
	note    int // characters of a parameter's description
	choices int // values of an enum, or alternatives of a union
	members int // properties of an object
}

// The first level that fits its budget is used. Arguments get more room than
// results, which a script can look at.
var (
	inputLevels  = []detail{{8, 320, 64, 200}, {6, 160, 40, 200}, {4, 80, 24, 200}, {3, 40, 12, 200}, {3, 0, 12, 200}, {2, 0, 8, 200}, {1, 0, 4, 100}}
	outputLevels = []detail{{4, 0, 12, 60}, {3, 0, 8, 60}, {2, 0, 6, 60}, {1, 0, 4, 40}}
)

const (
	inputBudget  = 3600
	outputBudget = 1000
	// maxVisits stops references that multiply at every level.
	maxVisits = 5000
)

// Render returns a type such as `(args: {id: number}) => Promise<unknown>`,
// with notes on the parameters as comments. Either schema may be empty.
func Render(input, output []byte) string {
	in := schema.Parse(input)
	result := fit(schema.Parse(output), outputLevels, outputBudget, false)
	optional := len(in.Get("required").Items()) == 0 && !composed(in)
	members := in.Get("properties")
	if optional && !open(in) && (members.JSON() == "{}" || members == nil && in.Get("additionalProperties").Is(false)) {
		return "() => Promise<" + result + ">"
	}
	args, name := fit(in, inputLevels, inputBudget, true), "args"
	if args == unknown {
		args = anyObject
	}
	if optional {
		name += "?"
	}
	return "(" + name + ": " + args + ") => Promise<" + result + ">"
}

func fit(root *schema.Node, levels []detail, budget int, notes bool) string {
	for i, level := range levels {
		w := writer{detail: level, root: root, notes: notes, within: []*schema.Node{root}}
		text := w.typeOf(root, 0).text
		if w.visits <= maxVisits && (len(text) <= budget || i == len(levels)-1 && len(text) <= 3*budget) {
			return text
		}
	}
	return "{…}"
}

func composed(s *schema.Node) bool {
	return s.Get("$ref") != nil || s.Get("allOf") != nil || s.Get("anyOf") != nil || s.Get("oneOf") != nil
}

// open reports whether a schema describes members that it does not name.
func open(s *schema.Node) bool {
	others := s.Get("additionalProperties")
	return others.Kind() == schema.Object || others.Is(true) || s.Get("patternProperties") != nil
}

const (
	unknown   = "unknown"
	anyObject = "Record<string, unknown>"
)

// An expression is a TypeScript type.
type expression struct {
	text     string
	compound bool // a union or intersection, which needs parentheses inside another type
}

func (e expression) operand() string {
	if e.compound {
		return "(" + e.text + ")"
	}
	return e.text
}

type writer struct {
	detail
	root   *schema.Node
	notes  bool
	within []*schema.Node // the definitions being written
	visits int
}

func (w *writer) typeOf(s *schema.Node, depth int) expression {
	if s.Is(false) {
		return expression{text: "never"}
	}
	if w.visits++; s.Kind() != schema.Object || w.visits > maxVisits {
		return expression{text: unknown}
	}
	var parts []expression
	if ref := s.Get("$ref").String(); ref != "" {
		parts = append(parts, w.reference(ref, depth))
	}
	for _, part := range s.Get("allOf").Items() {
		parts = append(parts, w.typeOf(part, depth))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		var alternatives []expression
		for _, alternative := range s.Get(keyword).Items() {
			alternatives = append(alternatives, w.typeOf(alternative, depth))
		}
		parts = append(parts, w.union(alternatives))
	}
	parts = slices.DeleteFunc(parts, func(e expression) bool { return e.text == unknown })
	// Beside those, a bare "type" repeats what they say.
	if len(parts) == 0 || s.Get("properties") != nil || s.Get("items") != nil || s.Get("enum") != nil {
		parts = slices.Insert(parts, 0, w.plain(s, depth))
	}
	all := intersection(parts)
	if s.Get("nullable").Is(true) {
		return w.union([]expression{all, {text: "null"}})
	}
	return all
}

func (w *writer) reference(ref string, depth int) expression {
	target := w.root.Resolve(ref)
	if target != nil && slices.Contains(w.within, target) {
		name := ref[strings.LastIndexByte(ref, '/')+1:]
		if !isIdentifier(name) {
			name = "Self"
		}
		return expression{text: name + " /* recursive */"}
	}
	w.within = append(w.within, target)
	defer func() { w.within = w.within[:len(w.within)-1] }()
	return w.typeOf(target, depth)
}

// plain writes what a schema says by itself, without those that it refers to.
func (w *writer) plain(s *schema.Node, depth int) expression {
	if constant := s.Get("const"); constant != nil {
		return expression{text: constant.JSON()}
	}
	var alternatives []expression
	for _, value := range s.Get("enum").Items() {
		alternatives = append(alternatives, expression{text: value.JSON()})
	}
	if alternatives != nil {
		return w.union(alternatives)
	}
	types := s.Types()
	switch {
	case types != nil:
	case s.Get("properties") != nil || s.Get("required").Items() != nil || open(s):
		types = []string{"object"}
	case s.Get("items") != nil || s.Get("prefixItems") != nil:
		types = []string{"array"}
	}
	for _, name := range types {
		switch name {
		case "integer":
			name = "number"
		case "array":
			name = w.array(s, depth)
		case "object":
			name = w.object(s, depth)
		}
		alternatives = append(alternatives, expression{text: name})
	}
	return w.union(alternatives)
}

func (w *writer) array(s *schema.Node, depth int) string {
	first, rest := s.Tuple()
	if len(first) == 0 {
		return w.typeOf(rest, depth).operand() + "[]"
	}
	var items []string
	for _, item := range first {
		items = append(items, w.typeOf(item, depth).text)
	}
	if rest.Kind() == schema.Object {
		items = append(items, "..."+w.typeOf(rest, depth).operand()+"[]")
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (w *writer) object(s *schema.Node, depth int) string {
	if depth >= w.depth {
		return "{…}"
	}
	var members []string
	left := 0
	for name, property := range s.Get("properties").Members() {
		required := s.Requires(name)
		if len(members) >= w.members && !required {
			left++
			continue
		}
		member := propertyName(name)
		if !required {
			member += "?"
		}
		members = append(members, member+": "+w.typeOf(property, depth+1).text+w.noteOn(name, property))
	}
	for _, required := range s.Get("required").Items() {
		if name := required.String(); name != "" && s.Get("properties").Get(name) == nil {
			members = append(members, propertyName(name)+": "+unknown)
		}
	}
	if left > 0 {
		members = append(members, "/* … "+strconv.Itoa(left)+" more */")
	}

	var others []expression
	for _, rule := range s.Get("patternProperties").Members() {
		others = append(others, w.typeOf(rule, depth+1))
	}
	if rule := s.Get("additionalProperties"); rule.Kind() == schema.Object {
		others = append(others, w.typeOf(rule, depth+1))
	}
	switch rest := w.union(others).text; {
	case len(members) == 0 && (others != nil || !s.Get("additionalProperties").Is(false)):
		return "Record<string, " + rest + ">"
	case rest != unknown:
		members = append(members, "[key: string]: "+rest)
	}
	return "{" + strings.Join(members, "; ") + "}"
}

func (w *writer) union(alternatives []expression) expression {
	var texts []string
	seen := map[string]bool{}
	for _, e := range alternatives {
		if !seen[e.text] {
			seen[e.text] = true
			texts = append(texts, e.text)
		}
	}
	switch {
	case len(texts) == 0 || seen[unknown]:
		return expression{text: unknown}
	case len(texts) == 1:
		return alternatives[0]
	case len(texts) > w.choices:
		return expression{strings.Join(texts[:w.choices], "|") + " /* … " + strconv.Itoa(len(texts)-w.choices) + " more */", true}
	}
	return expression{strings.Join(texts, "|"), true}
}

func intersection(parts []expression) expression {
	if len(parts) == 1 {
		return parts[0]
	}
	var texts []string
	for _, e := range parts {
		texts = append(texts, e.operand())
	}
	return expression{strings.Join(texts, " & "), true}
}

func propertyName(name string) string {
	if isIdentifier(name) {
		return name
	}
	return schema.Quote(name)
}

func isIdentifier(name string) bool {
	for i, r := range name {
		if r != '_' && r != '$' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return name != ""
}
