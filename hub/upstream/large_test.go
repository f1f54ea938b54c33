package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestALargeReplyIsNotReadBeforeItsTurn(t *testing.T) {
	noTurn := errors.New("no turn")
	ctx := OnLargeReply(t.Context(), func(context.Context) error { return noTurn })
	for _, size := range []int{largeReply / 2, 4 * largeReply} {
		for _, declared := range []int{size, -1} {
			body := strings.NewReader(strings.Repeat("x", size))
			resp := &http.Response{ContentLength: int64(declared), Body: io.NopCloser(body)}
			err := pace(ctx, resp)
			if err == nil {
				_, err = io.Copy(io.Discard, resp.Body)
			}
			if large, read := size > largeReply, size-body.Len(); errors.Is(err, noTurn) != large || large && read > 2*largeReply {
				t.Errorf("%d bytes, declared as %d: read %d, %v", size, declared, read, err)
			}
		}
	}
}
