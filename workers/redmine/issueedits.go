package redmine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"speedwave/workers/kit"
)

// issueFields are those that both createIssue and updateIssue take.
type issueFields struct {
	Description    *string        `json:"description,omitempty"`
	Tracker        *kit.Ref       `json:"tracker,omitempty"`
	Status         *kit.Ref       `json:"status,omitempty"`
	Priority       *kit.Ref       `json:"priority,omitempty"`
	Assignee       *kit.Ref       `json:"assignee,omitempty" jsonschema:"name, login, id or \"me\""`
	Version        *kit.Ref       `json:"version,omitempty"`
	Category       *kit.Ref       `json:"category,omitempty"`
	Parent         *kit.Ref       `json:"parent,omitempty" jsonschema:"an issue's id"`
	StartDate      *string        `json:"start_date,omitempty" jsonschema:"YYYY-MM-DD"`
	DueDate        *string        `json:"due_date,omitempty"`
	DoneRatio      *float64       `json:"done_ratio,omitempty" jsonschema:"0 to 100"`
	EstimatedHours *float64       `json:"estimated_hours,omitempty" jsonschema:"0 for none"`
	IsPrivate      *bool          `json:"is_private,omitempty"`
	CustomFields   map[string]any `json:"custom_fields,omitempty" jsonschema:"values by field name"`
}

func (t *tracker) issueChanges(ctx context.Context, project int64, subject *string, in issueFields) *changes[fullIssue] {
	c := newChanges[fullIssue]()
	c.text("subject", subject, func(i fullIssue) string { return i.Subject })
	c.text("description", in.Description, func(i fullIssue) string { return i.Description })
	c.date("start_date", in.StartDate, func(i fullIssue) string { return i.StartDate })
	c.date("due_date", in.DueDate, func(i fullIssue) string { return i.DueDate })
	c.number("done_ratio", in.DoneRatio, func(i fullIssue) float64 { return float64(i.DoneRatio) })
	c.number("estimated_hours", in.EstimatedHours, func(i fullIssue) float64 { return i.EstimatedHours })
	if in.EstimatedHours != nil && *in.EstimatedHours == 0 {
		c.attributes["estimated_hours"] = ""
	}
	c.link("tracker", "tracker_id", in.Tracker, t.among(ctx, t.projectTrackers(project)), func(i fullIssue) named { return i.Tracker })
	c.link("status", "status_id", in.Status, t.among(ctx, t.all(statuses)), func(i fullIssue) named { return i.Status.named })
	c.link("priority", "priority_id", in.Priority, t.among(ctx, t.all(priorities)), func(i fullIssue) named { return i.Priority })
	c.link("assignee", "assigned_to_id", in.Assignee, t.amongPeople(ctx, "assignee", project), func(i fullIssue) named { return i.AssignedTo })
	c.link("version", "fixed_version_id", in.Version, t.among(ctx, t.versions(project)), func(i fullIssue) named { return i.FixedVersion })
	c.link("category", "category_id", in.Category, t.among(ctx, t.categories(project)), func(i fullIssue) named { return i.Category })
	c.link("parent", "parent_issue_id", in.Parent, issueNumber("parent"), func(i fullIssue) named { return i.Parent.named() })
	if in.IsPrivate != nil {
		c.attributes["is_private"] = *in.IsPrivate
		c.expect("is_private", strconv.FormatBool(*in.IsPrivate), func(i fullIssue) string { return strconv.FormatBool(i.IsPrivate) })
	}
	custom, err := t.customArguments(ctx, t.issueCustomFields(project), in.CustomFields)
	c.fail(err)
	c.customFields(custom, func(i fullIssue) []customValue { return i.CustomFields })
	return c
}

func issueNumber(argument string) func(kit.Ref) (named, error) {
	return func(ref kit.Ref) (named, error) {
		id, ok := idOf(ref)
		if !ok {
			return named{}, fmt.Errorf("%s: must be the id of an issue; searchIssues finds one by its text", argument)
		}
		return named{ID: id}, nil
	}
}

func (r reference) named() named {
	if r.ID == 0 {
		return named{}
	}
	return named{r.ID, "#" + decimal(r.ID)}
}

type newIssue struct {
	inProject
	Subject string `json:"subject"`
	issueFields
}

