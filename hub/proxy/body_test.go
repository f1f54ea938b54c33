package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"speedwave/hub/pii"
)

func TestALargeRequestWaitsForRoomWhileASmallOneGoesOn(t *testing.T) {
	s := newStack(t, pii.Rules{})
	post := func(ctx context.Context, body io.Reader) {
		s.proxy.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, s.url+"/v1/messages", body))
	}
	large := `{"system":"` + strings.Repeat("word ", 100_000) + `"}`
	post(t.Context(), strings.NewReader(large))
	post(t.Context(), strings.NewReader(large[1:]))
	pooled, inLane := s.proxy.memory.Open(), s.proxy.memory.Open()
	s.must(errors.Join(pooled.Grow(t.Context(), memoryPool), inLane.Grow(t.Context(), memoryPool))) // all was given back
	s.drain()

	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	post(impatient, strings.NewReader(large))
	post(t.Context(), strings.NewReader(`{}`))
	if got := s.drain(); len(got) != 1 || got[0].body != `{}` {
		t.Errorf("%d requests went on without room", len(got))
	}
}

func TestUploadsThatStallHoldUpNoOther(t *testing.T) {
	s := newStack(t, pii.Rules{})
	for range 4 {
		body, sender := io.Pipe()
		defer sender.Close()
		request := httptest.NewRequest(http.MethodPost, s.url+"/v1/messages", body)
		request.ContentLength = maxBody
		go s.proxy.ServeHTTP(httptest.NewRecorder(), request)
		fmt.Fprint(sender, "{")
	}
	large := `{"system":"` + strings.Repeat("word ", 100_000) + `"}`
	if sent, _ := s.send(large); sent != large {
		t.Errorf("the provider got %d bytes", len(sent))
	}
}
