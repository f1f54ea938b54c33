package kit_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"speedwave/workers/kit"
)

var remote = kit.Remote{Name: "Shop", Setting: "host_url", Secret: "key"}

// pipes is a network in memory, on which synctest's clock can run. Every host
// name leads to the one listener.
type pipes struct {
	connections chan net.Conn
	closed      chan struct{}
}

func (p pipes) Accept() (net.Conn, error) {
	select {
	case connection := <-p.connections:
		return connection, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p pipes) Close() error { close(p.closed); return nil }

func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p.connections <- far
	return near, nil
}

// inMemory runs a test with a client of handler, on a fake clock.
func inMemory(t *testing.T, handler http.HandlerFunc, test func(*testing.T, *kit.Client)) {
	synctest.Test(t, func(t *testing.T) {
		network := pipes{make(chan net.Conn), make(chan struct{})}
		server := &http.Server{Handler: handler}
		go func() { _ = server.Serve(network) }()
		defer server.Close()
		test(t, connect(t, kit.Env{Settings: map[string]string{"host_url": "http://shop.test"}, Dial: network.dial}))
	})
}

func connect(t *testing.T, env kit.Env) *kit.Client {
	env.Name = "shop"
	client, err := env.Connect(remote)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// exchange makes a request as a worker would, and returns the body or the failure.
func exchange(ctx context.Context, client *kit.Client, method, path, body string) (string, kit.Error) {
	request, _ := http.NewRequestWithContext(ctx, method, client.Base.String()+path, strings.NewReader(body))
	request.Header = http.Header{"Accept": {"application/json"}, "X-Key": {"sesame"}, "Idempotency-Key": {"1"}}
	response, err := client.Do(request)
	if err != nil {
		failure, _ := errors.AsType[*kit.Error](err)
		return "", *failure
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", *client.StatusError(response, "")
	}
	answer, _ := io.ReadAll(response.Body)
	return string(answer), kit.Error{}
}

func TestReadsWaitAsTheServiceAsks(t *testing.T) {
	var requests atomic.Int32
	inMemory(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch requests.Add(1) {
		case 1:
			w.Header().Set("Retry-After", "3")
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			w.Header().Set("Retry-After", time.Now().Add(7*time.Second).UTC().Format(http.TimeFormat))
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			fmt.Fprintf(w, "%s", body)
		}
	}, func(t *testing.T, client *kit.Client) {
		start := time.Now()
		if got, failure := exchange(t.Context(), client, "REPORT", "/", "query"); got != "query" || time.Since(start) != 10*time.Second {
			t.Errorf("got %q %+v after %v, want the query back after 10s", got, failure, time.Since(start))
		}
	})
}

func TestWhatIsRepeatedAndWhatIsRetryable(t *testing.T) {
	const hangUp, breakOff, longWait = 0, 1, 2
	for _, test := range []struct {
		method               string
		answer, requests     int
		retryable, uncertain bool
		message              string
	}{
		{"GET", 503, 4, true, false, "try again later"},
		{"GET", 502, 4, true, false, "502"},
		{"GET", breakOff, 4, true, false, "no complete answer"},
		{"GET", longWait, 1, true, false, "try again in 1h0m0s"},
		{"GET", 500, 1, false, false, "500"},
		{"GET", 401, 1, false, false, "speedwave worker set shop --secret-file key=PATH"},
		{"POST", 429, 1, true, false, "try again later"},
		{"POST", 503, 1, true, false, "try again later"},
		{"POST", 500, 1, false, true, "look before repeating"},
		{"PUT", 504, 1, false, true, "look before repeating"},
		{"PUT", hangUp, 1, false, true, "look before repeating"},
		{"DELETE", hangUp, 1, false, true, "look before repeating"},
		{"POST", breakOff, 1, false, true, "look before repeating"},
		{"POST", 301, 1, false, false, "changes follow no redirect"},
		{"POST", 307, 1, false, false, "changes follow no redirect"},
		{"GET", 302, 6, false, false, "redirects without end"},
	} {
		var requests atomic.Int32
		inMemory(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/warm" {
				return
			}
			requests.Add(1)
			switch test.answer {
			case hangUp:
				panic(http.ErrAbortHandler)
			case breakOff:
				w.Header().Set("Content-Length", "9")
			case longWait:
				w.Header().Set("Retry-After", "3600")
				w.WriteHeader(http.StatusTooManyRequests)
			default:
				w.Header().Set("Location", "/again")
				w.WriteHeader(test.answer)
			}
		}, func(t *testing.T, client *kit.Client) {
			// A used connection is what tempts net/http to resend.
			exchange(t.Context(), client, test.method, "/warm", "")
			_, got := exchange(t.Context(), client, test.method, "/", "")
			if int(requests.Load()) != test.requests || got.Retryable != test.retryable || got.Uncertain != test.uncertain || !strings.Contains(got.Message, test.message) {
				t.Errorf("%+v: got %+v after %d requests", test, got, requests.Load())
			}
		})
	}
}

