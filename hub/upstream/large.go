package upstream

import (
	"context"
	"net/http"

	"speedwave/hub/mcpwire"
)

type admitKey struct{}

// WithAdmission returns a context in which a call asks admit for the bytes of its reply, before or as it reads them,
// and fails if that does. Until then the rest stays with the worker, so a caller can bound the memory of parallel calls.
func WithAdmission(ctx context.Context, admit func(ctx context.Context, n int) error) context.Context {
	return context.WithValue(ctx, admitKey{}, admit)
}

// pace applies [WithAdmission] to a response.
func (c *Client) pace(ctx context.Context, resp *http.Response) error {
	if admit, ok := ctx.Value(admitKey{}).(func(context.Context, int) error); ok {
		return mcpwire.Pace(resp, c.maxReply, func(n int) error { return admit(ctx, n) })
	}
	return nil
}

// limit returns the most that one message may have. Only a call's reply is admitted, so the others get less.
func (c *Client) limit(isCall bool) int {
	if isCall {
		return c.maxReply
	}
	return maxListBytes
}
