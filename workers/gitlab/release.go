package gitlab

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

type tag struct {
	Name      string        `json:"name"`
	Message   string        `json:"message,omitempty"`
	Protected bool          `json:"protected"`
	Commit    commitSummary `json:"commit"`
}

func (g *instance) listTags(ctx context.Context, in nameQuery) ([]tag, error) {
	return list[tag](ctx, g, g.at(in.inProject, "/repository/tags"), filters{Search: in.Search}, in.Paging)
}

type newTag struct {
	inProject
	TagName string `json:"tag_name"`
	Ref     string `json:"ref" jsonschema:"the branch or commit to tag"`
	Message string `json:"message,omitempty" jsonschema:"makes it an annotated tag"`
}

func (g *instance) createTag(ctx context.Context, in newTag) (tag, error) {
	options := &gl.CreateTagOptions{TagName: &in.TagName, Ref: &in.Ref, Message: given(in.Message)}
	return send[tag](ctx, g, http.MethodPost, g.at(in.inProject, "/repository/tags"), options)
}

type release struct {
	TagName     string  `json:"tag_name"`
	Name        string  `json:"name"`
	Description string  `json:"description"`
	Author      name    `json:"author"`
	SHA         string  `json:"sha"`
	ReleasedAt  moment  `json:"released_at"`
	Assets      []asset `json:"assets,omitempty"`
}

type asset struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

// A releaseRecord is a release as GitLab sends it.
type releaseRecord struct {
	release
	Commit commitSummary
	Assets struct{ Links []asset } `json:"assets"`
}

func (r releaseRecord) result() release {
	r.SHA, r.release.Assets = r.Commit.ID, r.Assets.Links
	return r.release
}

type releaseQuery struct {
	inProject
	kit.Paging
}

func (g *instance) listReleases(ctx context.Context, in releaseQuery) ([]release, error) {
	releases, err := list[releaseRecord](ctx, g, g.at(in.inProject, "/releases"), nil, in.Paging)
	return kit.Each(releases, releaseRecord.result), err
}

type newRelease struct {
	inProject
	TagName     string `json:"tag_name"`
	Ref         string `json:"ref,omitempty" jsonschema:"the branch or commit to tag, if the tag does not exist yet"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty" jsonschema:"Markdown"`
}

func (g *instance) createRelease(ctx context.Context, in newRelease) (release, error) {
	// GitLab ignores ref if the tag exists, and would release another commit.
	if t, err := get[tag](ctx, g, g.at(in.inProject, "/repository/tags/%s", in.TagName), nil); err == nil && in.Ref != "" {
		if meant, err := g.getCommit(ctx, inCommit{in.inProject, in.Ref}); err != nil || meant.ID != t.Commit.ID {
			return release{}, cmp.Or(err, errors.New("ref: the tag exists on another commit; leave ref out to release that"))
		}
	}
	options := &gl.CreateReleaseOptions{TagName: &in.TagName, Ref: given(in.Ref), Name: given(in.Name), Description: given(in.Description)}
	created, err := send[releaseRecord](ctx, g, http.MethodPost, g.at(in.inProject, "/releases"), options)
	return created.result(), err
}
