package remote

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	"speedwave/hub/upstream"
	"speedwave/workers/kit"
)

// folder is a worker's TokensDir.
type folder string

func (f folder) store(name string, value []byte) error {
	return renameio.WriteFile(filepath.Join(string(f), name), value, 0o600)
}

func serve(t *testing.T, options Options) string {
	t.Helper()
	options.Name = "crm"
	handler, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return listen(t, handler.ServeHTTP) + "/mcp"
}

func listen(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}

// withKey serves a worker that sends secret in header.
func withKey(t *testing.T, url, header, secret string) (string, folder) {
	t.Helper()
	dir := folder(t.TempDir())
	if err := dir.store("key", []byte(secret)); err != nil {
		t.Fatal(err)
	}
	return serve(t, Options{URL: url, TokensDir: string(dir), Headers: map[string]string{header: "key"}}), dir
}

const authorized = `"you are Bearer [REDACTED][speedwave]"`

// whoami calls the test server's tool as the hub would, and returns its value or the failure.
func whoami(t *testing.T, url string) string {
	hub := upstream.New(url, nil)
	hub.Own = true
	defer hub.Close()
	result, failure := hub.Call(t.Context(), &upstream.Tool{Name: "whoami"}, nil)
	if failure != nil {
		return failure.Message
	}
	return string(result.Value)
}

func post(t *testing.T, url string, header http.Header) (int, string) {
	t.Helper()
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(`{"id":9007199254740993}`))
	maps.Copy(request.Header, header)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func mustContain(t *testing.T, got any, part string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), part) {
		t.Errorf("%q is missing from %q", part, got)
	}
}

func TestKeyIsReadAfreshAndScrubbed(t *testing.T) {
	server := newServer(t, time.Hour)
	url, dir := withKey(t, server.URL, "authorization", rand.Text())
	mustContain(t, whoami(t, url), "refused the credentials; run: speedwave worker set crm --secret-file key=PATH")
	for content, want := range map[string]string{
		server.Key: authorized, "\ufeff" + server.Key + "\r\n": authorized, "Bearer " + server.Key: authorized,
		server.Key + "\nX-Other: 1": "must be one line",
	} {
		if err := dir.store("key", []byte(content)); err != nil {
			t.Fatal(err)
		}
		mustContain(t, whoami(t, url), want)
	}
}

func TestOnlyProtocolHeadersPass(t *testing.T) {
	key := rand.Text()
	url, _ := withKey(t, listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(w, r.URL, r.Header.Get("X-Api-Key") == key, r.Header["Mcp-Session-Id"], r.Header["Authorization"], r.Header["Cookie"], string(body), key)
	})+"/rpc?team=1", "X-API-Key", key)
	_, got := post(t, url, http.Header{"Authorization": {"the hub's"}, "Cookie": {"a=b"}, "Mcp-Session-Id": {"s1"}, "X-Api-Key": {"forged"}})
	if want := `/rpc?team=1 true [s1] [] [] {"id":9007199254740993} [REDACTED][speedwave]` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEventsStreamAndAreScrubbedAcrossWrites(t *testing.T) {
	key := rand.Text()
	url, _ := withKey(t, listen(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		for _, part := range []string{`data: {"text":"` + key[:9], key[9:] + "\"}\r\n\r\n"} {
			fmt.Fprint(w, part)
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}), "X-Api-Key", key)
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if line, _ := bufio.NewReader(response.Body).ReadString('\n'); line != `data: {"text":"[REDACTED][speedwave]"}`+"\n" {
		t.Errorf("got %q", line)
	}
}

