package redmine

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"speedwave/workers/kit"
)

// fieldDefinition is a custom field as an administrator sees it.
type fieldDefinition struct {
	named
	Kind    string `json:"customized_type"`
	Format  string `json:"field_format"`
	Options []struct {
		Value string `json:"value"`
		Label string `json:"label"`
	} `json:"possible_values"`
}

// fieldDefinitions returns all custom fields, or none if the account is no administrator's.
func (t *tracker) fieldDefinitions(ctx context.Context, since time.Time) ([]fieldDefinition, error) {
	return kit.Cached(ctx, &t.lookups, "custom fields", since, func(ctx context.Context) ([]fieldDefinition, error) {
		defined, err := get[[]fieldDefinition](ctx, t, "/custom_fields.json", nil, "custom_fields")
		if kit.HasStatus(err, http.StatusForbidden) {
			return nil, nil
		}
		return defined, err
	})
}

// fieldDefinition returns one custom field, or the zero value if the account may not see it.
func (t *tracker) fieldDefinition(ctx context.Context, id int64, since time.Time) (fieldDefinition, error) {
	defined, err := t.fieldDefinitions(ctx, since)
	if i := slices.IndexFunc(defined, func(d fieldDefinition) bool { return d.ID == id }); i >= 0 {
		return defined[i], nil
	}
	return fieldDefinition{}, err
}

// issueCustomFields are the custom fields of a project's issues. Only an
// administrator may list them, and a project's record leaves out those that all
// projects have, so for anyone else they are read off one issue of each tracker.
func (t *tracker) issueCustomFields(project int64) choices {
	return t.fieldNames("issue", "getIssue", project, func(ctx context.Context) (fields []named, err error) {
		var details projectDetails
		if project == 0 {
			details.Trackers, err = t.all(trackers).load(ctx)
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

func (t *tracker) timeCustomFields(project int64) choices {
	return t.fieldNames("time_entry", "listTimeEntries", project, func(ctx context.Context) ([]named, error) {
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
		defined, err := t.fieldDefinitions(ctx, time.Now())
		if defined == nil && err == nil {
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
