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

// takeAllRoom fills the proxy's budget until the test ends. It waits for room that was not given back.
func (s *stack) takeAllRoom() {
	for range 2 { // the pool and the lane
		share := s.proxy.memory.Open()
		s.must(share.Grow(s.Context(), memoryPool))
		s.Cleanup(share.Close)
	}
}

// impatiently returns what a client has got of its answer when it hangs up.
func (s *stack) impatiently(body string) string {
	ctx, cancel := context.WithTimeout(s.Context(), 200*time.Millisecond)
	defer cancel()
	answer := httptest.NewRecorder()
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, s.url+"/v1/messages", strings.NewReader(body))
	s.proxy.ServeHTTP(answer, request)
	return answer.Body.String()
}

func TestARequestWithTooManyValuesIsRefused(t *testing.T) {
	t.Parallel()
	s := newStack(t, pii.Rules{})
	got := s.do(http.MethodPost, s.url+"/v1/messages", `{"system":"`+strings.Repeat("a1@b.co ", 1_500_001)+`"}`)
	if got.status != http.StatusRequestEntityTooLarge || !strings.Contains(got.body, "too many values") || s.drain() != nil {
		t.Errorf("status %d: %.200s", got.status, got.body)
	}
	s.takeAllRoom()
}

func TestAShortRequestWithManyValuesOrMembersNeedsRoomForThem(t *testing.T) {
	s := newStack(t, pii.Rules{})
	addresses := `{"system":"` + strings.Repeat("a1@b.co ", 2000) + `"}`
	members := `{"messages":[` + strings.Repeat(`{"a":1},`, 2000) + `{}]}`
	s.send(addresses)
	s.send(members)
	s.takeAllRoom()
	s.send(strings.ReplaceAll(addresses, "@", " "))
	for _, body := range []string{addresses, members} {
		if s.impatiently(body); s.drain() != nil {
			t.Errorf("%.30s was masked without room", body)
		}
	}
}

func TestAStreamNeedsRoomOnlyForWhatIsHeld(t *testing.T) {
	s := newStack(t, pii.Rules{})
	long := strings.Repeat("word ", 40_000)
	inPieces := events(1000, block{"text", "", long})
	held := []string{events(len(long), block{"text", "", long}), events(1000, block{"tool_use", "Write", encode([]string{long})})}
	for _, stream := range held {
		s.reply(http.StatusOK, "text/event-stream", stream)
		if _, got := s.send(`{}`); !strings.Contains(got, long) {
			t.Errorf("with room, the client got %.200s", got)
		}
	}
	s.takeAllRoom()
	s.reply(http.StatusOK, "text/event-stream", inPieces)
	if _, got := s.send(`{}`); assemble(t, got)[0] != long {
		t.Errorf("without room, small events gave %.200s", got)
	}
	for _, stream := range held {
		s.reply(http.StatusOK, "text/event-stream", stream)
		if strings.Contains(s.impatiently(`{}`), long) {
			t.Errorf("%.300s was held without room", stream)
		}
	}
}

func TestAStreamThatHoldsTooMuchEndsWithTheReason(t *testing.T) {
	t.Parallel()
	s := newStack(t, pii.Rules{})
	call := "data: " + `{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","name":"Write"}}` + "\n\n"
	piece := strings.Repeat("a", 1<<20)
	delta := `data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"` + piece + "\"}}\n\n"
	for start, repeated := range map[string]string{"data:": piece, call: delta} {
		s.script(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for _, err := io.WriteString(w, start); err == nil; {
				_, err = io.WriteString(w, repeated)
			}
		})
		_, got := s.send(`{}`)
		if !strings.Contains(got, "event: error\n") || !strings.Contains(got, "larger than 64 MiB") || strings.Contains(got, "aaa") {
			t.Errorf("the client got %.300s", got)
		}
	}
	s.takeAllRoom()
}
