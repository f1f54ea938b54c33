package redmine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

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

// overlaps reports whether a filter for c selects a field with these values.
// Databases differ on letter case, and compare numbers as numbers.
func (c customValue) overlaps(values []string) bool {
	wanted := c.values()
	for _, a := range wanted {
		if slices.ContainsFunc(values, func(b string) bool { return strings.EqualFold(a, b) || sameNumber(a, b) }) {
			return true
		}
	}
	return len(wanted) == 0 && len(values) == 0
}

func (i issue) customValues(field int64) []string {
	for _, value := range i.CustomFields {
		if value.ID == field {
			return value.values()
		}
	}
	return nil
}

// customValue finds a field by name or id, and puts value in Redmine's form.
func (t *tracker) customValue(ctx context.Context, project int64, name string, value any) (customValue, error) {
	field, err := t.amongProject(ctx, t.customFields(project))(kit.Ref(strings.TrimSpace(name)))
	if err != nil {
		return customValue{}, err
	}
	if items, isList := value.([]any); isList {
		texts := make([]any, len(items))
		for i, item := range items {
			if texts[i], err = customText(name, item); err != nil {
				return customValue{}, err
			}
		}
		return customValue{field.ID, field.Name, texts}, nil
	}
	text, err := customText(name, value)
	return customValue{field.ID, field.Name, text}, err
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
