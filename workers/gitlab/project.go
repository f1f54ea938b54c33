package gitlab

import (
	"context"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

type user struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
	Name     string `json:"name"`
}

func (g *instance) getCurrentUser(ctx context.Context, _ struct{}) (user, error) {
	return get[user](ctx, g, "user", nil)
}

type project struct {
	ID             int64    `json:"id"`
	Path           string   `json:"path_with_namespace"`
	Name           string   `json:"name"`
	Description    string   `json:"description,omitempty"`
	DefaultBranch  string   `json:"default_branch,omitempty"`
	Visibility     string   `json:"visibility,omitempty"`
	Archived       bool     `json:"archived,omitempty"`
	Topics         []string `json:"topics,omitempty"`
	LastActivityAt moment   `json:"last_activity_at"`
	WebURL         string   `json:"web_url"`
}

type projectQuery struct {
	Search     string `json:"search,omitempty" jsonschema:"text in the name or path"`
	AllVisible bool   `json:"all_visible,omitempty" jsonschema:"also projects that the account is no member of"`
	kit.Paging
}

func (g *instance) listProjects(ctx context.Context, in projectQuery) ([]project, error) {
	all := gl.ListProjectsOptions{Membership: given(!in.AllVisible), OrderBy: new("last_activity_at")}
	query := all
	query.Search, query.SearchNamespaces = given(in.Search), given(in.Search != "")
	found, err := list[project](ctx, g, "projects", query, in.Paging)
	if err != nil || len(found) > 0 || in.AllVisible || in.Search == "" {
		return found, err
	}
	// GitLab heeds accents, and takes under three letters for a whole name. Reading all is slow, so it comes last.
	return search(ctx, g, "projects", all, in.Search, in.Paging, func(p project) string { return p.Name + " " + p.Path })
}

func (g *instance) getProject(ctx context.Context, in inProject) (project, error) {
	return get[project](ctx, g, g.at(in, ""), nil)
}

// nameQuery is the input of the lists that can be searched by name.
type nameQuery struct {
	inProject
	Search string `json:"search,omitempty" jsonschema:"text in the name"`
	kit.Paging
}

func (g *instance) listMembers(ctx context.Context, in nameQuery) ([]user, error) {
	textOf := func(u user) string { return u.Name + " @" + u.Username }
	return search(ctx, g, g.at(in.inProject, "/members/all"), nil, in.Search, in.Paging, textOf)
}
