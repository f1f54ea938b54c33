package gitlab

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/sync/errgroup"

	"speedwave/workers/kit"
)

func mergeRequestTools() []kit.Tool {
	return []kit.Tool{
		kit.Read("listMrIds", "List the iids of a project's merge requests, newest first, across all pages.", (*instance).listMrIDs),
		kit.Read("listMrs", "List or search a project's merge requests with title, state, author and branches, newest first.", (*instance).listMrs),
		kit.Read("listMyMrs", "List my open merge requests across all projects: those that wait for my review, are assigned to me, or that I wrote.", (*instance).listMyMrs),
		kit.Read("getMrFull", "Get a merge request with its details, approvals, pipeline and discussions.", (*instance).getMrFull),
		kit.Write("createMr", "Create (open) a merge request from a branch. A title that starts with \"Draft:\" makes it a draft.", (*instance).createMr),
		kit.Write("updateMr", "Edit, close or reopen a merge request: add labels, set its reviewers, assignees or milestone, or mark it as a draft with a title that starts with \"Draft:\".", (*instance).updateMr),
		kit.Delete("mergeMr", "Merge a merge request into its target branch, now or when its pipeline succeeds. This cannot be undone.", (*instance).mergeMr),
	}
}

type mrSummary struct {
	tracked
	ProjectID    int64    `json:"project_id"`
	Draft        bool     `json:"draft"`
	Reviewers    []string `json:"reviewers"`
	SourceBranch string   `json:"source_branch"`
	TargetBranch string   `json:"target_branch"`
	MergeStatus  string   `json:"detailed_merge_status"`
	MergedAt     string   `json:"merged_at,omitempty"`
}

