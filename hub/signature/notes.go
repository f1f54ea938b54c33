package signature

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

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

// finder returns a look-up of keywords in s and the schemas that stand for it.
func (w *writer) finder(s *schema.Node) func(keyword string) *schema.Node {
	sources := w.describers(s)
	return func(keyword string) *schema.Node {
		for _, source := range sources {
			if value := source.Get(keyword); value != nil {
				return value
			}
		}
		return nil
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

// describers returns a property's schema and those that stand for it: the
// definition that it refers to, or the one thing that it is when it is not null.
func (w *writer) describers(s *schema.Node) []*schema.Node {
	const longestChain = 4
	var chain []*schema.Node
	for s != nil && len(chain) < longestChain {
		chain = append(chain, s)
		next := slices.DeleteFunc(slices.Concat(s.Get("allOf").Items(), s.Get("anyOf").Items(), s.Get("oneOf").Items()),
			func(n *schema.Node) bool { return n.Get("type").String() == "null" })
		if len(next) == 1 {
			s = next[0]
		} else {
			s = w.root.Resolve(s.Get("$ref").String())
		}
	}
	return chain
}

// restates reports whether a description only spells out the name, as "The issue ID." does for issue_id.
func restates(description, name string) bool {
	letters := func(text string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, text)
	}
	return letters(strings.TrimPrefix(description, "The ")) == letters(name)
}
