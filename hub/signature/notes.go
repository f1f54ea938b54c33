package signature

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"speedwave/hub/internal/schema"
	"speedwave/hub/text"
)

const longestFact = 100

// limits are the keywords that a type cannot express and a correct call must meet.
var limits = [...]struct{ keyword, before, after string }{
	{"format", "", ""},
	{"contentEncoding", "", ""},
	{"minimum", ">=", ""},
	{"exclusiveMinimum", ">", ""},
	{"maximum", "<=", ""},
	{"exclusiveMaximum", "<", ""},
	{"multipleOf", "multiple of ", ""},
	{"maxLength", "at most ", " chars"},
	{"minItems", "length >=", ""},
	{"maxItems", "length <=", ""},
	{"pattern", "pattern ", ""},
}

// noteOn returns the comment that follows a parameter, or "".
func (w *writer) noteOn(name string, property *schema.Node) string {
	if !w.notes {
		return ""
	}
	find := w.finder(property)
	var facts []string
	if find("deprecated").Is(true) {
		facts = append(facts, "deprecated")
	}
	facts = appendLimits(facts, find)
	if each := appendLimits(nil, w.finder(find("items"))); each != nil {
		facts = append(facts, "each "+strings.Join(each, ", "))
	}
	description := cmp.Or(find("description").String(), find("items").Get("description").String())
	if restates(description, name) {
		description = ""
	}
	description = text.Abridge(description, w.note)
	if value := find("default"); value != nil && value.Kind() != schema.Null && !strings.Contains(strings.ToLower(description), "default") {
		facts = append(facts, "default "+text.Abridge(value.JSON(), longestFact))
	} else if examples := find("examples").Items(); len(examples) > 0 {
		facts = append(facts, "e.g. "+text.Abridge(examples[0].JSON(), longestFact))
	}
	if description != "" {
		facts = slices.Insert(facts, 0, strings.TrimSuffix(description, "."))
	}
	return comment(strings.Join(facts, "; "))
}

// finder returns a look-up of keywords in a property's schema and in those that stand for it.
func (w *writer) finder(s *schema.Node) func(keyword string) *schema.Node {
	const longestChain = 4
	var chain []*schema.Node
	for ; s != nil && len(chain) < longestChain; s = w.standIn(s) {
		chain = append(chain, s)
	}
	return func(keyword string) (value *schema.Node) {
		for _, source := range chain {
			value = cmp.Or(value, source.Get(keyword))
		}
		return value
	}
}

func appendLimits(facts []string, find func(keyword string) *schema.Node) []string {
	tuple := max(len(find("prefixItems").Items()), len(find("items").Items()))
	for _, limit := range limits {
		value, before := find(limit.keyword), limit.before
		// Generators bound every integer by its machine type, which says nothing.
		machineBound := value.Kind() == schema.Number && len(strings.TrimPrefix(value.Text(), "-")) >= len("2147483647")
		switch {
		case value.Kind() != schema.String && value.Kind() != schema.Number || machineBound:
			continue
		case strings.HasSuffix(limit.keyword, "Items") && tuple > 0 && value.Text() == strconv.Itoa(tuple):
			continue // the tuple shows its length
		case limit.keyword == "pattern" && (find("format") != nil || len(value.Text()) > longestFact):
			continue // a format says it better, and half a pattern says nothing
		case limit.keyword == "minimum" && find("exclusiveMinimum").Is(true), limit.keyword == "maximum" && find("exclusiveMaximum").Is(true):
			before = strings.TrimSuffix(before, "=") // draft 4 and OpenAPI 3.0
		}
		facts = append(facts, before+text.Abridge(value.Text(), longestFact)+limit.after)
	}
	return facts
}

// noteOnChoice returns the comment that says what a constant in a union means, or "".
func (w *writer) noteOnChoice(choice *schema.Node) string {
	meaning := cmp.Or(choice.Get("description").String(), choice.Get("title").String())
	if constant := choice.Get("const"); !w.notes || w.note == 0 || constant == nil || restates(meaning, constant.Text()) {
		return ""
	}
	return comment(strings.TrimSuffix(text.Abridge(meaning, w.note), "."))
}

func comment(note string) string {
	if note == "" {
		return ""
	}
	return " /* " + strings.ReplaceAll(note, "*/", `*\/`) + " */"
}

// standIn returns the one thing that a schema is when it is not null, or else the definition that it refers to.
func (w *writer) standIn(s *schema.Node) *schema.Node {
	parts := slices.Concat(s.Get("allOf").Items(), s.Get("anyOf").Items(), s.Get("oneOf").Items())
	parts = slices.DeleteFunc(parts, func(n *schema.Node) bool { return n.Get("type").String() == "null" })
	if len(parts) == 1 {
		return parts[0]
	}
	return w.root.Resolve(s.Get("$ref").String())
}

// restates reports whether a description only spells out the name, as "The issue ID." does for issue_id.
func restates(description, name string) bool {
	return text.Squash(strings.TrimPrefix(description, "The ")) == text.Squash(name)
}
