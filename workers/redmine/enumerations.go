package redmine

import (
	"context"
	"slices"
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

const (
	statusesPath   = "/issue_statuses.json"
	trackersPath   = "/trackers.json"
	prioritiesPath = "/enumerations/issue_priorities.json"
	activitiesPath = "/enumerations/time_entry_activities.json"
)

func (t *tracker) listStatuses(ctx context.Context, _ struct{}) ([]status, error) {
	return get[[]status](ctx, t, statusesPath, nil, "issue_statuses")
}

func (t *tracker) listTrackers(ctx context.Context, _ struct{}) ([]named, error) {
	return get[[]named](ctx, t, trackersPath, nil, "trackers")
}

func (t *tracker) listPriorities(ctx context.Context, _ struct{}) ([]option, error) {
	return t.activeOptions(ctx, prioritiesPath, "issue_priorities")
}

func (t *tracker) listActivities(ctx context.Context, _ struct{}) ([]option, error) {
	return t.activeOptions(ctx, activitiesPath, "time_entry_activities")
}

func (t *tracker) activeOptions(ctx context.Context, path, key string) ([]option, error) {
	all, err := get[[]option](ctx, t, path, nil, key)
	return slices.DeleteFunc(all, func(o option) bool { return o.Active != nil && !*o.Active }), err
}

func (t *tracker) listCategories(ctx context.Context, in inProject) ([]named, error) {
	project, err := t.listedProject(ctx, in.Project, anotherProject)
	if err != nil {
		return nil, err
	}
	return t.categories(project.ID).load(ctx)
}

func (t *tracker) statuses() choices {
	return choices{argument: "status", tool: "listStatuses", load: t.names(statusesPath, "issue_statuses")}
}

func (t *tracker) trackers() choices {
	return choices{argument: "tracker", tool: "listTrackers", load: t.names(trackersPath, "trackers")}
}

func (t *tracker) priorities() choices {
	return choices{argument: "priority", tool: "listPriorities", load: t.names(prioritiesPath, "issue_priorities")}
}

func (t *tracker) activities() choices {
	return choices{argument: "activity", tool: "listActivities", load: t.names(activitiesPath, "time_entry_activities")}
}

func (t *tracker) versions(project int64) choices {
	return choices{"version", "listVersions", project, t.names(versionsPath(project), "versions")}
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
