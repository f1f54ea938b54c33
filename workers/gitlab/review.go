package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

type numberedList struct {
	numbered
	kit.Paging
}

func (g *instance) listMrDiffs(ctx context.Context, in numberedList) ([]diff, error) {
	// The pages of a diff that GitLab has cut end like any others. The only sign is a plus after changes_count.
	m, err := get[mrRecord](ctx, g, g.atMr(in.numbered, ""), nil)
	if err != nil {
		return nil, err
	}
	if kept, cut := strings.CutSuffix(m.ChangesCount, "+"); cut {
		if in.Limit == 0 {
			return nil, fmt.Errorf("the diff is past GitLab's limits, and it has only the first %[1]s files; pass limit: %[1]s for that part", kept)
		}
		kit.Notice(ctx, "GitLab has only the first %s files of this diff; more have changed", kept)
	}
	diffs, err := g.diffs(ctx, in, m)
	reportWithheld(ctx, diffs)
	return diffs, err
}

func (g *instance) diffs(ctx context.Context, in numberedList, m mrRecord) ([]diff, error) {
	if m.MergeStatus == "preparing" && m.ChangesCount == "" {
		return nil, &kit.Error{Message: "GitLab is still working out the diff; try again in a few seconds", Retryable: true}
	}
	query := gl.ListOptions{PerPage: 30} // the most that GitLab sends, and some releases answer 500 to more
	diffs, err := follow[gl.MergeRequestDiff](ctx, g, g.atMr(in.numbered, "/diffs"), query, in.Paging)
	if !kit.HasStatus(err, http.StatusNotFound) {
		return kit.Each(diffs, diffOf), err
	}
	// Before 15.7 the diffs come in one answer. Unless they are raw, that has lower limits.
	all, err := get[struct {
		Changes  []gl.MergeRequestDiff
		Overflow bool
	}](ctx, g, g.atMr(in.numbered, "/changes"), gl.GetMergeRequestChangesOptions{AccessRawDiffs: new(true)})
	if err != nil {
		return nil, err
	} else if all.Overflow {
		kit.Notice(ctx, "GitLab hit a limit, so files or their diffs are missing")
	}
	return kit.Cut(in.Paging, kit.Each(all.Changes, diffOf))
}

func (g *instance) listMrCommits(ctx context.Context, in numberedList) ([]commitSummary, error) {
	return list[commitSummary](ctx, g, g.atMr(in.numbered, "/commits"), nil, in.Paging)
}

type note struct {
	ID        int64  `json:"id"`
	Author    name   `json:"author"`
	Body      string `json:"body"`
	CreatedAt moment `json:"created_at"`
	System    bool   `json:"system,omitempty"`
	Internal  bool   `json:"internal,omitempty"`
}

// A noteRecord is a note as GitLab sends it. Early releases of 15 say confidential for internal.
type noteRecord struct {
	note
	Confidential, Resolvable, Resolved bool
	Position                           *gl.NotePosition
}

func (n noteRecord) result() note {
	n.Internal = n.Internal || n.Confidential
	return n.note
}

func (g *instance) notes(ctx context.Context, path string, paging kit.Paging) ([]note, error) {
	notes, err := list[noteRecord](ctx, g, path, gl.ListOptions{Sort: "asc"}, paging)
	return kit.Each(notes, noteRecord.result), err
}

func (g *instance) comment(ctx context.Context, path, body string) (note, error) {
	if err := refuseQuickActions("body", &body); err != nil {
		return note{}, err
	}
	added, err := send[noteRecord](ctx, g, http.MethodPost, path, gl.CreateIssueNoteOptions{Body: &body})
	return added.result(), err
}

type discussion struct {
	ID       string `json:"id"`
	Resolved *bool  `json:"resolved,omitempty" jsonschema:"absent on a plain comment"`
	Path     string `json:"path,omitempty"`
	NewLine  int64  `json:"new_line,omitempty"`
	OldLine  int64  `json:"old_line,omitempty"`
	Notes    []note `json:"notes"`
}

type discussionRecord struct {
	ID    string
	Notes []noteRecord
}

func (d discussionRecord) result() discussion {
	thread := discussion{ID: d.ID, Notes: kit.Each(d.Notes, noteRecord.result)}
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
	threads, err := list[discussionRecord](ctx, g, g.atMr(in.numbered, "/discussions"), nil, in.Paging)
	return kit.Each(threads, discussionRecord.result), err
}

func (g *instance) listMrNotes(ctx context.Context, in numberedList) ([]note, error) {
	return g.notes(ctx, g.atMr(in.numbered, "/notes"), in.Paging)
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
	if in.DiscussionID != "" {
		return g.comment(ctx, g.atMr(in.numbered, "/discussions/%s/notes", in.DiscussionID), in.Body)
	}
	return g.comment(ctx, g.atMr(in.numbered, "/notes"), in.Body)
}

type newDiscussion struct {
	comment
	Path    string `json:"path,omitempty"`
	OldPath string `json:"old_path,omitempty" jsonschema:"default: as in the diff"`
	NewLine int64  `json:"new_line,omitempty" minimum:"1" jsonschema:"for an added or unchanged line"`
	OldLine int64  `json:"old_line,omitempty" minimum:"1" jsonschema:"for a removed line"`
}

func (g *instance) createMrDiscussion(ctx context.Context, in newDiscussion) (discussion, error) {
	position, err := g.position(ctx, in)
	if err := cmp.Or(refuseQuickActions("body", &in.Body), err); err != nil {
		return discussion{}, err
	}
	options := gl.CreateMergeRequestDiscussionOptions{Body: &in.Body, Position: position}
	thread, err := send[discussionRecord](ctx, g, http.MethodPost, g.atMr(in.numbered, "/discussions"), options)
	return thread.result(), err
}

type resolution struct {
	numbered
	DiscussionID string `json:"discussion_id"`
	Resolved     *bool  `json:"resolved,omitempty" jsonschema:"default true"`
}

func (g *instance) resolveMrDiscussion(ctx context.Context, in resolution) (discussion, error) {
	options := &gl.ResolveMergeRequestDiscussionOptions{Resolved: cmp.Or(in.Resolved, new(true))}
	path := g.atMr(in.numbered, "/discussions/%s", in.DiscussionID)
	thread, err := send[discussionRecord](ctx, g, http.MethodPut, path, options)
	if private := thread.privateNotes(); g.fence.HidesNotes && private > 0 {
		kit.TellOfNotes(ctx, private, "the thread")
		resolved := thread.result()
		resolved.Notes = nil
		return resolved, err
	}
	return thread.result(), err
}

type approvals struct {
	ApprovedBy []name `json:"approved_by"`
	Required   int64  `json:"approvals_required"`
	Left       int64  `json:"approvals_left"`
}

func (g *instance) approveMr(ctx context.Context, in reviewed) (approvals, error) {
	if err := in.check(); err != nil {
		return approvals{}, err
	}
	return send[approvals](ctx, g, http.MethodPost, g.atMr(in.numbered, "/approve"), map[string]string{"sha": in.SHA})
}
