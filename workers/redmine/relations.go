package redmine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"speedwave/workers/kit"
)

type relation struct {
	ID        int64  `json:"id"`
	IssueID   int64  `json:"issue_id"`
	IssueToID int64  `json:"issue_to_id"`
	Type      string `json:"relation_type"`
	Delay     int    `json:"delay,omitempty"`
}

type ofIssue struct {
	Issue int64 `json:"issue" minimum:"1"`
}

type issuePartList struct {
	ofIssue
	kit.Paging
}

// listRelations reads the issue: the relations' own endpoint needs the right to manage them.
func (t *tracker) listRelations(ctx context.Context, in issuePartList) ([]relation, error) {
	found, err := t.issue(ctx, in.Issue, "relations")
	if err != nil {
		return nil, err
	}
	return kit.Cut(in.Paging, found.Relations)
}

type newRelation struct {
	ofIssue
	To    int64  `json:"to" minimum:"1"`
	Type  string `json:"type,omitempty" enum:"relates,duplicates,duplicated,blocks,blocked,precedes,follows,copied_to,copied_from"`
	Delay int    `json:"delay,omitempty" jsonschema:"days, for precedes and follows"`
}

func (t *tracker) createRelation(ctx context.Context, in newRelation) (relation, error) {
	if in.Delay != 0 && in.Type != "precedes" && in.Type != "follows" {
		return relation{}, errors.New("delay: applies only to the types precedes and follows")
	}
	wanted := relation{IssueID: in.Issue, IssueToID: in.To, Type: cmp.Or(in.Type, "relates"), Delay: in.Delay}
	r := enveloped(http.MethodPost, fmt.Sprintf("/issues/%d/relations.json", in.Issue), "relation", wanted)
	created, _, err := call[relation](ctx, t, r, "relation")
	return created, about(issueLabel(in.Issue), err)
}
