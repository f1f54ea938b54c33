package redmine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"speedwave/workers/kit"
)

type project struct {
	reference
	Identifier  string `json:"identifier"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Parent      *named `json:"parent,omitempty"`
	IsPublic    bool   `json:"is_public"`
	Status      int    `json:"status" jsonschema:"1 active, 5 closed"`
}

type projectDetails struct {
	project
	Trackers     []named `json:"trackers"`
	Categories   []named `json:"issue_categories"`
	CustomFields []named `json:"issue_custom_fields" jsonschema:"may lack those that all projects have"`
	Activities   []named `json:"time_entry_activities"`
	Modules      []named `json:"enabled_modules"`
}

type inProject struct {
	Project kit.Ref `json:"project,omitempty" jsonschema:"identifier, name or id"`
}

type projectList struct {
	inProject
	kit.Paging
}

// everything lifts the cap for lists that the worker reads for itself.
var everything = kit.Paging{Limit: math.MaxInt32}

// Unasked, Redmine leaves out closed projects, whose issues can still be read.
var openAndClosed = url.Values{"status": {"1|5"}}

func (t *tracker) listProjects(ctx context.Context, in kit.Paging) ([]project, error) {
	if t.fence.Closed() {
		inside, err := t.fenced(ctx, time.Now())
		if t.fence.Tell(ctx); err != nil {
			return nil, err
		}
		return kit.Cut(in, inside)
	}
	return list[project](ctx, t, "/projects.json", openAndClosed, "projects", in)
}

func (t *tracker) getProject(ctx context.Context, in inProject) (projectDetails, error) {
	found, err := t.project(ctx, in.Project)
	if err != nil {
		return projectDetails{}, err
	}
	details, err := t.projectDetails(ctx, found.ID)
	if details.Parent != nil && t.fence.Closed() && t.admit(ctx, decimal(details.Parent.ID)) != nil {
		details.Parent = nil
	}
	return details, err
}

func (t *tracker) projectDetails(ctx context.Context, id int64) (projectDetails, error) {
	include := url.Values{"include": {"trackers,issue_categories,issue_custom_fields,time_entry_activities,enabled_modules"}}
	return get[projectDetails](ctx, t, fmt.Sprintf("/projects/%d.json", id), include, "project")
}

// scope finds the project of a tool that can also cover all projects. It returns the zero value for all.
func (t *tracker) scope(ctx context.Context, ref kit.Ref) (named, error) {
	if ref == "*" || ref == "" && t.defaultProject == "" {
		if t.fence.Closed() {
			t.fence.Tell(ctx)
		}
		return named{}, nil
	}
	return t.listedProject(ctx, ref, `project: "*" for all`)
}

// listedProject finds the project of a list or a count. If that is the default project and there are others, a notice
// says so, with what to pass instead.
func (t *tracker) listedProject(ctx context.Context, ref kit.Ref, instead string) (named, error) {
	found, err := t.project(ctx, ref)
	if err != nil || ref != "" {
		return found, err
	}
	total, err := kit.Cached(ctx, &t.lookups, "project count", kit.StillFresh(), func(ctx context.Context) (int, error) {
		if t.fence.Closed() {
			inside, err := t.fenced(ctx, kit.StillFresh())
			return len(inside), err
		}
		_, total, err := getPage[project](ctx, t, "/projects.json", openAndClosed, "projects", 0, 1)
		return total, err
	})
	if err != nil || total != 1 {
		kit.Notice(ctx, "covers only the default project, %q, and not the others; pass %s", found.Name, instead)
	}
	return found, nil
}

const anotherProject = "project for another"

// project finds the project that ref means, or the default one.
func (t *tracker) project(ctx context.Context, ref kit.Ref) (named, error) {
	if ref = cmp.Or(ref, t.defaultProject); ref == "" {
		return named{}, errors.New("project: is needed, because the worker has no default_project; listProjects shows them")
	}
	return kit.Cached(ctx, &t.lookups, "project/"+string(ref), kit.StillFresh(), func(ctx context.Context) (named, error) {
		if identifier := strings.ToLower(string(ref)); isIdentifier(identifier) {
			found, err := get[named](ctx, t, "/projects/"+identifier+".json", nil, "project")
			if !kit.HasStatus(err, http.StatusNotFound) {
				return found, about("project "+identifier, err)
			}
		}
		return t.choose(ctx, choices{argument: "project", tool: "listProjects", load: t.projectNames}, ref)
	})
}

// isIdentifier also keeps out "new" and "autocomplete", which are pages of Redmine's.
func isIdentifier(text string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-_") == "" && text != "new" && text != "autocomplete"
}

func (t *tracker) projectNames(ctx context.Context) ([]named, error) {
	all, err := t.listProjects(ctx, everything)
	return kit.Each(all, func(p project) named { return named{p.ID, p.Name} }), err
}

type membership struct {
	reference
	User  *named  `json:"user,omitempty"`
	Group *named  `json:"group,omitempty"`
	Roles []named `json:"roles"`
}

func (t *tracker) listMembers(ctx context.Context, in projectList) ([]membership, error) {
	found, err := t.listedProject(ctx, in.Project, anotherProject)
	if err != nil {
		return nil, err
	}
	return t.memberships(ctx, found.ID, in.Paging)
}

func (t *tracker) memberships(ctx context.Context, project int64, paging kit.Paging) ([]membership, error) {
	return list[membership](ctx, t, fmt.Sprintf("/projects/%d/memberships.json", project), nil, "memberships", paging)
}

func identityOf(p project) int64 { return p.ID }
