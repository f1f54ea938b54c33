package gitlab

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

func issueTools() []kit.Tool {
	return []kit.Tool{
		kit.Read("listIssues", "List or search the GitLab issues of a project, newest first.", (*instance).listIssues),
		kit.Read("getIssue", "Get a GitLab issue with its description and comments.", (*instance).getIssue),
		kit.Write("createIssue", "Create a GitLab issue.", (*instance).createIssue),
		kit.Write("updateIssue", "Edit, close or reopen a GitLab issue, or set its assignees, labels, milestone and due date.", (*instance).updateIssue),
		kit.Write("createIssueNote", "Comment on a GitLab issue.", (*instance).createIssueNote),
		kit.Read("listLabels", "List the labels of a project, those of its groups included.", (*instance).listLabels),
		kit.Write("createLabel", "Create a label in a project.", (*instance).createLabel),
	}
}

type issueSummary struct {
	tracked
	DueDate      string `json:"due_date,omitempty"`
	ClosedAt     string `json:"closed_at,omitempty"`
	Confidential bool   `json:"confidential,omitempty"`
}

func issueSummaryOf(i *gl.Issue) issueSummary {
	summary := issueSummary{
		tracked: tracked{
			IID: i.IID, Title: i.Title, State: i.State, Labels: i.Labels, Milestone: milestoneTitle(i.Milestone),
			Assignees: kit.Each(i.Assignees, func(a *gl.IssueAssignee) string { return a.Username }),
			CreatedAt: stamp(i.CreatedAt), UpdatedAt: stamp(i.UpdatedAt), WebURL: i.WebURL,
		},
		ClosedAt: stamp(i.ClosedAt), Confidential: i.Confidential,
	}
	if i.Author != nil {
		summary.Author = i.Author.Username
	}
	if i.DueDate != nil {
		summary.DueDate = i.DueDate.String()
	}
	return summary
}

type issueQuery struct {
	inProject
	State string `json:"state,omitempty" enum:"opened,closed,all" jsonschema:"default all"`
	listFilter
}

func (g *instance) listIssues(ctx context.Context, in issueQuery) ([]issueSummary, error) {
	updatedAfter, err := timeArgument("updated_after", in.UpdatedAfter)
	if err := errors.Join(err, g.filterUser(ctx, "author", &in.Author), g.filterUser(ctx, "assignee", &in.Assignee)); err != nil {
		return nil, err
	}
	return collect(ctx, in.Paging, issueSummaryOf, func(page gl.ListOptions) ([]*gl.Issue, *gl.Response, error) {
		return g.api.Issues.ListProjectIssues(g.project(in.Project), &gl.ListProjectIssuesOptions{
			ListOptions: page, State: given(in.State), AuthorUsername: given(in.Author), AssigneeUsername: given(in.Assignee),
			Labels: labelList(in.Labels), Milestone: given(in.Milestone), Search: given(in.Search), UpdatedAfter: updatedAfter,
		}, gl.WithContext(ctx))
	})
}

type issue struct {
	issueSummary
	described
	Notes []note `json:"notes"`
}

func (g *instance) getIssue(ctx context.Context, in numbered) (issue, error) {
	found, _, err := g.api.Issues.GetIssue(g.project(in.Project), in.IID, gl.WithContext(ctx))
	if err != nil {
		return issue{}, err
	}
	notes, err := collect(ctx, everyNote, noteOf, func(page gl.ListOptions) ([]*gl.Note, *gl.Response, error) {
		return g.api.Notes.ListIssueNotes(g.project(in.Project), in.IID, &gl.ListIssueNotesOptions{ListOptions: page, Sort: new("asc")}, gl.WithContext(ctx))
	})
	return issue{issueSummaryOf(found), describedAs(found.Description), notes}, err
}

// issueFields can be given when an issue is created or changed.
type issueFields struct {
	triage
	DueDate      *string `json:"due_date,omitempty" jsonschema:"YYYY-MM-DD; empty for none"`
	Confidential *bool   `json:"confidential,omitempty"`
}

type changedIssue struct {
	issueSummary
	outcome
}

