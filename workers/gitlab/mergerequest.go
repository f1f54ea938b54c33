package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/sync/errgroup"

	"speedwave/workers/kit"
)

type mrSummary struct {
	tracked
	ProjectID    int64  `json:"project_id"`
	Draft        bool   `json:"draft"`
	Reviewers    []name `json:"reviewers"`
	SourceBranch string `json:"source_branch"`
	TargetBranch string `json:"target_branch"`
	MergeStatus  string `json:"detailed_merge_status"`
	MergedAt     moment `json:"merged_at,omitempty"`
}

type mergeRequest struct {
	mrSummary
	described
	SHA            string `json:"sha"`
	HasConflicts   bool   `json:"has_conflicts"`
	ChangesCount   string `json:"changes_count,omitempty"`
	AutoMerge      bool   `json:"auto_merge,omitempty"`
	MergeCommitSHA string `json:"merge_commit_sha,omitempty"`
	MergeError     string `json:"merge_error,omitempty"`
}

// An mrRecord is a merge request as GitLab sends it.
type mrRecord struct {
	mergeRequest
	// OldStatus is the only one before 15.6. It tells of conflicts alone.
	OldStatus       string                  `json:"merge_status"`
	Scheduled       bool                    `json:"merge_when_pipeline_succeeds"`
	Squash          bool                    `json:"squash"`
	SquashOnMerge   bool                    `json:"squash_on_merge"`
	SquashCommitSHA string                  `json:"squash_commit_sha"`
	Pipeline        *pipeline               `json:"pipeline"`
	HeadPipeline    *pipeline               `json:"head_pipeline"`
	DiffRefs        gl.MergeRequestDiffRefs `json:"diff_refs"`
}

func (m mrRecord) result() mergeRequest {
	m.MergeStatus, m.MergeCommitSHA = cmp.Or(m.MergeStatus, m.OldStatus), cmp.Or(m.MergeCommitSHA, m.SquashCommitSHA)
	m.described, m.AutoMerge = describedAs(m.Description), m.Scheduled
	return m.mergeRequest
}

func (m mrRecord) summary() mrSummary { return m.result().mrSummary }

func (g *instance) atMr(in numbered, format string, args ...any) string {
	return g.at(in.inProject, fmt.Sprint("/merge_requests/", in.IID)+format, args...)
}

type mrQuery struct {
	inProject
	State        string `json:"state,omitempty" enum:"opened,merged,closed,all" jsonschema:"default all"`
	Reviewer     string `json:"reviewer,omitempty" jsonschema:"username, me, None or Any"`
	SourceBranch string `json:"source_branch,omitempty"`
	TargetBranch string `json:"target_branch,omitempty"`
	listFilter
}

func (g *instance) listMrIDs(ctx context.Context, in mrQuery) ([]int64, error) {
	return findMrs(ctx, g, in, "simple", func(m mrRecord) int64 { return m.IID })
}

func (g *instance) listMrs(ctx context.Context, in mrQuery) ([]mrSummary, error) {
	return findMrs(ctx, g, in, "", mrRecord.summary)
}

func findMrs[T any](ctx context.Context, g *instance, in mrQuery, view string, convert func(mrRecord) T) ([]T, error) {
	query := filters{View: view, State: in.State, Reviewer: in.Reviewer, Source: in.SourceBranch, Target: in.TargetBranch}
	found, err := find[mrRecord](ctx, g, in.inProject, g.at(in.inProject, "/merge_requests"), in.listFilter, query)
	return kit.Each(found, convert), err
}

type myMrQuery struct {
	Role string `json:"role" enum:"reviewer,assignee,author"`
	kit.Paging
}

func (g *instance) listMyMrs(ctx context.Context, in myMrQuery) ([]mrSummary, error) {
	scopes := map[string]string{"reviewer": "all", "assignee": "assigned_to_me", "author": "created_by_me"}
	query := filters{State: "opened", Scope: scopes[in.Role]}
	if in.Role == "reviewer" {
		query.Reviewer = "me"
	}
	found, err := find[mrRecord](ctx, g, inProject{}, "merge_requests", listFilter{Paging: in.Paging}, query)
	return kit.Each(found, mrRecord.summary), err
}

type fullMr struct {
	mergeRequest
	Approvals   *approvals   `json:"approvals" jsonschema:"null if the instance does not show them to this account"`
	Pipeline    *pipeline    `json:"pipeline"`
	Discussions []discussion `json:"discussions" jsonschema:"without system notes"`
}

func (g *instance) getMrFull(ctx context.Context, in numbered) (fullMr, error) {
	var full fullMr
	var group errgroup.Group
	group.Go(func() error {
		state, err := get[approvals](ctx, g, g.atMr(in, "/approvals"), nil)
		if kit.HasStatus(err, http.StatusNotFound) || kit.HasStatus(err, http.StatusForbidden) {
			return nil
		}
		full.Approvals = &state
		return err
	})
	group.Go(func() error {
		threads, err := g.listMrDiscussions(ctx, numberedList{in, whole})
		for _, thread := range threads {
			if len(thread.Notes) != 1 || !thread.Notes[0].System {
				full.Discussions = append(full.Discussions, thread)
			}
		}
		return err
	})
	m, err := get[mrRecord](ctx, g, g.atMr(in, ""), nil)
	if err := cmp.Or(err, group.Wait()); err != nil {
		return fullMr{}, err
	}
	full.mergeRequest, full.Pipeline = m.result(), cmp.Or(m.HeadPipeline, m.Pipeline)
	return full, nil
}

