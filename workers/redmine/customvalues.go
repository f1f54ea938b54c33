package redmine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"speedwave/workers/kit"
)

type customValue struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Value any    `json:"value" jsonschema:"a string, a list of strings, or null"`
}

// values returns the field's non-empty values in order, however many it takes.
func (c customValue) values() []string {
	items, isList := c.Value.([]any)
	if !isList {
		items = []any{c.Value}
	}
	var values []string
	for _, item := range items {
		if text, _ := item.(string); tidy(text) != "" {
			values = append(values, tidy(text))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func valuesOf(fields []customValue, id int64) []string {
	for _, field := range fields {
		if field.ID == id {
			return field.values()
		}
	}
	return nil
}

// overlap reports whether a filter for wanted selects a field with these values.
// Databases differ on letter case, and compare numbers as numbers.
func overlap(wanted, values []string) bool {
	for _, a := range wanted {
		if slices.ContainsFunc(values, func(b string) bool { return strings.EqualFold(a, b) || sameNumber(a, b) }) {
			return true
		}
	}
	return len(wanted) == 0 && len(values) == 0
}

// customArgument is the value that a call gives for a custom field, as Redmine stores it.
type customArgument struct {
	customValue
	// unlisted is set for a value that a list does not offer. Older issues may
	// still have it, so it is an error only once Redmine has refused or missed it.
	unlisted error
	// untyped marks text for a field whose format the account may not see.
	untyped bool
}

const notLookedUp = "without an administrator's key values are not looked up: a plain list needs the exact spelling, and a field for users, versions or a key/value list takes the id"

// customArguments reads values keyed by the name or id of one of fields.
func (t *tracker) customArguments(ctx context.Context, fields choices, given map[string]any) ([]customArgument, error) {
	var arguments []customArgument
	for _, name := range slices.Sorted(maps.Keys(given)) {
		ref := kit.Ref(strings.TrimSpace(name))
		field, err := t.choose(ctx, fields, ref)
		// An id reaches a field that the account could not find out about.
		if id, isID := ref.ID(); isID && errors.Is(err, errUnknown) {
			field, err = named{id, string(ref)}, nil
		}
		if err != nil {
			return nil, err
		}
		argument, err := t.customArgument(ctx, fields.project, field, given[name])
		if err != nil {
			return nil, err
		}
		arguments = append(arguments, argument)
	}
	return arguments, nil
}

func (t *tracker) customArgument(ctx context.Context, project int64, field named, value any) (customArgument, error) {
	argument := customArgument{customValue: customValue{ID: field.ID, Name: field.Name}}
	definition, err := t.fieldDefinition(ctx, field.ID, kit.StillFresh())
	if err != nil {
		return argument, err
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	stored := make([]any, len(items))
	for i, item := range items {
		text, err := customText(field.Name, item)
		if err == nil && tidy(text) != "" {
			text, err = t.storedForm(ctx, project, definition, text)
			argument.untyped = argument.untyped || definition.Format == "" && !isNumber(text)
		}
		if definition.Format == "list" && errors.Is(err, errUnknown) {
			argument.unlisted, err = err, nil
		}
		if err != nil {
			return argument, err
		}
		stored[i] = text
	}
	if argument.Value = stored; !isList {
		argument.Value = stored[0]
	}
	return argument, nil
}

// storedForm turns what people call a value into what the field holds.
func (t *tracker) storedForm(ctx context.Context, project int64, field fieldDefinition, text string) (string, error) {
	argument, ref := "custom_fields."+field.Name, kit.Ref(strings.TrimSpace(text))
	switch field.Format {
	case "user":
		person, err := t.person(ctx, argument, project, ref)
		return decimal(person.ID), err
	case "version":
		if _, isID := ref.ID(); isID && project == 0 {
			return text, nil
		}
		versions := t.versions(project)
		versions.argument = argument
		found, err := t.amongProject(ctx, versions)(ref)
		return decimal(found.ID), err
	case "date":
		return checkDate(argument, text)
	case "bool":
		// Redmine stores any text here, and shows all but "1" as No.
		if isWord(ref, "1", "true", "yes") {
			return "1", nil
		}
		if isWord(ref, "0", "false", "no") {
			return "0", nil
		}
		return "", fmt.Errorf("%s: must be true or false", argument)
	case "list", "enumeration":
		return t.chooseOption(ctx, field, ref)
	}
	return text, nil
}

// chooseOption finds the entry of a list field that ref means. With an error it returns ref, which may still be sent.
func (t *tracker) chooseOption(ctx context.Context, field fieldDefinition, ref kit.Ref) (string, error) {
	options := choices{argument: "custom_fields." + field.Name, tool: "the field in Redmine", load: func(ctx context.Context) ([]named, error) {
		current, err := t.fieldDefinition(ctx, field.ID, time.Now())
		all := make([]named, len(current.Options))
		for i, option := range current.Options {
			// The values of a plain list have no ids, and no reference is negative.
			all[i] = named{-1, option.Label}
			if field.Format == "enumeration" {
				all[i].ID, _ = kit.Ref(option.Value).ID()
			}
		}
		return all, err
	}}
	// Two fields may have one name, and each needs its own key in the cache.
	options.project = field.ID
	found, err := t.choose(ctx, options, ref)
	_, isID := ref.ID()
	switch {
	case err == nil && field.Format == "list":
		return found.Name, nil
	case err == nil:
		return decimal(found.ID), nil
	case isID && field.Format == "enumeration" && errors.Is(err, errUnknown):
		return string(ref), nil // It may be an inactive value.
	}
	return string(ref), err
}

func customText(name string, value any) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", nil
	case string:
		return value, nil
	case bool:
		if value {
			return "1", nil
		}
		return "0", nil
	case float64:
		if math.Abs(value) >= 1<<53 {
			return "", fmt.Errorf("custom_fields.%s: a number this large would lose digits; pass it as a string", name)
		}
		return formatNumber(value), nil
	}
	return "", fmt.Errorf("custom_fields.%s: must be a string, number, boolean, null, or a list of those", name)
}

// customFields adds the values of custom fields to changes.
func (c *changes[T]) customFields(arguments []customArgument, read func(T) []customValue) {
	c.custom = arguments
	var fields []customValue
	for _, field := range arguments {
		fields = append(fields, field.customValue)
		c.attributes["custom_fields"] = fields
		c.expect("custom_fields."+field.Name, strings.Join(field.values(), ", "), func(record T) string {
			return strings.Join(valuesOf(read(record), field.ID), ", ")
		})
	}
}

// explain adds what would have worked to Redmine's refusal of a custom value.
func (c *changes[T]) explain(err error) error {
	for _, field := range c.custom {
		if !kit.HasStatus(err, http.StatusUnprocessableEntity) || !strings.Contains(err.Error(), field.Name) {
			continue
		}
		if field.unlisted != nil {
			return fmt.Errorf("%w; %w", err, field.unlisted)
		}
		if field.untyped {
			return fmt.Errorf("%w; %s", err, notLookedUp)
		}
	}
	return err
}

// checkHoldsText fails if text was looked for in a field that has only numbers
// wherever it is set. Redmine would compare a name with ids, and find nothing.
func (t *tracker) checkHoldsText(ctx context.Context, wanted customArgument) error {
	const sample = 25
	if !wanted.untyped || slices.Contains(wanted.values(), "me") {
		return nil
	}
	s := newSelection(named{})
	s.where("cf_"+decimal(wanted.ID), "*")
	issues, _, err := getPage[issue](ctx, t, "/issues.json", s.query, "issues", 0, sample)
	var held []string
	for _, found := range issues {
		held = append(held, valuesOf(found.CustomFields, wanted.ID)...)
	}
	if len(held) == 0 || slices.ContainsFunc(held, func(value string) bool { return !isNumber(value) }) {
		return err
	}
	return fmt.Errorf("custom_fields.%s: nothing matches, and the field holds numbers such as %s; %s", wanted.Name, held[0], notLookedUp)
}
