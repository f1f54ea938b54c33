package hub

import (
	"context"

	"speedwave/hub/internal/fault"
)

// attend holds a call while its client is away with a question. The hub cannot
// tell such a client from one that has died, and a call that nobody waits for
// is not begun.
func (x *execution) attend(ctx context.Context, c *call) *fault.Error {
	if x.client.Away == nil {
		return nil
	}
	back := x.client.Away()
	if back == nil {
		return nil
	}
	select {
	case <-back:
		c.waited = true
		return nil
	case <-ctx.Done():
		return errEnded(c)
	}
}