func TestRedirects(t *testing.T) {
	elsewhere := listen(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another origin was followed") })
	origin := listen(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/slash":
			http.Redirect(w, r, "/slash/", http.StatusTemporaryRedirect)
		case "/away":
			http.Redirect(w, r, elsewhere+"/mcp?code=private", http.StatusTemporaryRedirect)
		case "/get":
			http.Redirect(w, r, "/sign-in", http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusPermanentRedirect)
		default:
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, "arrived ", r.Header.Get("X-Api-Key"), string(body))
		}
	})
	for path, want := range map[string]string{
		"/slash": `arrived [REDACTED][speedwave]{"id"`, "/away": "redirects to " + elsewhere + "/mcp (HTTP 307)", "/get": "/sign-in (HTTP 302)", "/loop": "HTTP 308",
	} {
		url, _ := withKey(t, origin+path, "X-Api-Key", rand.Text())
		_, got := post(t, url, nil)
		if path != "/slash" {
			got = whoami(t, url)
		}
		mustContain(t, got, want)
	}
}

func TestFailuresSayWhetherTheCallWasSent(t *testing.T) {
	var calls atomic.Int32
	url, _ := withKey(t, listen(t, func(w http.ResponseWriter, _ *http.Request) {
		switch calls.Add(1) {
		case 2: // on a connection that is being reused, where clients like to try again
			panic(http.ErrAbortHandler)
		case 3:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 4:
			w.WriteHeader(http.StatusInternalServerError)
		}
	}), "Authorization", rand.Text())
	for i, want := range []int{http.StatusOK, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusInternalServerError} {
		if status, _ := post(t, url, nil); status != want || int(calls.Load()) != i+1 {
			t.Errorf("call %d: status %d after %d requests, want %d", i+1, status, calls.Load(), want)
		}
	}

	status, body := post(t, serve(t, Options{URL: "http://127.0.0.1:1/mcp?key=private", Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("the gate said no")
	}}), nil)
	if status != http.StatusServiceUnavailable || !strings.Contains(body, "the gate said no") || strings.Contains(body, "private") {
		t.Errorf("a refused dial gave %d %s", status, body)
	}
}

func TestCookiesGoBackToTheServerAndNowhereElse(t *testing.T) {
	cookie := rand.Text()
	url, _ := withKey(t, listen(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "node="+cookie)
		fmt.Fprintf(w, "got [%s]", r.Header.Get("Cookie"))
	}), "X-Api-Key", rand.Text())
	for _, want := range []string{"got []", "got [node=" + kit.Redacted + "]"} {
		if _, got := post(t, url, nil); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAKeyInTheURLIsFilledInAndNeverShown(t *testing.T) {
	const key = "open/sesame&more"
	var got *http.Request
	server := listen(t, func(w http.ResponseWriter, r *http.Request) {
		got = r
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"url":%q}}`, r.RequestURI)
	})
	dir := folder(t.TempDir())
	if err := dir.store("KEY", []byte(key)); err != nil {
		t.Fatal(err)
	}
	worker := serve(t, Options{URL: server + "/${KEY}/mcp?key=${KEY}", TokensDir: string(dir), PlainHeaders: map[string]string{"X-Team": "red"}})
	response, err := http.Post(worker, "application/json", strings.NewReader(`{}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if got.URL.Path != "/"+key+"/mcp" || got.URL.Query().Get("key") != key || got.Header.Get("X-Team") != "red" {
		t.Errorf("the server got %s with %v", got.RequestURI, got.Header)
	}
	if body, _ := io.ReadAll(response.Body); strings.Contains(string(body), "sesame") {
		t.Errorf("the answer is %s", body)
	}
}

func TestOnlyOurOwnMarkIsKeptFromTheServer(t *testing.T) {
	var arrived atomic.Int32
	url, _ := withKey(t, listen(t, func(w http.ResponseWriter, _ *http.Request) {
		arrived.Add(1)
		w.Header().Set("Speedwave-Sent", "no")
	}), "Authorization", rand.Text())
	for text, want := range map[string]int32{kit.Redacted: 0, "[REDACTED]": 1} {
		response, err := http.Post(url, "application/json", strings.NewReader(`{"id":1,"params":{"text":"a `+text+`"}}`))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if got := arrived.Swap(0); got != want || response.Header.Get("Speedwave-Sent") != "" {
			t.Errorf("%s arrived %d times, and the answer has the headers %v", text, got, response.Header)
		}
	}
}
