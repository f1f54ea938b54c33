package upstream

import (
	"context"
	"io"
	"net/http"
)

// largeReply is the size from which a reply counts as large.
const largeReply = 1 << 20

type largeReplyKey struct{}

// OnLargeReply returns a context in which a call runs wait before it reads more
// than a megabyte of its reply, and fails if that does. Until then the rest
// stays with the worker, so a caller can bound the memory of parallel calls.
func OnLargeReply(ctx context.Context, wait func(context.Context) error) context.Context {
	return context.WithValue(ctx, largeReplyKey{}, wait)
}

// pace applies [OnLargeReply] to a response.
func pace(ctx context.Context, resp *http.Response) error {
	wait, _ := ctx.Value(largeReplyKey{}).(func(context.Context) error)
	switch {
	case wait == nil:
	case resp.ContentLength > largeReply:
		return wait(ctx)
	case resp.ContentLength < 0:
		resp.Body = &pacedBody{ReadCloser: resp.Body, wait: func() error { return wait(ctx) }}
	}
	return nil
}

type pacedBody struct {
	io.ReadCloser
	read int
	wait func() error
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.read > largeReply && b.wait != nil {
		if err := b.wait(); err != nil {
			return 0, err
		}
		b.wait = nil
	}
	n, err := b.ReadCloser.Read(p)
	b.read += n
	return n, err
}
