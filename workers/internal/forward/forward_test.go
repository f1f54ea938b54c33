package forward

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"speedwave/hub/budget"
	"speedwave/hub/mcpwire"
	"speedwave/workers/kit"
)

const secret = "s3cret-value-of-the-worker"

// through forwards one request to a server that answers with handler, or that is down if handler is nil.
func through(t *testing.T, body string, handler http.HandlerFunc) *httptest.ResponseRecorder {
	t.Helper()
	far := httptest.NewServer(handler)
	defer far.Close()
	if handler == nil {
		far.Close()
	}
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", strings.NewReader(body))
	request.Header = http.Header{"Mcp-Session-Id": {"s"}, "Cookie": {"the hub's"}}
	credentials := Credentials{Header: http.Header{"X-Key": {secret}}, Scrubber: kit.NewScrubber(secret), Fix: "log in"}
	answer := httptest.NewRecorder()
	if err := NewServer(far.URL+"/mcp?key="+secret, Transport(nil, nil)).Forward(answer, request, credentials); err != nil {
		mcpwire.NewReply(answer).Fail(err)
	}
	if strings.Contains(answer.Body.String(), secret) {
		t.Errorf("the secret came back: %s", answer.Body)
	}
	return answer
}

func TestOnlyProtocolHeadersPassAndTheSecretStays(t *testing.T) {
	answer := through(t, `{"id":1}`, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mcp" {
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
			return
		}
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Set-Cookie", "a=b")
		w.Header().Set("Speedwave-Sent", "no")
		fmt.Fprintf(w, `{"saw":[%s,%q,%q,%q]}`, body, r.Header.Get("Mcp-Session-Id"), r.Header.Get("Cookie"), r.Header.Get("X-Key"))
	})
	if want := `{"saw":[{"id":1},"s","","` + kit.Redacted + `"]}`; answer.Body.String() != want || len(answer.Header()) != 1 {
		t.Errorf("got %s with %v", answer.Body, answer.Header())
	}
}

func TestEventsAreScrubbedAndACutOneStaysCut(t *testing.T) {
	const stream = ": %s\n\nid: 1\ndata: {\ndata: \"a\":\"%[1]s\"}\n\nid: 2\ndata: {\"b\n"
	answer := through(t, "{}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "Text/Event-Stream; charset=utf-8")
		fmt.Fprintf(w, stream, secret)
	})
	if got := answer.Body.String(); got != fmt.Sprintf(stream, kit.Redacted) {
		t.Errorf("got %q", got)
	}
}

func TestFailuresSayWhetherTheRequestWasSent(t *testing.T) {
	answering := func(status int, header, value string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(header, value)
			w.WriteHeader(status)
		}
	}
	for words, tt := range map[string]struct {
		handler http.HandlerFunc
		sent    bool
	}{
		"cannot reach":       {nil, false},
		"broke before":       {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, true},
		"broke off":          {answering(200, "Content-Length", "10"), true},
		"larger than 64 MiB": {answering(200, "Content-Length", fmt.Sprint(MaxMessage+1)), true},
	} {
		answer := through(t, "{}", tt.handler)
		failure := mcpwire.FailureOf(answer.Header(), answer.Body.String())
		if failure == nil || failure.Sent != tt.sent || !strings.Contains(failure.Reason, words) {
			t.Errorf("%s: got %#v", words, failure)
		}
	}
}

func TestARedactionIsNotWrittenBack(t *testing.T) {
	answer := through(t, `{"text":"`+kit.Redacted+`"}`, func(http.ResponseWriter, *http.Request) { t.Error("it was sent") })
	if answer.Code != http.StatusUnprocessableEntity {
		t.Errorf("got %d %s", answer.Code, answer.Body)
	}
}

func TestALargeRequestWithoutRoomIsBusyAndUnsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		former := requests
		defer func() { requests = former }()
		requests = budget.New(0)
		if err := requests.Open().Grow(t.Context(), MaxMessage); err != nil {
			t.Fatal(err)
		}
		for size, fits := range map[int]bool{100: true, 1 << 20: false} {
			answer, body := httptest.NewRecorder(), strings.NewReader(strings.Repeat("x", size))
			_, ok := ReadBody(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", body))
			failure := mcpwire.FailureOf(answer.Header(), answer.Body.String())
			if ok != fits || !fits && (failure.Sent || !strings.Contains(failure.Reason, fmt.Sprint(mcpwire.CodeBusy))) {
				t.Errorf("%d bytes: got %t, %+v", size, ok, failure)
			}
		}
	})
}
