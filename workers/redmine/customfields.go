package redmine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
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

func valuesOf(fields []customValue, id int64) []string {
	for _, field := range fields {
		if field.ID == id {
			return field.values()
		}
	}
	return nil
}

// issueFieldNames are the custom fields of a project's issues. Only an
// administrator may list them, and a project's record leaves out those that all
// projects have, so for anyone else they are read off one issue of each tracker.
func (t *tracker) issueFieldNames(project int64) choices {
	return t.fieldNames("issue", "getIssue", project, func(ctx context.Context) (fields []named, err error) {
		var details projectDetails
		if project == 0 {
			details.Trackers, err = t.trackers().load(ctx)
		} else {
			details, err = t.projectDetails(ctx, project)
		}
		if err != nil {
			return nil, err
		}
		fields = details.CustomFields
		for _, kind := range details.Trackers {
			for _, scope := range slices.Compact([]int64{project, 0}) {
				s := newSelection(named{ID: scope})
				s.where("tracker_id", "=", decimal(kind.ID))
				found, exists, err := t.fieldsOfLatest(ctx, "issues", s.query)
				if err != nil {
					return nil, err
				}
				if fields = append(fields, found...); exists {
					break
				}
			}
		}
		return fields, nil
	})
}

func (t *tracker) timeFieldNames() choices {
	return t.fieldNames("time_entry", "listTimeEntries", 0, func(ctx context.Context) ([]named, error) {
		fields, _, err := t.fieldsOfLatest(ctx, "time_entries", nil)
		return fields, err
	})
}

func (t *tracker) fieldsOfLatest(ctx context.Context, resource string, query url.Values) (fields []named, exists bool, err error) {
	records, _, err := getPage[struct {
		Fields []named `json:"custom_fields"`
	}](ctx, t, "/"+resource+".json", query, resource, 0, 1)
	if len(records) == 0 {
		return nil, false, err
	}
	return records[0].Fields, true, nil
}

func (t *tracker) fieldNames(kind, tool string, project int64, infer func(context.Context) ([]named, error)) choices {
	return choices{"custom_fields", tool, project, func(ctx context.Context) (fields []named, err error) {
		defined, err := get[[]struct {
			named
			Kind string `json:"customized_type"`
		}](ctx, t, "/custom_fields.json", nil, "custom_fields")
		if kit.HasStatus(err, http.StatusForbidden) {
			fields, err = infer(ctx)
		}
		for _, field := range defined {
			if field.Kind == kind {
				fields = append(fields, field.named)
			}
		}
		return distinct(fields), err
	}}
}

// customFields adds the values of custom fields, by name or id, to changes.
func (c *changes[T]) customFields(given map[string]any, find func(kit.Ref) (named, error), read func(T) []customValue) {
	fields, err := customValues(given, find)
	c.fail(err)
	for _, field := range fields {
		c.attributes["custom_fields"] = fields
		c.expect("custom_fields."+field.Name, strings.Join(field.values(), ", "), func(record T) string {
			return strings.Join(valuesOf(read(record), field.ID), ", ")
		})
	}
}

func customValues(given map[string]any, find func(kit.Ref) (named, error)) ([]customValue, error) {
	var fields []customValue
	for _, name := range slices.Sorted(maps.Keys(given)) {
		ref := kit.Ref(strings.TrimSpace(name))
		field, err := find(ref)
		// An id reaches a field that the account could not find out about.
		if id, isID := ref.ID(); isID && errors.Is(err, errUnknown) {
			field, err = named{id, string(ref)}, nil
		}
		if err != nil {
			return nil, err
		}
		value, err := storedForm(name, given[name])
		if err != nil {
			return nil, err
		}
		fields = append(fields, customValue{field.ID, field.Name, value})
	}
	return fields, nil
}

// storedForm turns a value into a string, or a list of them.
func storedForm(name string, value any) (any, error) {
	items, isList := value.([]any)
	if !isList {
		return customText(name, value)
	}
	texts := make([]any, len(items))
	for i, item := range items {
		var err error
		if texts[i], err = customText(name, item); err != nil {
			return nil, err
		}
	}
	return texts, nil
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
