package upstream

import (
	"context"
	"net/http"

	"speedwave/hub/budget"
)

type admitKey struct{}

// WithAdmission returns a context in which a call asks admit for the bytes of its reply, before or as it reads them,
// and fails if that does. Until then the rest stays with the worker, so a caller can bound the memory of parallel calls.
func WithAdmission(ctx context.Context, admit func(ctx context.Context, n int) error) context.Context {
	return context.WithValue(ctx, admitKey{}, admit)
}

// pace applies [WithAdmission] to a response.
func (c *Client) pace(ctx context.Context, resp *http.Response) error {
	admit, _ := ctx.Value(admitKey{}).(func(context.Context, int) error)
	switch {
	case admit == nil || resp.ContentLength > int64(c.maxReply): // it is refused unread
	case resp.ContentLength >= 0:
		return admit(ctx, int(resp.ContentLength))
	default:
		resp.Body = budget.Reader(resp.Body, func(n int) error { return admit(ctx, n) })
	}
	return nil
}