func mrSummaryOf(m *gl.BasicMergeRequest) mrSummary {
	return mrSummary{
		tracked: tracked{
			IID: m.IID, Title: m.Title, State: m.State, Author: username(m.Author), Assignees: kit.Each(m.Assignees, username), Labels: m.Labels,
			Milestone: milestoneTitle(m.Milestone), CreatedAt: stamp(m.CreatedAt), UpdatedAt: stamp(m.UpdatedAt), WebURL: m.WebURL,
		},
		ProjectID: m.ProjectID, Draft: m.Draft, Reviewers: kit.Each(m.Reviewers, username), SourceBranch: m.SourceBranch,
		TargetBranch: m.TargetBranch, MergeStatus: m.DetailedMergeStatus, MergedAt: stamp(m.MergedAt),
	}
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

func mergeRequestOf(m *gl.MergeRequest) mergeRequest {
	return mergeRequest{
		mrSummary: mrSummaryOf(&m.BasicMergeRequest), described: describedAs(m.Description), SHA: m.SHA, HasConflicts: m.HasConflicts, ChangesCount: m.ChangesCount,
		AutoMerge: m.MergeWhenPipelineSucceeds, MergeCommitSHA: cmp.Or(m.MergeCommitSHA, m.SquashCommitSHA), MergeError: m.MergeError,
	}
}

type mrQuery struct {
	inProject
	State        string `json:"state,omitempty" enum:"opened,merged,closed,all" jsonschema:"default all"`
	Reviewer     string `json:"reviewer,omitempty" jsonschema:"username, or me"`
	SourceBranch string `json:"source_branch,omitempty"`
	TargetBranch string `json:"target_branch,omitempty"`
	listFilter
}

func (g *instance) listMrIDs(ctx context.Context, in mrQuery) ([]int64, error) {
	return findMrs(ctx, g, in, "simple", func(m *gl.BasicMergeRequest) int64 { return m.IID })
}

func (g *instance) listMrs(ctx context.Context, in mrQuery) ([]mrSummary, error) {
	return findMrs(ctx, g, in, "", mrSummaryOf)
}

func findMrs[T any](ctx context.Context, g *instance, in mrQuery, view string, convert func(*gl.BasicMergeRequest) T) ([]T, error) {
	updatedAfter, err := timeArgument("updated_after", in.UpdatedAfter)
	if err := errors.Join(err, g.filterUser(ctx, "author", &in.Author), g.filterUser(ctx, "reviewer", &in.Reviewer)); err != nil {
		return nil, err
	}
	options := gl.ListProjectMergeRequestsOptions{
		View: given(view), State: given(in.State), AuthorUsername: given(in.Author), ReviewerUsername: given(in.Reviewer),
		Labels: labelList(in.Labels), Milestone: given(in.Milestone), Search: given(in.Search), UpdatedAfter: updatedAfter,
		SourceBranch: given(in.SourceBranch), TargetBranch: given(in.TargetBranch),
	}
	if in.Assignee != "" {
		assignee, err := g.people(ctx, "assignee", []string{in.Assignee})
		if err != nil {
			return nil, err
		}
		options.AssigneeID = gl.AssigneeID((*assignee.ids)[0])
	}
	return collect(ctx, in.Paging, convert, func(page gl.ListOptions) ([]*gl.BasicMergeRequest, *gl.Response, error) {
		options.ListOptions = page
		return g.api.MergeRequests.ListProjectMergeRequests(g.project(in.Project), &options, gl.WithContext(ctx))
	})
}

type myMrQuery struct {
	Role string `json:"role" enum:"reviewer,assignee,author"`
	kit.Paging
}

func (g *instance) listMyMrs(ctx context.Context, in myMrQuery) ([]mrSummary, error) {
	scopes := map[string]string{"reviewer": "all", "assignee": "assigned_to_me", "author": "created_by_me"}
	options := gl.ListMergeRequestsOptions{State: new("opened"), Scope: new(scopes[in.Role])}
	if in.Role == "reviewer" {
		me, err := g.getCurrentUser(ctx, struct{}{})
		if err != nil {
			return nil, err
		}
		options.ReviewerUsername = &me.Username
	}
	return collect(ctx, in.Paging, mrSummaryOf, func(page gl.ListOptions) ([]*gl.BasicMergeRequest, *gl.Response, error) {
		options.ListOptions = page
		return g.api.MergeRequests.ListMergeRequests(&options, gl.WithContext(ctx))
	})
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
		state, err := one(approvalsOf)(g.api.MergeRequestApprovals.GetConfiguration(g.project(in.Project), in.IID, gl.WithContext(ctx)))
		if kit.HasStatus(err, http.StatusNotFound) || kit.HasStatus(err, http.StatusForbidden) {
			return nil
		}
		full.Approvals = &state
		return err
	})
	group.Go(func() error {
		threads, err := g.listMrDiscussions(ctx, numberedList{in, everyNote})
		for _, thread := range threads {
			if len(thread.Notes) != 1 || !thread.Notes[0].System {
				full.Discussions = append(full.Discussions, thread)
			}
		}
		return err
	})
	m, _, err := g.api.MergeRequests.GetMergeRequest(g.project(in.Project), in.IID, nil, gl.WithContext(ctx))
	if err := cmp.Or(err, group.Wait()); err != nil {
		return fullMr{}, err
	}
	full.mergeRequest = mergeRequestOf(m)
	if m.HeadPipeline != nil {
		full.Pipeline = new(pipelineOf(m.HeadPipeline))
	} else if m.Pipeline != nil {
		full.Pipeline = &pipeline{pipelineSummary: pipelineSummaryOf(m.Pipeline)}
	}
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
func (g *instance) writeMr(ctx context.Context, project string, fields mrFields, a amendment, send func(p plan, reviewers *[]int64) (*gl.MergeRequest, *gl.Response, error)) (changedMr, error) {
	p, err := g.plan(ctx, project, fields.triage)
	if err != nil {
		return changedMr{}, err
	}
	reviewers, err := g.people(ctx, "reviewers", fields.Reviewers)
	if err != nil {
		return changedMr{}, err
	}
	m, err := one(mergeRequestOf)(send(p, reviewers.ids))
	if err != nil {
		return changedMr{}, err
	}
	result := p.compare(a, m.tracked)
	result.expect("reviewers", reviewers.match(m.Reviewers))
	result.report(ctx)
	return changedMr{m, result}, nil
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
	project := g.project(in.Project)
	return g.writeMr(ctx, project, in.mrFields, amendment{}, func(p plan, reviewers *[]int64) (*gl.MergeRequest, *gl.Response, error) {
		return g.api.MergeRequests.CreateMergeRequest(project, &gl.CreateMergeRequestOptions{
			Title: &in.Title, SourceBranch: &in.SourceBranch, TargetBranch: &in.TargetBranch, Description: in.Description, Labels: labelList(in.Labels),
			AssigneeIDs: p.assignees.ids, ReviewerIDs: reviewers, MilestoneID: p.milestone, RemoveSourceBranch: in.RemoveSourceBranch, Squash: in.Squash,
		}, gl.WithContext(ctx))
	})
}

