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
	const largeReply = 1 << 20
	noTurn := errors.New("no turn")
	for _, size := range []int{largeReply / 2, 4 * largeReply} {
		for _, declared := range []int{size, -1} {
			body := strings.NewReader(strings.Repeat("x", size))
			resp := &http.Response{ContentLength: int64(declared), Body: io.NopCloser(body)}
			asked := 0
			ctx := WithAdmission(t.Context(), func(_ context.Context, n int) error {
				if asked += n; asked > largeReply {
					return noTurn
				}
				return nil
			})
			err := (&Client{maxReply: 8 * largeReply}).pace(ctx, resp)
			if err == nil {
				_, err = io.Copy(io.Discard, resp.Body)
			}
			if large, read := size > largeReply, size-body.Len(); errors.Is(err, noTurn) != large || large && read > 2*largeReply {
				t.Errorf("%d bytes, declared as %d: read %d, %v", size, declared, read, err)
			}
		}
	}
}