func (t *tracker) createIssue(ctx context.Context, in newIssue) (issue, error) {
	project, err := t.project(ctx, in.Project)
	if err != nil {
		return issue{}, err
	}
	c := t.issueChanges(ctx, project.ID, &in.Subject, in.issueFields)
	if in.IsPrivate != nil && *in.IsPrivate {
		c.fail(t.checkPrivacy(ctx, "is_private", project, anyIssuePrivate, ownIssuePrivate))
	}
	label := func(i fullIssue) string { return issueLabel(i.ID) }
	created, err := create(ctx, t, fmt.Sprintf("/projects/%d/issues.json", project.ID), "issue", c, label)
	return created.issue, err
}

type issueUpdate struct {
	byID
	Subject *string `json:"subject,omitempty"`
	issueFields
	Project kit.Ref `json:"project,omitempty" jsonschema:"moves the issue"`
	Notes   string  `json:"notes,omitempty" jsonschema:"a comment to add"`
}

func (t *tracker) updateIssue(ctx context.Context, in issueUpdate) (issue, error) {
	before, err := t.issue(ctx, in.ID, "journals", "allowed_statuses")
	if err != nil {
		return issue{}, err
	}
	project := before.Project
	if in.Project != "" {
		if project, err = t.project(ctx, in.Project); err != nil {
			return issue{}, err
		}
	}
	c := t.issueChanges(ctx, project.ID, in.Subject, in.issueFields)
	if in.Project != "" {
		c.link("project", "project_id", &in.Project, func(kit.Ref) (named, error) { return project, nil }, func(i fullIssue) named { return i.Project })
	}
	addNotes(c, before, in.Notes, false)
	if in.IsPrivate != nil && *in.IsPrivate && !before.IsPrivate {
		c.fail(t.checkIssuePrivacy(ctx, project, before.Author))
	}
	// Another tracker or project has another workflow.
	sameWorkflow := project.ID == before.Project.ID && (in.Tracker == nil || c.attributes["tracker_id"] == before.Tracker.ID)
	if status, ok := c.attributes["status_id"].(int64); ok && sameWorkflow {
		c.fail(checkTransition(before, status))
	}
	after, err := t.saveIssue(ctx, in.ID, c)
	return after.issue, err
}

// checkTransition refuses a status that Redmine would ignore, before a comment
// that announces it goes out. Redmine lists the allowed ones from version 5.0.
func checkTransition(current fullIssue, status int64) error {
	allowed := current.AllowedStatuses
	if allowed == nil || status == current.Status.ID || slices.ContainsFunc(allowed, func(n named) bool { return n.ID == status }) {
		return nil
	}
	names := choices{tool: "getIssue"}.enumerate(allowed, named.name)
	return fmt.Errorf("status: Redmine would ignore this change from %q, because of the workflow, an open subtask or a blocking issue; nothing was changed; allowed: %s", current.Status.Name, names)
}

type comment struct {
	byID
	Notes   string `json:"notes"`
	Private bool   `json:"private,omitempty"`
}

func (t *tracker) commentIssue(ctx context.Context, in comment) (journal, error) {
	if tidy(in.Notes) == "" {
		return journal{}, errors.New("notes: is empty")
	}
	before, err := t.issue(ctx, in.ID, "journals")
	if err != nil {
		return journal{}, err
	}
	c := newChanges[fullIssue]()
	addNotes(c, before, in.Notes, in.Private)
	if in.Private {
		c.fail(t.checkPrivacy(ctx, "private", before.Project, notesPrivate))
	}
	after, err := t.saveIssue(ctx, in.ID, c)
	return addedJournal(before, after, in.Notes), err
}

func addNotes(c *changes[fullIssue], before fullIssue, notes string, private bool) {
	if tidy(notes) == "" {
		return
	}
	c.attributes["notes"] = notes
	c.expect("notes", notes, func(after fullIssue) string { return addedJournal(before, after, notes).Notes })
	if private {
		c.attributes["private_notes"] = true
		c.expect("private", "", func(after fullIssue) string {
			if added := addedJournal(before, after, notes); added.ID != 0 && !added.PrivateNotes {
				return "public"
			}
			return ""
		})
	}
}

// addedJournal finds the new journal with these notes, or returns the zero one.
func addedJournal(before, after fullIssue, notes string) journal {
	for _, candidate := range after.Journals {
		if tidy(candidate.Notes) == tidy(notes) && !slices.ContainsFunc(before.Journals, func(old journal) bool { return old.ID == candidate.ID }) {
			return candidate
		}
	}
	return journal{}
}

func (t *tracker) saveIssue(ctx context.Context, id int64, c *changes[fullIssue]) (fullIssue, error) {
	return update(ctx, t, issueLabel(id), issuePath(id), "issue", c, func() (fullIssue, error) {
		return t.issue(ctx, id, "journals", "attachments")
	})
}
