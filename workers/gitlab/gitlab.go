// Package gitlab is the built-in worker for GitLab's REST API, version 4.
//
// It drives GitLab's own Go client over the kit's HTTP client, which alone decides about retries, so no write is ever
// repeated. Results keep GitLab's field names, so most are decoded straight from its answers. They have only the fields
// that a reader needs: people are usernames, and an object has at most one link.
//
// A tool does no more than its annotation says. For that reason text that GitLab would run as a quick action,
// such as a comment "/merge", is refused.
package gitlab

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	gl "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/sync/semaphore"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// Definition returns the worker's definition.
func Definition() kit.Definition {
	return kit.Definition{
		Type:    "gitlab",
		Summary: "Merge requests, pipelines, issues, repositories and releases in GitLab",
		Settings: []kit.Setting{
			{Name: "host_url", Kind: kit.URL, Required: true, Help: "address of the instance, such as https://gitlab.com"},
			kit.CAFile,
		},
		Secrets: []kit.Secret{
			{Name: "token", Required: true, Help: "access token with the scope api, or read_api for reading only"},
			kit.Authorization,
		},
		Tools: func() []kit.Tool {
			return slices.Concat(projectTools(), mergeRequestTools(), reviewTools(), pipelineTools(), jobTools(),
				issueTools(), repositoryTools(), fileTools(), releaseTools())
		},
		Open: open,
	}
}

// An instance is one GitLab, as one account sees it.
type instance struct {
	api  *gl.Client
	http *kit.Client
	// descriptionTurn lets one call at a time check and replace a description, so that two cannot both pass the check.
	descriptionTurn *semaphore.Weighted
}

func open(env kit.Env) (kit.Service, error) {
	client, err := env.Connect(kit.Remote{Name: "GitLab", Setting: "host_url", Secret: "token"})
	if err != nil {
		return nil, err
	}
	g := &instance{http: client, descriptionTurn: semaphore.NewWeighted(1)}
	g.api, err = gl.NewClient(env.Secrets["token"],
		gl.WithBaseURL(client.Base.String()),
		gl.WithHTTPClient(client.Client),
		gl.WithoutRetries(),
		// The kit bounds the load; the library would also pace itself by the first answer's headers.
		gl.WithCustomLimiter(unpaced{}),
		gl.WithInterceptor(func(next http.RoundTripper) http.RoundTripper { return explainer{next, g} }),
	)
	return g, err
}

type unpaced struct{}

func (unpaced) Wait(context.Context) error { return nil }

// Check asks whose token it is.
func (g *instance) Check(ctx context.Context) error {
	_, err := g.getCurrentUser(ctx, struct{}{})
	if kit.HasStatus(err, http.StatusNotFound) {
		return errors.New("there is no GitLab API at host_url; set it to the address of GitLab's home page, not that of a group or project")
	}
	return err
}

// inProject is embedded in the input of every tool that works in a project.
type inProject struct {
	Project kit.Ref `json:"project" jsonschema:"id or group/subgroup/app"`
}

// numbered is the input that names a merge request or an issue.
type numbered struct {
	inProject
	IID int64 `json:"iid"`
}

// project returns an id or a path. It also takes a path that is escaped already, and a project's web address.
func (g *instance) project(ref kit.Ref) string {
	path := string(ref)
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	path = strings.TrimPrefix(path, strings.TrimSuffix(g.http.Base.String(), "/api/v4")+"/")
	path, _, _ = strings.Cut(path, "/-/")
	if utf8.RuneCountInString(path) < len(path) { // a path has no accents, though the project's name may
		path = text.Fold(path)
	}
	return strings.TrimSuffix(strings.Trim(path, "/"), ".git")
}
