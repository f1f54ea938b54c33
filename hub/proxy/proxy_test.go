package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"speedwave/audit"
	"speedwave/audit/render"
	"speedwave/hub/pii"
)

func TestRoutes(t *testing.T) {
	s := newStack(t, pii.Rules{})
	for _, c := range []struct {
		method, url string
		status      int
		forwarded   string
	}{
		{"POST", s.url + "/v1/messages?beta=true", 200, "/v1/messages?beta=true"},
		{"POST", s.url + "//v1/messages", 200, "/v1/messages"},
		{"POST", s.url + "/v1/messages/count_tokens", 200, "/v1/messages/count_tokens"},
		{"GET", s.url + "/v1/models?limit=5", 200, "/v1/models?limit=5"},
		{"GET", s.url + "/v1/models/claude-1.5", 200, "/v1/models/claude-1.5"},
		{"HEAD", s.url, 200, ""},
		{"GET", s.url + "/api/hello", 200, ""},
		{"GET", s.root + "/healthz", 200, ""},
		{"POST", s.root + "/healthz", 404, ""},
		{"POST", s.root + "/v1/messages", 404, ""},
		{"POST", s.url + "x/v1/messages", 404, ""},
		{"PUT", s.url + "/v1/messages", 404, ""},
		{"POST", s.url + "/v1/messages/batches", 404, ""},
		{"POST", s.url + "/v1/files", 404, ""},
		{"POST", s.url + "/v1/models", 404, ""},
		{"GET", s.url + "/v1/models/../files", 404, ""},
	} {
		got, forwarded := s.do(c.method, c.url, `{"system":"`+mail+`"}`), ""
		for _, r := range s.drain() {
			if forwarded = r.RequestURI; strings.Contains(r.body, mail) {
				t.Errorf("%s %s: the provider got %s", c.method, c.url, r.body)
			}
		}
		if got.status != c.status || forwarded != c.forwarded {
			t.Errorf("%s %s: status %d, forwarded %q; want %d, %q", c.method, c.url, got.status, forwarded, c.status, c.forwarded)
		}
	}
}

func TestCredentialsStatusAndLimitsPassThrough(t *testing.T) {
	s := newStack(t, pii.Rules{})
	s.providerURL += "/anthropic/"
	s.configure(pii.Rules{})
	const limited = `{"type":"error","error":{"type":"rate_limit_error"}}`
	s.script(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, compress(limited))
	})
	got := s.do("POST", s.url+"/v1/messages", `{}`, "X-Api-Key", "one", "Authorization", "Bearer two", "Accept-Encoding", "br, zstd")
	if got.status != 429 || got.header.Get("Retry-After") != "7" || got.body != limited {
		t.Errorf("the client got %+v", got)
	}
	r := s.drain()[0]
	if r.URL.Path != "/anthropic/v1/messages" || r.Header.Get("X-Api-Key") != "one" || r.Header.Get("Authorization") != "Bearer two" || r.Header.Get("Accept-Encoding") != "gzip" {
		t.Errorf("the provider got %s with %v", r.URL, r.Header)
	}
}

func TestARedirectDoesNotLeadTheClientAroundTheProxy(t *testing.T) {
	s := newStack(t, pii.Rules{})
	s.script(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, s.providerURL+"/moved", http.StatusTemporaryRedirect)
	})
	got := s.do("POST", s.url+"/v1/messages", `{"system":"`+mail+`"}`)
	if got.status != http.StatusBadGateway || !strings.Contains(got.body, "--provider-url") || len(s.drain()) != 1 {
		t.Errorf("the client got %+v", got)
	}
}

func TestADialErrorReachesTheUser(t *testing.T) {
	s := newStack(t, pii.Rules{})
	options := s.options
	options.AuditDir = t.TempDir()
	options.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("the gate says no") }
	p, err := New(options)
	s.must(err)
	defer p.Close()
	w := httptest.NewRecorder()
	p.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/"+secretPath+"/v1/messages", strings.NewReader(`{}`)))
	if w.Code != http.StatusBadGateway || !strings.Contains(w.Body.String(), "the gate says no") {
		t.Errorf("the client got %d %s", w.Code, w.Body)
	}
}