// writeIssue looks the names in fields up, sends the change, and reports what did not take.
func (g *instance) writeIssue(ctx context.Context, project string, fields issueFields, a amendment, send func(p plan, due *gl.ISOTime) (*gl.Issue, *gl.Response, error)) (changedIssue, error) {
	var due *gl.ISOTime
	if fields.DueDate != nil && *fields.DueDate != "" {
		day, err := time.Parse(time.DateOnly, strings.TrimSpace(*fields.DueDate))
		if err != nil {
			return changedIssue{}, fmt.Errorf("due_date: %q is not a date such as 2027-03-28", *fields.DueDate)
		}
		due = new(gl.ISOTime(day))
	}
	p, err := g.plan(ctx, project, fields.triage)
	if err != nil {
		return changedIssue{}, err
	}
	changed, err := one(issueSummaryOf)(send(p, due))
	if err != nil {
		return changedIssue{}, err
	}
	result := p.compare(a, changed.tracked)
	result.expect("due_date", fields.DueDate == nil || strings.TrimSpace(*fields.DueDate) == changed.DueDate)
	result.expect("confidential", fields.Confidential == nil || *fields.Confidential == changed.Confidential)
	result.report(ctx)
	return changedIssue{changed, result}, nil
}

type newIssue struct {
	inProject
	Title string `json:"title"`
	issueFields
}

func (g *instance) createIssue(ctx context.Context, in newIssue) (changedIssue, error) {
	project := g.project(in.Project)
	return g.writeIssue(ctx, project, in.issueFields, amendment{}, func(p plan, due *gl.ISOTime) (*gl.Issue, *gl.Response, error) {
		return g.api.Issues.CreateIssue(project, &gl.CreateIssueOptions{
			Title: &in.Title, Description: in.Description, Labels: labelList(in.Labels),
			AssigneeIDs: p.assignees.ids, MilestoneID: p.milestone, DueDate: due, Confidential: in.Confidential,
		}, gl.WithContext(ctx))
	})
}

type issueChange struct {
	numbered
	amendment
	issueFields
}

func (g *instance) updateIssue(ctx context.Context, in issueChange) (changedIssue, error) {
	project := g.project(in.Project)
	send := func(p plan, due *gl.ISOTime) (*gl.Issue, *gl.Response, error) {
		return g.api.Issues.UpdateIssue(project, in.IID, &gl.UpdateIssueOptions{
			Title: given(in.Title), Description: in.Description, StateEvent: in.stateEvent(),
			Labels: labelList(in.Labels), AddLabels: labelList(in.AddLabels), RemoveLabels: labelList(in.RemoveLabels),
			AssigneeIDs: p.assignees.ids, MilestoneID: p.milestone, DueDate: due, ResetDueDate: in.DueDate != nil && due == nil, Confidential: in.Confidential,
		}, gl.WithContext(ctx))
	}
	return replaceDescription(ctx, g, in.Description, in.DescriptionVersion, "getIssue", func() (string, error) {
		return one(func(i *gl.Issue) string { return i.Description })(g.api.Issues.GetIssue(project, in.IID, gl.WithContext(ctx)))
	}, func() (changedIssue, error) { return g.writeIssue(ctx, project, in.issueFields, in.amendment, send) })
}

func (g *instance) createIssueNote(ctx context.Context, in comment) (note, error) {
	if err := refuseQuickActions("body", &in.Body); err != nil {
		return note{}, err
	}
	return one(noteOf)(g.api.Notes.CreateIssueNote(g.project(in.Project), in.IID, &gl.CreateIssueNoteOptions{Body: &in.Body}, gl.WithContext(ctx)))
}

type label struct {
	Name        string `json:"name"`
	Color       string `json:"color" jsonschema:"#RRGGBB or a CSS colour name"`
	Description string `json:"description,omitempty"`
}

func labelOf(l *gl.Label) label { return label{l.Name, l.Color, l.Description} }

func (g *instance) listLabels(ctx context.Context, in nameQuery) ([]label, error) {
	return collect(ctx, in.Paging, labelOf, func(page gl.ListOptions) ([]*gl.Label, *gl.Response, error) {
		return g.api.Labels.ListLabels(g.project(in.Project), &gl.ListLabelsOptions{ListOptions: page, Search: given(in.Search)}, gl.WithContext(ctx))
	})
}

type newLabel struct {
	inProject
	label
}

func (g *instance) createLabel(ctx context.Context, in newLabel) (label, error) {
	options := &gl.CreateLabelOptions{Name: &in.Name, Color: &in.Color, Description: given(in.Description)}
	return one(labelOf)(g.api.Labels.CreateLabel(g.project(in.Project), options, gl.WithContext(ctx)))
}