type mrChange struct {
	numbered
	amendment
	mrFields
}

func (g *instance) updateMr(ctx context.Context, in mrChange) (changedMr, error) {
	project := g.project(in.Project)
	send := func(p plan, reviewers *[]int64) (*gl.MergeRequest, *gl.Response, error) {
		return g.api.MergeRequests.UpdateMergeRequest(project, in.IID, &gl.UpdateMergeRequestOptions{
			Title: given(in.Title), TargetBranch: given(in.TargetBranch), Description: in.Description, StateEvent: in.stateEvent(),
			Labels: labelList(in.Labels), AddLabels: labelList(in.AddLabels), RemoveLabels: labelList(in.RemoveLabels),
			AssigneeIDs: p.assignees.ids, ReviewerIDs: reviewers, MilestoneID: p.milestone, RemoveSourceBranch: in.RemoveSourceBranch, Squash: in.Squash,
		}, gl.WithContext(ctx))
	}
	return replaceDescription(ctx, g, in.Description, in.DescriptionVersion, "getMrFull", func() (string, error) {
		m, err := g.mr(ctx, in.numbered)
		return m.Description, err
	}, func() (changedMr, error) { return g.writeMr(ctx, project, in.mrFields, in.amendment, send) })
}

func (g *instance) mr(ctx context.Context, in numbered) (mergeRequest, error) {
	return one(mergeRequestOf)(g.api.MergeRequests.GetMergeRequest(g.project(in.Project), in.IID, nil, gl.WithContext(ctx)))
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

const headMoved = "the source branch has moved on from sha; read the merge request again"

type merge struct {
	reviewed
	AutoMerge          bool   `json:"auto_merge,omitempty" jsonschema:"wait for the pipeline to succeed"`
	Squash             *bool  `json:"squash,omitempty"`
	RemoveSourceBranch *bool  `json:"remove_source_branch,omitempty"`
	Message            string `json:"message,omitempty" jsonschema:"of the merge or squash commit"`
}

func (g *instance) mergeMr(ctx context.Context, in merge) (mergeRequest, error) {
	if err := in.check(); err != nil {
		return mergeRequest{}, err
	}
	m, err := one(mergeRequestOf)(g.api.MergeRequests.AcceptMergeRequest(g.project(in.Project), in.IID, &gl.AcceptMergeRequestOptions{
		SHA: &in.SHA, Squash: in.Squash, ShouldRemoveSourceBranch: in.RemoveSourceBranch,
		MergeCommitMessage: given(in.Message), SquashCommitMessage: given(in.Message), AutoMerge: given(in.AutoMerge),
		// Before 17.11 GitLab ignores auto_merge, and would merge at once.
		MergeWhenPipelineSucceeds: given(in.AutoMerge),
	}, gl.WithContext(ctx)))
	return m, explain(err, map[int]string{
		http.StatusUnauthorized:     "this account may not merge it, unless the token itself is wrong",
		http.StatusMethodNotAllowed: "it cannot be merged now; detailed_merge_status in getMrFull says why",
		http.StatusConflict:         headMoved,
	})
}
