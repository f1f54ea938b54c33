package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

func reviewTools() []kit.Tool {
	return []kit.Tool{
		kit.Read("listMrDiffs", "List the changed files of a merge request, each with its diff, for code review.", (*instance).listMrDiffs),
		kit.Read("listMrCommits", "List the commits of a merge request, newest first, each with its title, author and date.", (*instance).listMrCommits),
		kit.Read("listMrDiscussions", "List the review threads of a merge request, with their file, line and whether they are resolved.", (*instance).listMrDiscussions),
		kit.Read("listMrNotes", "List the comments and system notes of a merge request, oldest first.", (*instance).listMrNotes),
		kit.Write("createMrNote", "Comment on a merge request, or reply in one of its threads.", (*instance).createMrNote),
		kit.Write("createMrDiscussion", "Start a review thread on a merge request, optionally as an inline comment on a line of its diff.", (*instance).createMrDiscussion),
		kit.Write("resolveMrDiscussion", "Mark a review thread as resolved, or reopen it.", (*instance).resolveMrDiscussion),
		kit.Write("approveMr", "Approve a merge request in the name of this account, and return who has approved and how many approvals are still needed.", (*instance).approveMr),
	}
}

type numberedList struct {
	numbered
	kit.Paging
}

// everyNote is well above the 5,000 comments that GitLab allows on a merge request or issue.
var everyNote = kit.Paging{Limit: 50_000}

// diffsPerPage is low because some releases of GitLab answer 500 to more than 30.
const diffsPerPage = 30

func (g *instance) listMrDiffs(ctx context.Context, in numberedList) ([]diff, error) {
	// The pages of a diff that GitLab has cut end like any others. The only sign is a plus after changes_count.
	m, err := g.mr(ctx, in.numbered)
	if err != nil {
		return nil, err
	}
	if m.MergeStatus == "preparing" && m.ChangesCount == "" {
		return nil, &kit.Error{Message: "GitLab is still working out the diff; try again in a few seconds", Retryable: true}
	}
	if kept, cut := strings.CutSuffix(m.ChangesCount, "+"); cut {
		if in.Limit == 0 {
			return nil, fmt.Errorf("the diff is past GitLab's limits, and it has only the first %[1]s files; pass limit: %[1]s for that part", kept)
		}
		kit.Notice(ctx, "GitLab has only the first %s files of this diff; more have changed", kept)
	}
	convert := func(d *gl.MergeRequestDiff) diff {
		converted := diffOf(&gl.Diff{Diff: d.Diff, NewPath: d.NewPath, OldPath: d.OldPath, AMode: d.AMode, BMode: d.BMode,
			NewFile: d.NewFile, RenamedFile: d.RenamedFile, DeletedFile: d.DeletedFile})
		converted.Omitted = converted.Omitted || d.Collapsed || d.TooLarge
		return converted
	}
	diffs, err := follow(ctx, in.Paging, convert, func(next gl.RequestOptionFunc) ([]*gl.MergeRequestDiff, *gl.Response, error) {
		options := &gl.ListMergeRequestDiffsOptions{ListOptions: gl.ListOptions{PerPage: diffsPerPage}}
		return g.api.MergeRequests.ListMergeRequestDiffs(g.project(in.Project), in.IID, options, gl.WithContext(ctx), next)
	})
	reportWithheld(ctx, diffs)
	return diffs, err
}

func (g *instance) listMrCommits(ctx context.Context, in numberedList) ([]commitSummary, error) {
	return collect(ctx, in.Paging, commitSummaryOf, func(page gl.ListOptions) ([]*gl.Commit, *gl.Response, error) {
		return g.api.MergeRequests.GetMergeRequestCommits(g.project(in.Project), in.IID, &gl.GetMergeRequestCommitsOptions{ListOptions: page}, gl.WithContext(ctx))
	})
}

type note struct {
	ID        int64  `json:"id"`
	Author    string `json:"author"`
	Body      string `json:"body"`
	CreatedAt string `json:"created_at"`
	System    bool   `json:"system,omitempty"`
	Internal  bool   `json:"internal,omitempty"`
}

func noteOf(n *gl.Note) note {
	return note{ID: n.ID, Author: n.Author.Username, Body: n.Body, CreatedAt: stamp(n.CreatedAt), System: n.System, Internal: n.Internal}
}

type discussion struct {
	ID       string `json:"id"`
	Resolved *bool  `json:"resolved,omitempty" jsonschema:"absent on a plain comment"`
	Path     string `json:"path,omitempty"`
	NewLine  int64  `json:"new_line,omitempty"`
	OldLine  int64  `json:"old_line,omitempty"`
	Notes    []note `json:"notes"`
}

func discussionOf(d *gl.Discussion) discussion {
	thread := discussion{ID: d.ID, Notes: kit.Each(d.Notes, noteOf)}
	for _, n := range d.Notes {
		if n.Resolvable {
			thread.Resolved = new(n.Resolved && (thread.Resolved == nil || *thread.Resolved))
		}
		if at := n.Position; at != nil && thread.Path == "" {
			thread.Path, thread.NewLine, thread.OldLine = cmp.Or(at.NewPath, at.OldPath), at.NewLine, at.OldLine
		}
	}
	return thread
}