func TestEightRequestsAreInFlight(t *testing.T) {
	inMemory(t, func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) }, func(t *testing.T, client *kit.Client) {
		start := time.Now()
		var calls sync.WaitGroup
		for i := range 80 {
			calls.Go(func() { exchange(t.Context(), client, []string{"GET", "POST"}[i%2], "/", "") })
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		if _, got := exchange(ctx, client, "POST", "/", ""); !got.Retryable || got.Uncertain {
			t.Errorf("a write that never left the queue gave %+v", got)
		}
		if calls.Wait(); time.Since(start) != 10*time.Second {
			t.Errorf("80 requests of 1s took %v", time.Since(start))
		}
	})
}

func TestRedirectsKeepTheCredentialAtHome(t *testing.T) {
	inMemory(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusMovedPermanently)
			return
		}
		fmt.Fprintf(w, "%s %s key=%s referer=%t", r.Method, body, r.Header.Get("X-Key"), r.Referer() != "" && r.Host != "shop.test")
	}, func(t *testing.T, client *kit.Client) {
		for to, key := range map[string]string{"/moved": "sesame", "http://other.test/": "", "http://cdn.shop.test/": "", "http://shop.test:81/": ""} {
			want := "PROPFIND body key=" + key + " referer=false"
			if got, failure := exchange(t.Context(), client, "PROPFIND", "/?to="+to, "body"); got != want {
				t.Errorf("%s: got %q %+v, want %q", to, got, failure, want)
			}
		}
	})
}

func TestLargeAnswersAreRefusedUnlessStreamed(t *testing.T) {
	large := make([]byte, kit.MaxResponse+1)
	inMemory(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(large) }, func(t *testing.T, client *kit.Client) {
		if _, failure := exchange(t.Context(), client, "GET", "/", ""); !strings.Contains(failure.Message, "larger than 32 MiB") || failure.Retryable {
			t.Errorf("got %+v", failure)
		}
		if got, failure := exchange(kit.Streamed(t.Context()), client, "GET", "/", ""); len(got) != len(large) {
			t.Errorf("got %d bytes, %+v", len(got), failure)
		}
	})
}

func TestAWebPageIsNoAnswerButAnHTMLFileIs(t *testing.T) {
	inMemory(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/file" {
			w.Header().Set("Content-Disposition", "attachment")
		}
		fmt.Fprint(w, "<html>")
	}, func(t *testing.T, client *kit.Client) {
		if _, failure := exchange(t.Context(), client, "GET", "/", ""); !strings.Contains(failure.Message, "a web page instead of JSON") || !strings.Contains(failure.Message, "host_url") {
			t.Errorf("got %+v", failure)
		}
		// More than there are slots, which a closed stream must give back.
		for range 10 {
			if got, failure := exchange(kit.Streamed(t.Context()), client, "GET", "/file", ""); got != "<html>" {
				t.Errorf("got %q %+v", got, failure)
			}
		}
	})
}

func TestADialErrorReachesTheUser(t *testing.T) {
	for refusal, retryable := range map[error]bool{errors.New("connection refused"): true, fmt.Errorf("use --allow-host: %w", fs.ErrPermission): false} {
		client := connect(t, kit.Env{
			Settings: map[string]string{"host_url": "http://shop.test"},
			Dial:     func(context.Context, string, string) (net.Conn, error) { return nil, refusal },
		})
		if _, got := exchange(t.Context(), client, "POST", "/", ""); !strings.Contains(got.Message, refusal.Error()) || got.Retryable != retryable || got.Uncertain {
			t.Errorf("%v: got %+v", refusal, got)
		}
	}
}

func TestAPrivateCA(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "trusted") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	env := kit.Env{Settings: map[string]string{"host_url": server.URL}}
	if _, got := exchange(t.Context(), connect(t, env), "GET", "/", ""); !strings.Contains(got.Message, "--set ca_file=PATH") || got.Retryable {
		t.Errorf("without the CA: %+v", got)
	}

	env.Settings["ca_file"] = filepath.Join(t.TempDir(), "ca.pem")
	save := func(content string) {
		if err := os.WriteFile(env.Settings["ca_file"], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for _, content := range []string{certificate, "\ufeff" + strings.ReplaceAll(certificate, "\n", "\r\n")} {
		save(content)
		for _, method := range []string{"GET", "POST"} {
			if got, failure := exchange(t.Context(), connect(t, env), method, "/", ""); got != "trusted" {
				t.Errorf("%s with the CA: %+v", method, failure)
			}
		}
	}
	save(string(server.Certificate().Raw))
	if _, err := env.Connect(remote); err == nil || !strings.HasPrefix(err.Error(), "ca_file: ") {
		t.Errorf("a DER file gave %v", err)
	}
}
