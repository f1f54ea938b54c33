package gitlab

import (
	"context"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

func projectTools() []kit.Tool {
	return []kit.Tool{
		kit.Read("getCurrentUser", "Get the GitLab account that the token belongs to (who am I).", (*instance).getCurrentUser),
		kit.Read("listProjects", "List or search GitLab projects (repositories) that the account is a member of, most recently active first.", (*instance).listProjects),
		kit.Read("getProject", "Get a project with its default branch and visibility.", (*instance).getProject),
		kit.Read("listMembers", "List the members of a project, inherited ones included, to find the username of an assignee or reviewer.", (*instance).listMembers),
	}
}

type user struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
	Name     string `json:"name"`
}

func (g *instance) getCurrentUser(ctx context.Context, _ struct{}) (user, error) {
	return one(func(u *gl.User) user { return user{u.ID, u.Username, u.Name} })(g.api.Users.CurrentUser(gl.WithContext(ctx)))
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
	LastActivityAt string   `json:"last_activity_at"`
	WebURL         string   `json:"web_url"`
}

func projectOf(p *gl.Project) project {
	return project{
		ID: p.ID, Path: p.PathWithNamespace, Name: p.Name, Description: p.Description, DefaultBranch: p.DefaultBranch,
		Visibility: string(p.Visibility), Archived: p.Archived, Topics: p.Topics, LastActivityAt: stamp(p.LastActivityAt), WebURL: p.WebURL,
	}
}

type projectQuery struct {
	Search     string `json:"search,omitempty" jsonschema:"text in the name or path"`
	AllVisible bool   `json:"all_visible,omitempty" jsonschema:"also projects that the account is no member of"`
	kit.Paging
}

func (g *instance) listProjects(ctx context.Context, in projectQuery) ([]project, error) {
	return collect(ctx, in.Paging, projectOf, func(page gl.ListOptions) ([]*gl.Project, *gl.Response, error) {
		return g.api.Projects.ListProjects(&gl.ListProjectsOptions{
			ListOptions: page, Membership: given(!in.AllVisible), OrderBy: new("last_activity_at"),
			Search: given(in.Search), SearchNamespaces: given(in.Search != ""),
		}, gl.WithContext(ctx))
	})
}

func (g *instance) getProject(ctx context.Context, in inProject) (project, error) {
	return one(projectOf)(g.api.Projects.GetProject(g.project(in.Project), nil, gl.WithContext(ctx)))
}

// nameQuery is the input of the lists that can be searched by name.
type nameQuery struct {
	inProject
	Search string `json:"search,omitempty" jsonschema:"text in the name"`
	kit.Paging
}

func (g *instance) listMembers(ctx context.Context, in nameQuery) ([]user, error) {
	memberOf := func(m *gl.ProjectMember) user { return user{m.ID, m.Username, m.Name} }
	return collect(ctx, in.Paging, memberOf, func(page gl.ListOptions) ([]*gl.ProjectMember, *gl.Response, error) {
		return g.api.ProjectMembers.ListAllProjectMembers(g.project(in.Project), &gl.ListProjectMembersOptions{ListOptions: page, Query: given(in.Search)}, gl.WithContext(ctx))
	})
}