func TestNewRulesApplyAtOnceAndBrokenOnesStopEverything(t *testing.T) {
	s := newStack(t, pii.Rules{})
	const body = `{"system":"Project Falcon"}`
	if sent, _ := s.send(body); sent != body {
		t.Fatalf("the provider got %s", sent)
	}
	rules := pii.Rules{Keywords: []string{"falcon"}}
	for name, damage := range map[string]func(){
		"nothing":       func() {},
		"invalid rules": func() { s.configure(pii.Rules{Categories: map[string]string{"email": "maybe"}}) },
		"invalid JSON":  func() { s.must(os.WriteFile(s.options.ConfigFile, []byte("{"), 0o600)) },
		"no file":       func() { s.must(os.Remove(s.options.ConfigFile)) },
	} {
		damage()
		if name != "nothing" {
			got, health := s.do("POST", s.url+"/v1/messages", body), s.do("GET", s.root+"/healthz", "")
			if got.status != 503 || health.status != 503 || len(s.drain()) > 0 {
				t.Errorf("%s: the client got %+v, and health is %d", name, got, health.status)
			}
		}
		s.configure(rules)
		if sent, _ := s.send(body); !strings.Contains(sent, "Project [KEYWORD:TOKEN_") {
			t.Errorf("after %s: the provider got %s", name, sent)
		}
	}
}

func TestNewFailsWithoutAKey(t *testing.T) {
	options := newStack(t, pii.Rules{}).options
	options.KeyDir, options.AuditDir = t.TempDir(), t.TempDir()
	if _, err := New(options); err == nil || !strings.Contains(err.Error(), "no tokenization key") {
		t.Errorf("got %v", err)
	}
}

func TestTheAuditLogHasCountersAndNoValues(t *testing.T) {
	s := newStack(t, pii.Rules{Categories: map[string]string{"phone": "log"}})
	s.do("HEAD", s.url, "")
	if last, err := audit.LastProxyRequest(s.options.AuditDir); err != nil || !last.IsZero() {
		t.Errorf("an unused proxy was last used at %v (%v)", last, err)
	}
	s.send(`{}`)
	if last, err := audit.LastProxyRequest(s.options.AuditDir); err != nil || last.IsZero() {
		t.Errorf("a request without detections left no trace (%v)", err)
	}
	s.reply(http.StatusOK, "text/event-stream", events(5, block{"text", "", s.token("", mail)}))
	s.send(`{"system":"` + mail + ` or ` + mail + `, +48 510 070 899"}`)

	log, err := os.ReadFile(filepath.Join(s.options.AuditDir, "audit-proxy.jsonl"))
	s.must(err)
	var got []string
	for line := range strings.Lines(string(log)) {
		var r struct {
			Layer, Category, Action string
			Count                   int
		}
		if s.must(json.Unmarshal([]byte(line), &r)); r.Layer != "" {
			got = append(got, fmt.Sprint(r))
		}
	}
	want := []string{"{model-request EMAIL tokenized 2}", "{model-request PHONE passed 1}", "{model-response EMAIL restored 1}"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if strings.Contains(string(log), mail) || strings.Contains(string(log), secretPath) {
		t.Errorf("the log gives too much away: %s", log)
	}
}

func TestAThreadIsNotContinued(t *testing.T) {
	s := newStack(t, pii.Rules{})
	s.send(`{"thread":{"type":"create"}}`)
	s.send(`{"thread":null}`)
	for _, thread := range []string{`{"type":"continue","previous_message_id":"m1"}`, `{"type":"fork"}`, `{"type":"create","previous_message_id":"m1"}`, `"t1"`} {
		for _, path := range []string{"/v1/messages", "/v1/messages/count_tokens"} {
			got := s.do("POST", s.url+path, `{"messages":[],"thread":`+thread+`}`)
			if got.status != 400 || !strings.Contains(got.body, `"details":{"error_code":"thread_unsupported_request"}`) || len(s.drain()) > 0 {
				t.Errorf("%s %s: %d %s", path, thread, got.status, got.body)
			}
		}
	}
}

func TestNothingIsSentWithoutItsRecord(t *testing.T) {
	s := newStack(t, pii.Rules{})
	file := filepath.Join(s.options.AuditDir, "audit-proxy.jsonl")
	s.must(os.RemoveAll(file))
	s.must(os.Mkdir(file, 0o700))
	for path, method := range map[string]string{"/v1/messages": "POST", "/v1/messages/count_tokens": "POST", "/v1/models": "GET"} {
		got := s.do(method, s.url+path, "{}")
		if got.status != 503 || !strings.Contains(got.body, "audit log cannot be written") || len(s.drain()) > 0 {
			t.Errorf("%s: %d %s", path, got.status, got.body)
		}
	}

	s.must(os.Remove(file))
	s.send("{}")
	var tail strings.Builder
	_, err := render.Tail(&tail, s.options.AuditDir, render.TailOptions{Last: 10})
	s.must(err)
	if !regexp.MustCompile(`3 records that could not be written\n.*to model +127[.0-9:]+/v1/messages\n.*model +/v1/messages +200`).MatchString(tail.String()) {
		t.Errorf("the log is\n%s", &tail)
	}
}