func (g *instance) listMrDiscussions(ctx context.Context, in numberedList) ([]discussion, error) {
	return collect(ctx, in.Paging, discussionOf, func(page gl.ListOptions) ([]*gl.Discussion, *gl.Response, error) {
		return g.api.Discussions.ListMergeRequestDiscussions(g.project(in.Project), in.IID, &gl.ListMergeRequestDiscussionsOptions{ListOptions: page}, gl.WithContext(ctx))
	})
}

func (g *instance) listMrNotes(ctx context.Context, in numberedList) ([]note, error) {
	return collect(ctx, in.Paging, noteOf, func(page gl.ListOptions) ([]*gl.Note, *gl.Response, error) {
		return g.api.Notes.ListMergeRequestNotes(g.project(in.Project), in.IID, &gl.ListMergeRequestNotesOptions{ListOptions: page, Sort: new("asc")}, gl.WithContext(ctx))
	})
}

type comment struct {
	numbered
	Body string `json:"body" jsonschema:"Markdown"`
}

type mrComment struct {
	comment
	DiscussionID string `json:"discussion_id,omitempty" jsonschema:"the thread to reply in"`
}

func (g *instance) createMrNote(ctx context.Context, in mrComment) (note, error) {
	if err := refuseQuickActions("body", &in.Body); err != nil {
		return note{}, err
	}
	if in.DiscussionID != "" {
		options := &gl.AddMergeRequestDiscussionNoteOptions{Body: &in.Body}
		return one(noteOf)(g.api.Discussions.AddMergeRequestDiscussionNote(g.project(in.Project), in.IID, in.DiscussionID, options, gl.WithContext(ctx)))
	}
	return one(noteOf)(g.api.Notes.CreateMergeRequestNote(g.project(in.Project), in.IID, &gl.CreateMergeRequestNoteOptions{Body: &in.Body}, gl.WithContext(ctx)))
}

type newDiscussion struct {
	comment
	Path    string `json:"path,omitempty"`
	OldPath string `json:"old_path,omitempty" jsonschema:"if the file was renamed"`
	NewLine int64  `json:"new_line,omitempty" minimum:"1" jsonschema:"alone for an added line; with old_line for an unchanged one"`
	OldLine int64  `json:"old_line,omitempty" minimum:"1" jsonschema:"alone for a removed line"`
}

func (g *instance) createMrDiscussion(ctx context.Context, in newDiscussion) (discussion, error) {
	if err := refuseQuickActions("body", &in.Body); err != nil {
		return discussion{}, err
	}
	if (in.Path == "") != (in.NewLine == 0 && in.OldLine == 0) {
		return discussion{}, errors.New("an inline comment needs path together with new_line or old_line")
	}
	options := &gl.CreateMergeRequestDiscussionOptions{Body: &in.Body}
	if in.Path != "" {
		m, _, err := g.api.MergeRequests.GetMergeRequest(g.project(in.Project), in.IID, nil, gl.WithContext(ctx))
		if err != nil {
			return discussion{}, err
		}
		options.Position = &gl.PositionOptions{
			PositionType: new("text"), BaseSHA: &m.DiffRefs.BaseSha, StartSHA: &m.DiffRefs.StartSha, HeadSHA: &m.DiffRefs.HeadSha,
			NewPath: &in.Path, OldPath: new(cmp.Or(in.OldPath, in.Path)), NewLine: given(in.NewLine), OldLine: given(in.OldLine),
		}
	}
	return one(discussionOf)(g.api.Discussions.CreateMergeRequestDiscussion(g.project(in.Project), in.IID, options, gl.WithContext(ctx)))
}

type resolution struct {
	numbered
	DiscussionID string `json:"discussion_id"`
	Resolved     *bool  `json:"resolved,omitempty" jsonschema:"default true"`
}

func (g *instance) resolveMrDiscussion(ctx context.Context, in resolution) (discussion, error) {
	options := &gl.ResolveMergeRequestDiscussionOptions{Resolved: cmp.Or(in.Resolved, new(true))}
	return one(discussionOf)(g.api.Discussions.ResolveMergeRequestDiscussion(g.project(in.Project), in.IID, in.DiscussionID, options, gl.WithContext(ctx)))
}

type approvals struct {
	ApprovedBy []string `json:"approved_by"`
	Required   int64    `json:"approvals_required"`
	Left       int64    `json:"approvals_left"`
}

func approvalsOf(a *gl.MergeRequestApprovals) approvals {
	approver := func(by *gl.MergeRequestApproverUser) string { return username(by.User) }
	return approvals{kit.Each(a.ApprovedBy, approver), a.ApprovalsRequired, a.ApprovalsLeft}
}

func (g *instance) approveMr(ctx context.Context, in reviewed) (approvals, error) {
	if err := in.check(); err != nil {
		return approvals{}, err
	}
	options := &gl.ApproveMergeRequestOptions{SHA: &in.SHA}
	state, err := one(approvalsOf)(g.api.MergeRequestApprovals.ApproveMergeRequest(g.project(in.Project), in.IID, options, gl.WithContext(ctx)))
	return state, explain(err, map[int]string{
		http.StatusUnauthorized: "this account has approved it already or may not, unless the token itself is wrong",
		http.StatusConflict:     headMoved,
	})
}
