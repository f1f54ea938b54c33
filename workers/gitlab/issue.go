package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

type issueSummary struct {
	tracked
	DueDate      string `json:"due_date,omitempty"`
	ClosedAt     moment `json:"closed_at,omitempty"`
	Confidential bool   `json:"confidential,omitempty"`
}

type issueQuery struct {
	inProject
	State string `json:"state,omitempty" enum:"opened,closed,all" jsonschema:"default all"`
	listFilter
}

func (g *instance) listIssues(ctx context.Context, in issueQuery) ([]issueSummary, error) {
	return find[issueSummary](ctx, g, in.inProject, g.at(in.inProject, "/issues"), in.listFilter, filters{State: in.State})
}

type issue struct {
	issueSummary
	described
	Notes []note `json:"notes"`
}

func (g *instance) getIssue(ctx context.Context, in numbered) (issue, error) {
	found, err := get[issue](ctx, g, g.at(in.inProject, "/issues/%d", in.IID), nil)
	if err == nil {
		found.described = describedAs(found.Description)
		found.Notes, err = g.notes(ctx, g.at(in.inProject, "/issues/%d/notes", in.IID), whole)
	}
	return found, err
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
func (g *instance) writeIssue(ctx context.Context, to target, fields issueFields, a amendment) (changedIssue, error) {
	body := edit{Confidential: fields.Confidential}
	if fields.DueDate != nil {
		body.DueDate = new(strings.TrimSpace(*fields.DueDate))
		if _, err := time.Parse(time.DateOnly, *body.DueDate); err != nil && *body.DueDate != "" {
			return changedIssue{}, fmt.Errorf("due_date: %q is not a date such as 2027-03-28", *fields.DueDate)
		}
	}
	changed, err := save[issueSummary](ctx, g, to, body, &fields.triage, &a)
	if err != nil {
		return changedIssue{}, err
	}
	return changedIssue{changed, fields.compare(ctx, a, changed.tracked, map[string]bool{
		"due_date":     body.DueDate == nil || *body.DueDate == changed.DueDate,
		"confidential": fields.Confidential == nil || *fields.Confidential == changed.Confidential,
	})}, nil
}

type newIssue struct {
	inProject
	Title string `json:"title"`
	issueFields
}

func (g *instance) createIssue(ctx context.Context, in newIssue) (changedIssue, error) {
	to := target{inProject: in.inProject, path: g.at(in.inProject, "/issues")}
	return g.writeIssue(ctx, to, in.issueFields, amendment{Title: in.Title})
}

type issueChange struct {
	numbered
	amendment
	issueFields
}

func (g *instance) updateIssue(ctx context.Context, in issueChange) (changedIssue, error) {
	to := target{in.inProject, g.at(in.inProject, "/issues/%d", in.IID), "getIssue"}
	return g.writeIssue(ctx, to, in.issueFields, in.amendment)
}

func (g *instance) createIssueNote(ctx context.Context, in comment) (note, error) {
	return g.comment(ctx, g.at(in.inProject, "/issues/%d/notes", in.IID), in.Body)
}

type label struct {
	Name        string `json:"name"`
	Color       string `json:"color" jsonschema:"#RRGGBB or a CSS colour name"`
	Description string `json:"description,omitempty"`
}

func (g *instance) listLabels(ctx context.Context, in nameQuery) ([]label, error) {
	textOf := func(l label) string { return l.Name + " " + l.Description }
	return search(ctx, g, g.at(in.inProject, "/labels"), nil, in.Search, in.Paging, textOf)
}

type newLabel struct {
	inProject
	label
}

func (g *instance) createLabel(ctx context.Context, in newLabel) (label, error) {
	return send[label](ctx, g, http.MethodPost, g.at(in.inProject, "/labels"), in.label)
}
