package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

// unfenced marks the context of a request whose answer the fence itself looks at.
type unfenced struct{}

// guard lets a request pass only if it is known to stay inside the fence. Every request of every tool comes here.
func (g *instance) guard(request *http.Request) error {
	ctx := request.Context()
	path, ofAPI := strings.CutPrefix(request.URL.EscapedPath(), g.api.BaseURL().EscapedPath())
	if !g.fence.Closed() || ctx.Value(unfenced{}) != nil || path == "user" || path == "users" {
		return nil
	} else if !ofAPI && request.Response != nil { // a download goes on in object storage
		return nil
	}
	rest, inProject := strings.CutPrefix(path, "projects/")
	project, _, _ := strings.Cut(rest, "/")
	project, err := url.PathUnescape(project)
	if !inProject || err != nil || slices.Contains(strings.Split(request.URL.Path, "/"), "..") {
		return g.fence.Outside()
	}
	inside, err := g.isInside(ctx, project)
	if err == nil && !inside {
		err = fmt.Errorf("project %s: %w", project, g.fence.Outside())
	}
	return err
}

// isInside asks GitLab about an id or a path, as the old path of a project that has moved out still leads to it.
func (g *instance) isInside(ctx context.Context, ref string) (bool, error) {
	return kit.Cached(ctx, &g.homes, ref, kit.StillFresh(), func(ctx context.Context) (bool, error) {
		found, err := get[project](context.WithValue(ctx, unfenced{}, true), g, "projects/"+gl.PathEscape(ref), nil)
		if kit.HasStatus(err, http.StatusNotFound) || kit.HasStatus(err, http.StatusForbidden) {
			return false, nil
		}
		return g.holds(found), err
	})
}

func (g *instance) holds(p project) bool {
	return slices.ContainsFunc(g.fence.Projects, func(entry string) bool {
		entry = strings.ToLower(g.project(kit.Ref(entry)))
		if id, isID := kit.Ref(entry).ID(); isID {
			return id == p.ID
		}
		return strings.HasPrefix(strings.ToLower(p.Path)+"/", entry+"/")
	})
}

// sift reads a list of which the fence may leave items out, so that limit and offset count the others.
// It reports false for a list that the fence leaves alone.
func sift[T any](ctx context.Context, g *instance, path string, query any, paging kit.Paging) (_ []T, sifted bool, err error) {
	switch any(*new(T)).(type) {
	case project, mrRecord:
		if sifted = g.fence.Closed() && !strings.Contains(path, "/"); sifted {
			g.fence.Tell(ctx)
			ctx = context.WithValue(ctx, unfenced{}, true)
		}
	case noteRecord, discussionRecord:
		sifted = g.fence.HidesNotes
	}
	if !sifted {
		return nil, false, nil
	}
	all, err := pages[T](ctx, g, path, query, whole)
	notes := 0
	all = slices.DeleteFunc(all, func(item T) bool {
		switch item := any(item).(type) {
		case project:
			return !g.holds(item)
		case mrRecord:
			inside, failure := g.isInside(ctx, strconv.FormatInt(item.ProjectID, 10))
			err = cmp.Or(err, failure)
			return !inside
		}
		private := any(item).(interface{ privateNotes() int }).privateNotes()
		notes += private
		return private > 0
	})
	if kit.TellOfNotes(ctx, notes, strings.ReplaceAll(path, "%2F", "/")); err != nil {
		return nil, true, err
	}
	all, err = kit.Cut(paging, all)
	return all, true, err
}

func (n noteRecord) privateNotes() int {
	return discussionRecord{Notes: []noteRecord{n}}.privateNotes()
}

// privateNotes counts all of a thread if one is internal, as replies to an internal note are.
func (d discussionRecord) privateNotes() int {
	if slices.ContainsFunc(d.Notes, func(n noteRecord) bool { return n.result().Internal }) {
		return len(d.Notes)
	}
	return 0
}
