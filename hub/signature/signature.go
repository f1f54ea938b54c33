// Package signature writes a tool's JSON Schemas as a TypeScript function
// type, which says the same to a model in far fewer tokens.
//
// Any input gives a signature. What a schema does not make clear is unknown. A shape that repeats or contains itself is
// declared once, after the type. A signature that is still too long loses detail in steps, each of which leaves a "…".
package signature

import (
	"slices"
	"strconv"
	"strings"

	"speedwave/hub/internal/schema"
	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
)

// detail says how much of a schema is written out.
type detail struct {
	depth   int // levels of nested objects
	note    int // characters of a parameter's description
	choices int // values of an enum, or alternatives of a union
	members int // properties of an object
}

// A side says how the arguments or the result are written.
type side struct {
	levels      []detail // the first that fits the budget is used
	budget      int
	notes       bool
	aliasPrefix string
}

// Arguments get more room than results, which a script can look at.
var (
	arguments = side{
		levels: []detail{{8, 320, 64, 200}, {6, 160, 40, 200}, {4, 80, 24, 200}, {3, 40, 12, 200}, {3, 0, 12, 200}, {2, 0, 8, 200}, {1, 0, 4, 100}},
		budget: inputBudget, notes: true, aliasPrefix: "Arg",
	}
	results = side{
		levels: []detail{{4, 0, 12, 60}, {3, 0, 8, 60}, {2, 0, 6, 60}, {1, 0, 4, 40}},
		budget: outputBudget, aliasPrefix: "T",
	}
)

const (
	inputBudget  = 3600
	outputBudget = 1200
	// maxVisits stops references that multiply at every level.
	maxVisits = 5000
	// A type of more than hopeless times its budget is too long for aliases to help.
	hopeless = 20
)

// Render returns a type such as `(args: {id: number}) => Promise<unknown>`,
// with notes on the parameters as comments. Either schema may be empty.
func Render(input, output []byte) string {
	in := schema.Parse(input)
	result := results.fit(schema.Parse(output))
	optional := len(in.Get("required").Items()) == 0 && !composed(in)
	members := in.Get("properties")
	if optional && !open(in) && (members.JSON() == "{}" || members == nil && in.Get("additionalProperties").Is(false)) {
		return "() => Promise<" + result.text + ">" + result.aliases
	}
	args, name := arguments.fit(in), "args"
	if args.text == unknown {
		args.text = anyObject
	}
	if optional {
		name += "?"
	}
	return "(" + name + ": " + args.text + ") => Promise<" + result.text + ">" + args.aliases + result.aliases
}

// Result returns the type of a result alone, with as much detail as fits into about room bytes.
func Result(output []byte, room int) string {
	s := results
	s.budget = room
	r := s.fit(schema.Parse(output))
	return text.Abridge(r.text+r.aliases, room)
}

// Brief returns a signature with only the required arguments. Each "…" stands for what it leaves out.
func Brief(input []byte) string {
	in, w := schema.Parse(input), writer{detail: detail{depth: 0, choices: 2}, aliases: newAliases("Arg")}
	var members []string
	w.root = in
	for _, name := range in.Get("required").Items() {
		members = append(members, propertyName(name.String())+": "+w.typeOf(in.Get("properties").Get(name.String()), 0).text)
	}
	for name := range in.Get("properties").Members() {
		if !in.Requires(name) {
			members = append(members, "…")
			break
		}
	}
	return "(args: {" + text.Abridge(strings.Join(members, "; "), 80) + "}) => …"
}

func (s side) fit(root *schema.Node) rendering {
	for i, level := range s.levels {
		w := writer{detail: level, root: root, notes: s.notes, aliases: newAliases(s.aliasPrefix)}
		text := w.definition(root, 0).text
		if w.visits > maxVisits || len(text)+len(w.aliases.declarations) > hopeless*s.budget {
			continue
		}
		if r := w.aliases.shorten(text); r.size() <= s.budget || i == len(s.levels)-1 && r.size() <= 3*s.budget {
			return r
		}
	}
	return rendering{text: "{…}"}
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
	root    *schema.Node
	notes   bool
	within  []*schema.Node // the definitions being written
	aliases *aliases
	visits  int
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
		parts = append(parts, w.definition(w.root.Resolve(ref), depth))
	}
	for _, part := range s.Get("allOf").Items() {
		parts = append(parts, w.typeOf(part, depth))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		var alternatives []expression
		for _, alternative := range s.Get(keyword).Items() {
			e := w.typeOf(alternative, depth)
			e.text += w.noteOnChoice(alternative)
			alternatives = append(alternatives, e)
		}
		parts = append(parts, w.union(alternatives))
	}
	parts = slices.DeleteFunc(parts, func(e expression) bool { return e.text == unknown })
	// Beside a reference or a union, a bare "type" only repeats what they say.
	if len(parts) == 0 || s.Get("properties") != nil || s.Get("items") != nil || s.Get("enum") != nil {
		parts = slices.Insert(parts, 0, w.plain(s, depth))
	}
	all := intersection(parts)
	if s.Get("nullable").Is(true) {
		return w.union([]expression{all, {text: "null"}})
	}
	return all
}

// definition writes out the target of a reference, or names it if it contains itself.
func (w *writer) definition(target *schema.Node, depth int) expression {
	if w.aliases.recursive[target] == "" && slices.Contains(w.within, target) {
		w.aliases.recursive[target] = w.aliases.nextName()
		w.aliases.count++
	}
	if name := w.aliases.recursive[target]; name != "" {
		return expression{text: name}
	}
	w.within = append(w.within, target)
	e := w.typeOf(target, depth)
	w.within = w.within[:len(w.within)-1]
	if name := w.aliases.recursive[target]; name != "" {
		w.aliases.declarations += declaration(name, e.text)
		return expression{text: name}
	}
	return e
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
	shape := "{" + strings.Join(members, "; ") + "}"
	w.aliases.shapes[shape]++
	return shape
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

var identifier = text.Pattern(`^[_$\pL][_$\pL\p{Nd}]*$`)

func propertyName(name string) string {
	if identifier().MatchString(name) {
		return name
	}
	return string(mcpwire.AppendQuoted(nil, name))
}
