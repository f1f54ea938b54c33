package gitlab

import (
	"context"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

func releaseTools() []kit.Tool {
	return []kit.Tool{
		kit.Read("listTags", "List the git tags of a project, most recently updated first.", (*instance).listTags),
		kit.Write("createTag", "Create a git tag on a branch or commit.", (*instance).createTag),
		kit.Read("listReleases", "List the releases of a project with their release notes, newest first.", (*instance).listReleases),
		kit.Write("createRelease", "Publish a release with release notes for a tag, creating the tag if ref is given.", (*instance).createRelease),
	}
}

type tag struct {
	Name      string        `json:"name"`
	Message   string        `json:"message,omitempty"`
	Protected bool          `json:"protected"`
	Commit    commitSummary `json:"commit"`
}

func tagOf(t *gl.Tag) tag { return tag{t.Name, t.Message, t.Protected, commitSummaryOf(t.Commit)} }

func (g *instance) listTags(ctx context.Context, in nameQuery) ([]tag, error) {
	return collect(ctx, in.Paging, tagOf, func(page gl.ListOptions) ([]*gl.Tag, *gl.Response, error) {
		return g.api.Tags.ListTags(g.project(in.Project), &gl.ListTagsOptions{ListOptions: page, Search: given(in.Search)}, gl.WithContext(ctx))
	})
}

type newTag struct {
	inProject
	TagName string `json:"tag_name"`
	Ref     string `json:"ref" jsonschema:"the branch or commit to tag"`
	Message string `json:"message,omitempty" jsonschema:"makes it an annotated tag"`
}

func (g *instance) createTag(ctx context.Context, in newTag) (tag, error) {
	options := &gl.CreateTagOptions{TagName: &in.TagName, Ref: &in.Ref, Message: given(in.Message)}
	return one(tagOf)(g.api.Tags.CreateTag(g.project(in.Project), options, gl.WithContext(ctx)))
}

type release struct {
	TagName     string  `json:"tag_name"`
	Name        string  `json:"name"`
	Description string  `json:"description"`
	Author      string  `json:"author"`
	SHA         string  `json:"sha"`
	ReleasedAt  string  `json:"released_at"`
	Assets      []asset `json:"assets,omitempty"`
}

type asset struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

func releaseOf(r *gl.Release) release {
	return release{
		TagName: r.TagName, Name: r.Name, Description: r.Description, Author: r.Author.Username, SHA: r.Commit.ID, ReleasedAt: stamp(r.ReleasedAt),
		Assets: kit.Each(r.Assets.Links, func(link *gl.ReleaseLink) asset { return asset{link.Name, link.URL} }),
	}
}

type releaseQuery struct {
	inProject
	kit.Paging
}

func (g *instance) listReleases(ctx context.Context, in releaseQuery) ([]release, error) {
	return collect(ctx, in.Paging, releaseOf, func(page gl.ListOptions) ([]*gl.Release, *gl.Response, error) {
		return g.api.Releases.ListReleases(g.project(in.Project), &gl.ListReleasesOptions{ListOptions: page}, gl.WithContext(ctx))
	})
}

type newRelease struct {
	inProject
	TagName     string `json:"tag_name"`
	Ref         string `json:"ref,omitempty" jsonschema:"the branch or commit to tag, if the tag does not exist yet"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty" jsonschema:"Markdown"`
}

func (g *instance) createRelease(ctx context.Context, in newRelease) (release, error) {
	options := &gl.CreateReleaseOptions{TagName: &in.TagName, Ref: given(in.Ref), Name: given(in.Name), Description: given(in.Description)}
	return one(releaseOf)(g.api.Releases.CreateRelease(g.project(in.Project), options, gl.WithContext(ctx)))
}
