package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

type branch struct {
	Name      string        `json:"name"`
	Default   bool          `json:"default"`
	Protected bool          `json:"protected"`
	Merged    bool          `json:"merged"`
	Commit    commitSummary `json:"commit"`
}

func (g *instance) listBranches(ctx context.Context, in nameQuery) ([]branch, error) {
	return list[branch](ctx, g, g.at(in.inProject, "/repository/branches"), filters{Search: in.Search}, in.Paging)
}

type inBranch struct {
	inProject
	Branch string `json:"branch"`
}

type newBranch struct {
	inBranch
	Ref string `json:"ref" jsonschema:"the branch, tag or commit to start from"`
}

func (g *instance) createBranch(ctx context.Context, in newBranch) (branch, error) {
	options := gl.CreateBranchOptions{Branch: &in.Branch, Ref: &in.Ref}
	return send[branch](ctx, g, http.MethodPost, g.at(in.inProject, "/repository/branches"), options)
}

type deletion struct {
	Deleted string `json:"deleted"`
}

func (g *instance) deleteBranch(ctx context.Context, in inBranch) (deletion, error) {
	_, err := g.api.Branches.DeleteBranch(g.project(in.Project), in.Branch, gl.WithContext(ctx))
	return deletion{in.Branch}, err
}

type commitSummary struct {
	ID           string `json:"id"`
	Title        string `json:"title"`
	AuthorName   string `json:"author_name"`
	AuthoredDate moment `json:"authored_date"`
}

type commitQuery struct {
	inProject
	Ref   string `json:"ref,omitempty" jsonschema:"branch, tag or range; default: the default branch"`
	Path  string `json:"path,omitempty"`
	Since string `json:"since,omitempty" jsonschema:"ISO 8601"`
	Until string `json:"until,omitempty" jsonschema:"ISO 8601; a date includes that day"`
	kit.Paging
}

func (g *instance) listCommits(ctx context.Context, in commitQuery) ([]commitSummary, error) {
	since, errSince := timeArgument("since", in.Since)
	until, errUntil := timeArgument("until", in.Until)
	if err := errors.Join(errSince, errUntil); err != nil {
		return nil, err
	}
	if len(strings.TrimSpace(in.Until)) == len(time.DateOnly) {
		*until = until.AddDate(0, 0, 1).Add(-time.Second)
	}
	q := gl.ListCommitsOptions{RefName: given(in.Ref), Path: given(repositoryPath(in.Path)), Since: since, Until: until}
	commits, err := list[commitSummary](ctx, g, g.at(in.inProject, "/repository/commits"), q, in.Paging)
	if err == nil && len(commits) == 0 {
		err = g.checkRef(ctx, in.inProject, in.Ref)
	}
	return commits, err
}

// checkRef fails if a ref, or an end of a range, does not exist. GitLab answers that with an empty list.
func (g *instance) checkRef(ctx context.Context, in inProject, ref string) error {
	for end := range strings.FieldsSeq(strings.NewReplacer("...", " ", "..", " ").Replace(ref)) {
		if _, err := g.getCommit(ctx, inCommit{in, end}); kit.HasStatus(err, http.StatusNotFound) {
			return fmt.Errorf("ref: no branch, tag or commit is called %q; listBranches and listTags show them", end)
		}
	}
	return nil
}

type commit struct {
	commitSummary
	AuthorEmail string   `json:"author_email"`
	Message     string   `json:"message"`
	ParentIDs   []string `json:"parent_ids"`
	Additions   int64    `json:"additions"`
	Deletions   int64    `json:"deletions"`
	WebURL      string   `json:"web_url"`
}

type inCommit struct {
	inProject
	SHA string `json:"sha" jsonschema:"or a branch or tag"`
}

func (g *instance) getCommit(ctx context.Context, in inCommit) (commit, error) {
	found, err := get[struct {
		commit
		Stats gl.CommitStats
	}](ctx, g, g.at(in.inProject, "/repository/commits/%s", in.SHA), nil)
	found.Additions, found.Deletions = found.Stats.Additions, found.Stats.Deletions
	return found.commit, err
}

