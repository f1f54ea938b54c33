package gitlab

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

// triage is what merge requests and issues share when they are created or changed.
type triage struct {
	Description *string  `json:"description,omitempty"`
	Labels      []string `json:"labels,omitempty" jsonschema:"replaces all labels"`
	Assignees   []string `json:"assignees,omitempty" jsonschema:"usernames, or me; replaces all"`
	Milestone   *string  `json:"milestone,omitempty" jsonschema:"its title; empty for none"`
}

// amendment holds the arguments that only a change of a merge request or issue has.
type amendment struct {
	Title              string   `json:"title,omitempty"`
	State              string   `json:"state,omitempty" enum:"opened,closed"`
	AddLabels          []string `json:"add_labels,omitempty"`
	RemoveLabels       []string `json:"remove_labels,omitempty"`
	DescriptionVersion string   `json:"description_version,omitempty" jsonschema:"as it was read; needed to replace a description"`
}

// An edit is the body that creates or changes a merge request or issue, which take the same names for what they share.
type edit struct {
	gl.UpdateMergeRequestOptions
	SourceBranch string  `json:"source_branch,omitempty"`
	DueDate      *string `json:"due_date,omitempty"`
	Confidential *bool   `json:"confidential,omitempty"`
}

// A target is where an edit goes. One that exists has a getter, the tool that reads it; any other is a list to add to.
type target struct {
	inProject
	path, getter string
}

// save adds the shared arguments to an edit and sends it. It respells their names as GitLab has them, for compare.
func save[T any](ctx context.Context, g *instance, to target, e edit, t *triage, a *amendment) (none T, _ error) {
	errs := [6]error{refuseQuickActions("description", t.Description)}
	e.AssigneeIDs, errs[1] = g.users(ctx, to.inProject, "assignees", t.Assignees)
	t.Labels, errs[2] = g.labels(ctx, to.inProject, "labels", t.Labels, true)
	a.AddLabels, errs[3] = g.labels(ctx, to.inProject, "add_labels", a.AddLabels, true)
	a.RemoveLabels, errs[4] = g.labels(ctx, to.inProject, "remove_labels", a.RemoveLabels, false)
	if t.Milestone != nil {
		found, err := g.milestone(ctx, to.inProject, *t.Milestone)
		e.MilestoneID, t.Milestone, errs[5] = &found.ID, &found.Title, err
	}
	e.Title, e.Description = given(a.Title), t.Description
	e.StateEvent = given(map[string]string{"opened": "reopen", "closed": "close"}[a.State])
	e.Labels, e.AddLabels, e.RemoveLabels = labelList(t.Labels), labelList(a.AddLabels), labelList(a.RemoveLabels)
	switch err := cmp.Or(errs[:]...); {
	case err != nil:
		return none, err
	case to.getter == "":
		return send[T](ctx, g, http.MethodPost, to.path, e)
	case t.Description != nil:
		if err := g.descriptionTurn.Acquire(ctx, 1); err != nil {
			return none, err
		}
		defer g.descriptionTurn.Release(1)
		if err := g.checkDescription(ctx, to, *t.Description, a.DescriptionVersion); err != nil {
			return none, err
		}
	}
	return send[T](ctx, g, http.MethodPut, to.path, e)
}

// tracked is what merge requests and issues share as results.
type tracked struct {
	IID       int64    `json:"iid"`
	Title     string   `json:"title"`
	State     string   `json:"state"`
	Author    name     `json:"author"`
	Assignees []name   `json:"assignees"`
	Labels    []string `json:"labels"`
	Milestone name     `json:"milestone,omitempty"`
	CreatedAt moment   `json:"created_at"`
	UpdatedAt moment   `json:"updated_at"`
	WebURL    string   `json:"web_url"`
}

// outcome is embedded in the result of a change.
type outcome struct {
	Ignored []string `json:"ignored,omitempty" jsonschema:"arguments that GitLab accepted but did not apply, for lack of permission or licence"`
}

// compare adds the shared arguments to applied, and reports those that GitLab dropped while it answered with success.
// The model sees the notice even if the script drops the result.
func (t triage) compare(ctx context.Context, a amendment, got tracked, applied map[string]bool) (o outcome) {
	has := func(label string) bool { return slices.Contains(got.Labels, label) }
	applied["state"] = a.State == "" || a.State == got.State
	applied["assignees"] = sameSet(t.Assignees, got.Assignees)
	applied["milestone"] = t.Milestone == nil || *t.Milestone == string(got.Milestone)
	applied["labels"] = a.AddLabels != nil || a.RemoveLabels != nil || sameSet(t.Labels, got.Labels)
	applied["add_labels"] = includes(got.Labels, a.AddLabels)
	applied["remove_labels"] = !slices.ContainsFunc(a.RemoveLabels, has)
	maps.DeleteFunc(applied, func(_ string, done bool) bool { return done })
	if o.Ignored = slices.Sorted(maps.Keys(applied)); o.Ignored != nil {
		kit.Notice(ctx, "GitLab ignored %s, for lack of permission or licence; the rest was saved", strings.Join(o.Ignored, ", "))
	}
	return o
}

// sameSet also holds if nothing was asked for.
func sameSet[T ~string](asked []string, got []T) bool {
	return asked == nil || includes(got, asked) && includes(asked, got)
}

func includes[A, B ~string](all []A, wanted []B) bool {
	return !slices.ContainsFunc(wanted, func(one B) bool { return !slices.Contains(all, A(one)) })
}

// listFilter is what merge requests and issues share when they are listed.
type listFilter struct {
	Author       string   `json:"author,omitempty" jsonschema:"username, or me"`
	Assignee     string   `json:"assignee,omitempty" jsonschema:"username, me, None or Any"`
	Labels       []string `json:"labels,omitempty"`
	Milestone    string   `json:"milestone,omitempty"`
	Search       string   `json:"search,omitempty" jsonschema:"text in the title or description"`
	UpdatedAfter string   `json:"updated_after,omitempty" jsonschema:"ISO 8601"`
	kit.Paging
}

// wildcard returns None or Any, or nothing if value is neither.
func wildcard(value string) string {
	return map[string]string{"none": "None", "any": "Any"}[strings.ToLower(strings.TrimSpace(value))]
}

// find lists merge requests or issues. It looks every name up, as GitLab answers a misspelt one with an empty list.
func find[T any](ctx context.Context, g *instance, in inProject, path string, f listFilter, q filters) ([]T, error) {
	errs := make([]error, 3)
	idOf := func(field, name string) string {
		if name == "" || wildcard(name) != "" && field != "author" {
			return wildcard(name)
		}
		found, err := g.user(ctx, in, field, name)
		errs = append(errs, err)
		return strconv.FormatInt(found.ID, 10)
	}
	if wildcard(f.Author) != "Any" { // everything has an author
		q.Author = idOf("author", f.Author)
	}
	q.Assignee, q.Reviewer = idOf("assignee", f.Assignee), idOf("reviewer", q.Reviewer)
	if q.Labels = f.Labels; len(f.Labels) != 1 || wildcard(f.Labels[0]) == "" {
		q.Labels, errs[0] = g.labels(ctx, in, "labels", f.Labels, false)
	}
	if q.Milestone = wildcard(f.Milestone); q.Milestone == "" {
		found, err := g.milestone(ctx, in, f.Milestone)
		q.Milestone, errs[1] = found.Title, err
	}
	q.UpdatedAfter, errs[2] = timeArgument("updated_after", f.UpdatedAfter)
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	q.Search = f.Search
	return list[T](ctx, g, path, q, f.Paging)
}
