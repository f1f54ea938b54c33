package gitlab

import (
	"context"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

// collect reads a list by page number, under the kit's rule on caps. It goes by
// the next-page headers, since GitLab sends no total for long lists.
func collect[A, T any](ctx context.Context, paging kit.Paging, convert func(A) T, fetch func(gl.ListOptions) ([]A, *gl.Response, error)) ([]T, error) {
	return kit.Collect(ctx, paging, func(_ context.Context, number, size int) (kit.Page[T], error) {
		items, response, err := fetch(gl.ListOptions{Page: int64(number), PerPage: int64(size)})
		if err != nil {
			return kit.Page[T]{}, err
		}
		_, more := gl.WithNext(response)
		return kit.Page[T]{Items: kit.Each(items, convert), Total: int(response.TotalItems), More: more}, nil
	})
}

// follow is collect for an endpoint that has its own page size or cursor, and
// can only be read from its start. fetch passes next, which may be nil, on.
func follow[A, T any](ctx context.Context, paging kit.Paging, convert func(A) T, fetch func(next gl.RequestOptionFunc) ([]A, *gl.Response, error)) ([]T, error) {
	var next gl.RequestOptionFunc
	skip := paging.Offset
	return kit.Collect(ctx, kit.Paging{Limit: paging.Limit}, func(context.Context, int, int) (kit.Page[T], error) {
		for {
			items, response, err := fetch(next)
			if err != nil {
				return kit.Page[T]{}, err
			}
			var more bool
			next, more = gl.WithNext(response)
			skipped := min(skip, len(items))
			skip -= skipped
			if !more || skipped == 0 || skipped < len(items) {
				return kit.Page[T]{Items: kit.Each(items[skipped:], convert), Total: int(response.TotalItems) - paging.Offset, More: more}, nil
			}
		}
	})
}
