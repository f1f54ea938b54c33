package redmine

import (
	"context"
	"slices"

	"speedwave/workers/kit"
)

type status struct {
	named
	IsClosed bool `json:"is_closed"`
}

// option is a priority or an activity.
type option struct {
	named
	IsDefault bool  `json:"is_default"`
	Active    *bool `json:"active,omitempty"`
}

// An enumeration is a list of the whole site: the argument that takes its names, the tool that shows it, and
// its place in the API.
type enumeration struct{ argument, tool, path, key string }

var (
	statuses   = enumeration{"status", "listStatuses", "/issue_statuses.json", "issue_statuses"}
	trackers   = enumeration{"tracker", "listTrackers", "/trackers.json", "trackers"}
	priorities = enumeration{"priority", "listPriorities", "/enumerations/issue_priorities.json", "issue_priorities"}
	activities = enumeration{"activity", "listActivities", "/enumerations/time_entry_activities.json", "time_entry_activities"}
)

// lister returns the handler that lists an enumeration, without inactive options.
func lister[T any](e enumeration) func(*tracker, context.Context, struct{}) ([]T, error) {
	return func(t *tracker, ctx context.Context, _ struct{}) ([]T, error) {
		all, err := get[[]T](ctx, t, e.path, nil, e.key)
		return slices.DeleteFunc(all, func(item T) bool {
			o, isOption := any(item).(option)
			return isOption && o.Active != nil && !*o.Active
		}), err
	}
}

func (t *tracker) listCategories(ctx context.Context, in inProject) ([]named, error) {
	project, err := t.listedProject(ctx, in.Project, anotherProject)
	if err != nil {
		return nil, err
	}
	return t.categories(project.ID).load(ctx)
}

func (t *tracker) all(e enumeration) choices {
	return choices{argument: e.argument, tool: e.tool, load: t.names(e.path, e.key)}
}

func (t *tracker) versions(project int64) choices {
	return choices{"version", "listVersions", project, func(ctx context.Context) ([]named, error) {
		all, err := t.versionsOf(ctx, project)
		return kit.Each(all, func(v version) named { return named{v.ID, v.Name} }), err
	}}
}

func (t *tracker) names(path, key string) func(context.Context) ([]named, error) {
	return func(ctx context.Context) ([]named, error) { return get[[]named](ctx, t, path, nil, key) }
}

// The lists below come from the project's own record, which every member may
// read. Their separate endpoints are partly for administrators.

func (t *tracker) categories(project int64) choices {
	return t.projectChoices("category", project, func(p projectDetails) []named { return p.Categories })
}

func (t *tracker) projectTrackers(project int64) choices {
	return t.projectChoices("tracker", project, func(p projectDetails) []named { return p.Trackers })
}

func (t *tracker) projectActivities(project int64) choices {
	return t.projectChoices("activity", project, func(p projectDetails) []named { return p.Activities })
}

func (t *tracker) projectChoices(argument string, project int64, part func(projectDetails) []named) choices {
	return choices{argument, "getProject", project, func(ctx context.Context) ([]named, error) {
		details, err := t.projectDetails(ctx, project)
		return part(details), err
	}}
}
