package gitlab

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

// filters are the query of a request. Of those for people, only the ones by id know None and Any.
type filters struct {
	State        string     `url:"state,omitempty"`
	Author       string     `url:"author_id,omitempty"`
	Assignee     string     `url:"assignee_id,omitempty"`
	Reviewer     string     `url:"reviewer_id,omitempty"`
	Labels       []string   `url:"labels,comma,omitempty"`
	Milestone    string     `url:"milestone,omitempty"`
	Search       string     `url:"search,omitempty"`
	UpdatedAfter *time.Time `url:"updated_after,omitempty"`
	Source       string     `url:"source_branch,omitempty"`
	Target       string     `url:"target_branch,omitempty"`
	Ref          string     `url:"ref,omitempty"`
	Status       string     `url:"scope[],omitempty"`
	Scope        string     `url:"scope,omitempty"`
	View         string     `url:"view,omitempty"`
}

// at returns the API's path for something in a project. It escapes the arguments that are strings.
func (g *instance) at(in inProject, format string, args ...any) string {
	for i, arg := range args {
		if segment, ok := arg.(string); ok {
			args[i] = gl.PathEscape(segment)
		}
	}
	return "projects/" + gl.PathEscape(g.project(in.Project)) + fmt.Sprintf(format, args...)
}

// do sends params as the query or the body, and decodes the answer into into, or copies it there if that is a writer.
func (g *instance) do(ctx context.Context, method, path string, params, into any,
	more gl.RequestOptionFunc) (*gl.Response, error) {
	request, err := g.api.NewRequest(method, path, params, []gl.RequestOptionFunc{gl.WithContext(ctx), more})
	if err != nil {
		return nil, err
	}
	return g.api.Do(request, into)
}

func send[T any](ctx context.Context, g *instance, method, path string, params any) (answer T, err error) {
	_, err = g.do(ctx, method, path, params, &answer, nil)
	return answer, err
}

func get[T any](ctx context.Context, g *instance, path string, query any) (T, error) {
	return send[T](ctx, g, http.MethodGet, path, query)
}

func (g *instance) download(ctx context.Context, path string, query any, w io.Writer) error {
	_, err := g.do(ctx, http.MethodGet, path, query, w, gl.WithHeader("Accept", "*/*"))
	return err
}

// list reads a list, without what the fence leaves out.
func list[T any](ctx context.Context, g *instance, path string, query any, paging kit.Paging) ([]T, error) {
	if items, sifted, err := sift[T](ctx, g, path, query, paging); sifted {
		return items, err
	}
	return pages[T](ctx, g, path, query, paging)
}

// pages reads a list by page number, under the kit's rule on caps. It goes by the next-page headers, since GitLab sends
// no total for long lists.
func pages[T any](ctx context.Context, g *instance, path string, query any, paging kit.Paging) ([]T, error) {
	return kit.Collect(ctx, paging, func(ctx context.Context, number, size int) (page kit.Page[T], _ error) {
		numbered := gl.WithKeysetPaginationParameters(fmt.Sprintf("?page=%d&per_page=%d", number, size))
		response, err := g.do(ctx, http.MethodGet, path, query, &page.Items, numbered)
		if err != nil {
			return page, err
		}
		page.Total = int(response.TotalItems)
		// The first page of a search for branches has every match, and the count of all branches.
		if _, page.More = gl.WithNext(response); page.More && len(page.Items) != size {
			page.Items, page.Total = page.Items[:min(len(page.Items), size)], 0
		}
		return page, nil
	})
}

// follow is list for an endpoint that has its own page size or cursor, and can only be read from its start.
func follow[T any](ctx context.Context, g *instance, path string, query any, paging kit.Paging) ([]T, error) {
	var next gl.RequestOptionFunc
	skip := paging.Offset
	return kit.Collect(ctx, kit.Paging{Limit: paging.Limit}, func(context.Context, int, int) (page kit.Page[T], _ error) {
		for {
			var items []T
			response, err := g.do(ctx, http.MethodGet, path, query, &items, next)
			if err != nil {
				return page, err
			}
			skipped := min(skip, len(items))
			page.Items, page.Total, skip = items[skipped:], int(response.TotalItems)-paging.Offset, skip-skipped
			if next, page.More = gl.WithNext(response); !page.More || skipped == 0 || len(page.Items) > 0 {
				return page, nil
			}
		}
	})
}