type diff struct {
	Path    string `json:"path"`
	OldPath string `json:"old_path,omitempty"`
	Change  string `json:"change" enum:"added,deleted,renamed,modified"`
	Diff    string `json:"diff"`
	Omitted bool   `json:"omitted,omitempty" jsonschema:"GitLab withheld the diff for its size; getFile reads the file"`
}

func diffOf(d gl.MergeRequestDiff) diff {
	converted := diff{Path: d.NewPath, Change: "modified", Diff: d.Diff, Omitted: d.Collapsed || d.TooLarge}
	switch {
	case d.NewFile:
		converted.Change = "added"
	case d.DeletedFile:
		converted.Change = "deleted"
	case d.RenamedFile:
		converted.Change, converted.OldPath = "renamed", d.OldPath
	default:
		converted.Omitted = converted.Omitted || d.Diff == "" && d.AMode == d.BMode
	}
	return converted
}

type commitDiffQuery struct {
	inCommit
	kit.Paging
}

// reportWithheld adds a notice if a diff is missing, since a script that searches the diffs would not notice.
func reportWithheld(ctx context.Context, diffs []diff) {
	if slices.ContainsFunc(diffs, func(d diff) bool { return d.Omitted }) {
		kit.Notice(ctx, "GitLab withheld the diffs that are marked omitted, for their size; getFile reads those files")
	}
	bare := func(d diff) bool { return d.Diff == "" && !d.Omitted && (d.Change == "added" || d.Change == "deleted") }
	if slices.ContainsFunc(diffs, bare) {
		kit.Notice(ctx, "an added or deleted file without a diff is empty or too large for GitLab; getFile tells which")
	}
}

// listCommitDiffs reads every page, to compare the lines with the commit's own count. GitLab gives no other sign that
// it has cut a large diff.
func (g *instance) listCommitDiffs(ctx context.Context, in commitDiffQuery) ([]diff, error) {
	c, errCommit := g.getCommit(ctx, in.inCommit)
	diffs, err := list[gl.MergeRequestDiff](ctx, g, g.at(in.inProject, "/repository/commits/%s/diff", in.SHA), nil, whole)
	if err := cmp.Or(errCommit, err); err != nil {
		return nil, err
	}
	var lines int64
	for _, d := range diffs {
		lines += int64(strings.Count(d.Diff, "\n+") + strings.Count(d.Diff, "\n-"))
	}
	if changed := c.Additions + c.Deletions; lines < changed {
		kit.Notice(ctx, "the diffs hold %d of the commit's %d changed lines; GitLab may have left out diffs or files for their size", lines, changed)
	}
	return kit.Cut(in.Paging, kit.Each(diffs, diffOf))
}

type refPair struct {
	inProject
	From     string `json:"from"`
	To       string `json:"to"`
	Straight bool   `json:"straight,omitempty" jsonschema:"compare directly, not from the merge base"`
}

type comparison struct {
	Commits    []commitSummary `json:"commits"`
	Diffs      []diff          `json:"diffs"`
	Incomplete bool            `json:"incomplete,omitempty" jsonschema:"GitLab hit a limit, so diffs are missing"`
}

func (g *instance) compareRefs(ctx context.Context, in refPair) (comparison, error) {
	query := gl.CompareOptions{From: &in.From, To: &in.To, Straight: given(in.Straight)}
	found, err := get[struct {
		Commits []commitSummary
		Diffs   []gl.MergeRequestDiff
		Cut     bool `json:"compare_timeout"`
	}](ctx, g, g.at(in.inProject, "/repository/compare"), query)
	compared := comparison{found.Commits, kit.Each(found.Diffs, diffOf), found.Cut}
	reportWithheld(ctx, compared.Diffs)
	if compared.Incomplete {
		kit.Notice(ctx, "GitLab hit a limit, so files are missing from diffs; compare closer refs")
	}
	return compared, err
}
