package mcpwire

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestSendKnowsWhetherTheServerMayHaveActed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/reads" {
			_, _ = io.ReadAll(r.Body)
		}
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			conn.Close()
		}
	}))
	defer server.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	transport := &http.Transport{ExpectContinueTimeout: time.Hour}
	for _, tt := range []struct {
		url            string
		heldBack, sent bool
	}{
		{gone.URL, false, false},
		{server.URL + "/hangs-up", false, true},
		{server.URL + "/hangs-up", true, false},
		{server.URL + "/reads", true, true},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, tt.url, strings.NewReader("{}"))
		if tt.heldBack {
			request.Header.Set("Expect", "100-continue")
		}
		response, sent, err := Send(transport.RoundTrip, request)
		if err == nil {
			response.Body.Close()
		}
		if err == nil || sent != tt.sent {
			t.Errorf("%+v: sent is %t, after %v", tt, sent, err)
		}
	}
}

func TestAFailureKeepsItsFields(t *testing.T) {
	for err, want := range map[error]Failure{
		errors.New("no"):     {},
		&Failure{Sent: true}: {Sent: true},
		fmt.Errorf("slow: %w", &Failure{Starting: true}): {Starting: true},
	} {
		answer := httptest.NewRecorder()
		NewReply(answer).Fail(err)
		if got := FailureOf(answer.Header(), ""); got == nil || *got != want || (answer.Code == 502) != want.Sent {
			t.Errorf("%v: got %#v with status %d", err, got, answer.Code)
		}
	}
	if got := FailureOf(http.Header{}, "busy"); got != nil {
		t.Errorf("a stranger's answer counts as %#v", got)
	}
}

func TestAReplyThatHasBegunCannotSayThatNothingWasSent(t *testing.T) {
	answer := httptest.NewRecorder()
	reply := NewReply(answer)
	reply.Send(KeepAlive)
	reply.Fail(errors.New("no"))
	reply.Send(KeepAlive)
	if answer.Code != http.StatusOK || answer.Body.String() != ": alive\n\n" {
		t.Errorf("got %d %q", answer.Code, answer.Body)
	}
}
