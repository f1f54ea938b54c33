package redmine

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"strings"

	"speedwave/workers/kit"
)

type timeEntry struct {
	reference
	Project      named         `json:"project"`
	Issue        reference     `json:"issue,omitzero"`
	User         named         `json:"user"`
	Activity     named         `json:"activity"`
	Hours        hours         `json:"hours"`
	SpentOn      string        `json:"spent_on"`
	Comments     string        `json:"comments"`
	CustomFields []customValue `json:"custom_fields,omitempty"`
}

// hours is a number, which Redmine 6.0.0 and 6.0.1 send as a fraction: "3/2".
type hours float64

func (h *hours) UnmarshalJSON(data []byte) error {
	number, ok := new(big.Rat).SetString(strings.Trim(string(data), `"`))
	if !ok {
		return fmt.Errorf("hours: %.20s is no number", data)
	}
	value, _ := number.Float64()
	*h = hours(value)
	return nil
}

type timeFilter struct {
	inScope
	Issue    int64   `json:"issue,omitempty" minimum:"1"`
	User     kit.Ref `json:"user,omitempty" jsonschema:"name, login, id or \"me\""`
	Activity kit.Ref `json:"activity,omitempty"`
	From     string  `json:"from,omitempty" jsonschema:"YYYY-MM-DD"`
	To       string  `json:"to,omitempty"`
	kit.Paging
}

func (t *tracker) listTimeEntries(ctx context.Context, in timeFilter) ([]timeEntry, error) {
	project, err := t.projectOfTime(ctx, in.Project, in.Issue, t.scope)
	if err != nil {
		return nil, err
	}
	s := newSelection(project)
	s.query.Set("sort", "spent_on:desc")
	if in.Issue != 0 {
		s.where("issue_id", "=", decimal(in.Issue))
	}
	if err := cmp.Or(
		s.whereIs("user_id", in.User, t.amongPeople(ctx, "user", project.ID)),
		s.whereIs("activity_id", in.Activity, t.among(ctx, t.all(activities))),
		s.whereBetween("spent_on", "", in.From, in.To),
	); err != nil {
		return nil, err
	}
	return list[timeEntry](ctx, t, "/time_entries.json", s.query, "time_entries", in.Paging)
}

// projectOfTime prefers the issue's own project to the default one.
func (t *tracker) projectOfTime(ctx context.Context, ref kit.Ref, issue int64, find func(context.Context, kit.Ref) (named, error)) (named, error) {
	if issue == 0 || ref != "" {
		return find(ctx, ref)
	}
	found, err := t.issue(ctx, issue)
	return found.Project, err
}

type timeFields struct {
	Issue        int64          `json:"issue,omitempty" minimum:"1"`
	Activity     *kit.Ref       `json:"activity,omitempty"`
	SpentOn      *string        `json:"spent_on,omitempty" jsonschema:"YYYY-MM-DD"`
	Comments     *string        `json:"comments,omitempty"`
	User         *kit.Ref       `json:"user,omitempty" jsonschema:"to log for someone else"`
	CustomFields map[string]any `json:"custom_fields,omitempty" jsonschema:"values by field name"`
}

func (t *tracker) timeChanges(ctx context.Context, project int64, hours *float64, in timeFields) *changes[timeEntry] {
	c := newChanges[timeEntry]()
	c.number("hours", hours, func(e timeEntry) float64 { return float64(e.Hours) })
	c.date("spent_on", in.SpentOn, func(e timeEntry) string { return e.SpentOn })
	c.text("comments", in.Comments, func(e timeEntry) string { return e.Comments })
	c.link("activity", "activity_id", in.Activity, t.among(ctx, t.projectActivities(project)), func(e timeEntry) named { return e.Activity })
	c.link("user", "user_id", in.User, t.amongPeople(ctx, "user", project), func(e timeEntry) named { return e.User })
	custom, err := t.customArguments(ctx, t.timeCustomFields(project), in.CustomFields)
	c.fail(err)
	c.customFields(custom, func(e timeEntry) []customValue { return e.CustomFields })
	if in.Issue != 0 {
		c.link("issue", "issue_id", new(kit.Ref(decimal(in.Issue))), issueNumber("issue"), func(e timeEntry) named { return e.Issue.named() })
	}
	return c
}

type newTimeEntry struct {
	Hours float64 `json:"hours" minimum:"0"`
	inProject
	timeFields
}

func (t *tracker) createTimeEntry(ctx context.Context, in newTimeEntry) (timeEntry, error) {
	project, err := t.projectOfTime(ctx, in.Project, in.Issue, t.project)
	if err != nil {
		return timeEntry{}, err
	}
	c := t.timeChanges(ctx, project.ID, &in.Hours, in.timeFields)
	c.attributes["project_id"] = project.ID
	label := func(e timeEntry) string { return "time entry " + decimal(e.ID) }
	return create(ctx, t, "/time_entries.json", "time_entry", c, label)
}

type timeEntryUpdate struct {
	byID
	Hours *float64 `json:"hours,omitempty" minimum:"0"`
	timeFields
	OldComments string `json:"old_comments,omitempty" jsonschema:"as they were read; needed to replace them"`
}

func (t *tracker) updateTimeEntry(ctx context.Context, in timeEntryUpdate) (timeEntry, error) {
	if in.Comments != nil {
		if err := t.textTurn.Acquire(ctx, 1); err != nil {
			return timeEntry{}, err
		}
		defer t.textTurn.Release(1)
	}
	label, path := "time entry "+decimal(in.ID), fmt.Sprintf("/time_entries/%d.json", in.ID)
	read := func() (timeEntry, error) { return get[timeEntry](ctx, t, path, nil, "time_entry") }
	before, err := read()
	if err != nil {
		return timeEntry{}, about(label, err)
	}
	c := t.timeChanges(ctx, before.Project.ID, in.Hours, in.timeFields)
	c.replaces("comments", before.Comments, in.OldComments)
	return update(ctx, t, label, path, "time_entry", c, read)
}
