package proxy

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"speedwave/hub/pii"
)

func TestARequestWaitsForRoomAndGivesItBack(t *testing.T) {
	s := newStack(t, pii.Rules{})
	post := func(ctx context.Context, body string) {
		s.proxy.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, s.url+"/v1/messages", strings.NewReader(body)))
	}
	const body = `{"system":"` + mail + `"}`
	for room, size := range map[*semaphore.Weighted]int64{s.proxy.masking: maskingRoom, s.proxy.sending: sendingRoom} {
		post(t.Context(), body)
		post(t.Context(), "not JSON")
		if len(s.drain()) != 1 || !room.TryAcquire(size) {
			t.Fatal("requests that have ended still hold room")
		}
		impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		post(impatient, body)
		cancel()
		if len(s.drain()) != 0 {
			t.Error("a request went on without room")
		}
		room.Release(size)
	}
}