// mrFields can be given when a merge request is created or changed.
type mrFields struct {
	TargetBranch string `json:"target_branch,omitempty" jsonschema:"for a new one, the default branch unless given"`
	triage
	Reviewers          []string `json:"reviewers,omitempty" jsonschema:"usernames, or me; replaces all"`
	RemoveSourceBranch *bool    `json:"remove_source_branch,omitempty" jsonschema:"when it is merged"`
	Squash             *bool    `json:"squash,omitempty"`
}

type changedMr struct {
	mergeRequest
	outcome
}

// writeMr looks the names in fields up, sends the change, and reports what did not take.
func (g *instance) writeMr(ctx context.Context, to target, e edit, fields mrFields, a amendment) (changedMr, error) {
	reviewers, err := g.users(ctx, to.inProject, "reviewers", fields.Reviewers)
	if err != nil {
		return changedMr{}, err
	}
	e.ReviewerIDs, e.TargetBranch = reviewers, given(fields.TargetBranch)
	e.RemoveSourceBranch, e.Squash = fields.RemoveSourceBranch, fields.Squash
	m, err := save[mrRecord](ctx, g, to, e, &fields.triage, &a)
	if err != nil {
		return changedMr{}, err
	}
	return changedMr{m.result(), fields.compare(ctx, a, m.tracked, map[string]bool{
		"reviewers":     sameSet(fields.Reviewers, m.Reviewers),
		"target_branch": fields.TargetBranch == "" || fields.TargetBranch == m.TargetBranch,
	})}, nil
}

type newMr struct {
	inProject
	Title        string `json:"title"`
	SourceBranch string `json:"source_branch"`
	mrFields
}

func (g *instance) createMr(ctx context.Context, in newMr) (changedMr, error) {
	if strings.TrimSpace(in.TargetBranch) == "" {
		home, err := g.getProject(ctx, in.inProject)
		if err != nil {
			return changedMr{}, err
		}
		in.TargetBranch = home.DefaultBranch
	}
	to := target{inProject: in.inProject, path: g.at(in.inProject, "/merge_requests")}
	return g.writeMr(ctx, to, edit{SourceBranch: in.SourceBranch}, in.mrFields, amendment{Title: in.Title})
}

type mrChange struct {
	numbered
	amendment
	mrFields
}

func (g *instance) updateMr(ctx context.Context, in mrChange) (changedMr, error) {
	return g.writeMr(ctx, target{in.inProject, g.atMr(in.numbered, ""), "getMrFull"}, edit{}, in.mrFields, in.amendment)
}

// reviewed names a merge request in the state in which it was read.
type reviewed struct {
	numbered
	SHA string `json:"sha" jsonschema:"from getMrFull: the head commit that was reviewed"`
}

// check refuses an empty sha, with which GitLab would take whatever has been pushed.
func (r reviewed) check() error {
	if strings.TrimSpace(r.SHA) == "" {
		return errors.New("sha: is empty; pass the one from getMrFull, so that no later push goes in unseen")
	}
	return nil
}

type merge struct {
	reviewed
	AutoMerge          bool   `json:"auto_merge,omitempty" jsonschema:"wait for the pipeline to succeed"`
	Squash             *bool  `json:"squash,omitempty"`
	RemoveSourceBranch *bool  `json:"remove_source_branch,omitempty"`
	Message            string `json:"message,omitempty" jsonschema:"of the merge or squash commit"`
}

func (g *instance) mergeMr(ctx context.Context, in merge) (mergeRequest, error) {
	if err := cmp.Or(in.check(), g.settleSquash(ctx, in)); err != nil {
		return mergeRequest{}, err
	}
	m, err := send[mrRecord](ctx, g, http.MethodPut, g.atMr(in.numbered, "/merge"), gl.AcceptMergeRequestOptions{
		SHA: &in.SHA, Squash: in.Squash, ShouldRemoveSourceBranch: in.RemoveSourceBranch,
		MergeCommitMessage: given(in.Message), SquashCommitMessage: given(in.Message), AutoMerge: given(in.AutoMerge),
		// Before 17.11 GitLab ignores auto_merge, and would merge at once.
		MergeWhenPipelineSucceeds: given(in.AutoMerge),
	})
	// A success does not prove that the merge was made or scheduled.
	if err == nil && m.State == "opened" && (!in.AutoMerge || !m.Scheduled) {
		err = fmt.Errorf("GitLab did not merge it: %s", cmp.Or(m.MergeError, m.summary().MergeStatus))
	}
	return m.result(), err
}

// settleSquash sees to it that the merge is squashed, or not, as asked. GitLab ignores squash: false on a merge, and
// lets the project's setting overrule either value.
func (g *instance) settleSquash(ctx context.Context, in merge) error {
	if in.Squash == nil {
		return nil
	}
	overruling := map[bool]gl.SquashOptionValue{true: gl.SquashOptionNever, false: gl.SquashOptionAlways}[*in.Squash]
	overruled := fmt.Errorf("squash: nothing was merged, as the project %s squashes; leave squash out", overruling)
	if home, err := get[gl.Project](ctx, g, g.at(in.inProject, ""), nil); err == nil && home.SquashOption == overruling {
		return overruled
	} else if *in.Squash {
		return nil
	}
	m, err := get[mrRecord](ctx, g, g.atMr(in.numbered, ""), nil)
	if err != nil || m.State != "opened" { // GitLab refuses to merge one that is not open
		return err
	} else if m.SHA != in.SHA {
		return errors.New(headMoved)
	}
	if m.Squash {
		m, err = send[mrRecord](ctx, g, http.MethodPut, g.atMr(in.numbered, ""), map[string]bool{"squash": false})
	}
	if m.Squash || m.SquashOnMerge { // a branch rule can require it too
		return overruled
	}
	return err
}
