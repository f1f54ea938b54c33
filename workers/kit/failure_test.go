package kit_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/icholy/digest"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

func serveShop(t *testing.T, authorization string, handler http.HandlerFunc) *kit.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect(t, kit.Env{
		Settings: map[string]string{"host_url": server.URL},
		Secrets:  map[string]string{"key": "sesame", "Authorization": authorization},
	})
}

func TestAdviceFitsWhatTheServiceSaid(t *testing.T) {
	const page = "<html><title>Access\n denied</title>"
	for _, test := range []struct {
		status                          int
		header, body, login, want, lack string
	}{
		{401, `WWW-Authenticate: Basic realm="Shop API"`, "", "", "does not accept the key", "in front"},
		{401, `WWW-Authenticate: Basic realm="Shop API"`, "", "kim:plum", "does not accept the key", "Authorization"},
		{401, `WWW-Authenticate: Bearer error="invalid_token"`, `{"error_description":"Expired"}`, "", "Expired; it does not accept the key", "in front"},
		{401, `WWW-Authenticate: Basic realm="Shop"`, page, "", "--secret-file Authorization=PATH", "the key"},
		{401, `WWW-Authenticate: Basic realm="office"`, page, "kim:plum", "does not accept the user and password", "the key"},
		{401, `WWW-Authenticate: Negotiate`, "", "", "cannot make (Negotiate)", "the key"},
		{401, `WWW-Authenticate: Digest realm="a", nonce="b", algorithm=MD5-sess`, "", "kim:plum", "cannot make (Digest", "accept"},
		{401, "", page, "", "Access denied; it sent a web page", "the key"},
		{403, "", page, "", "firewall", "permission"},
		{403, "", "", "", "lacks this permission", "firewall"},
		{403, "", `{"message":"Your account is blocked"}`, "", "Your account is blocked", "permission"},
		{403, "", `{"error":"insufficient_scope","scope":"api"}`, "", `lacks the scope "api"`, "permission"},
		{401, `WWW-Authenticate: Bearer error="insufficient_scope", scope="a b"`, "", "", `lacks the scope "a b"`, "accept"},
		{403, "Retry-After: 60", "", "", "try again in 1m0s", "permission"},
		{413, "", page, "", "send less", "firewall"},
		{409, "", `<d:error><s:message>It is locked</s:message></d:error>`, "", "409 Conflict: It is locked", ";"},
	} {
		client := serveShop(t, test.login, func(w http.ResponseWriter, _ *http.Request) {
			if name, value, ok := strings.Cut(test.header, ": "); ok {
				w.Header().Set(name, value)
			}
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		})
		if _, got := exchange(t.Context(), client, "GET", "/", ""); !strings.Contains(got.Message, test.want) || strings.Contains(got.Message, test.lack) {
			t.Errorf("%+v: got %q", test, got.Message)
		}
	}
}

func TestTheLoginGoesOnlyToTheService(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "got ", r.Header.Get("Authorization")) }
	other := httptest.NewServer(http.HandlerFunc(echo))
	defer other.Close()
	address, fromURL := kit.SplitLogin("https://kim:p%40ss@shop.test/a")
	if address != "https://shop.test/a" {
		t.Errorf("the address is %s", address)
	}
	for _, login := range []string{fromURL, "kim:p@ss", "Basic a2ltOnBAc3M="} {
		client := serveShop(t, login, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/away" {
				http.Redirect(w, r, other.URL, http.StatusFound)
			}
			echo(w, r)
		})
		for path, want := range map[string]string{"/": "got Basic a2ltOnBAc3M=", "/away": "got "} {
			if got, failure := exchange(t.Context(), client, "GET", path, ""); got != want {
				t.Errorf("%s, %s: got %q %+v", login, path, got, failure)
			}
		}
	}
}

func TestDigestAuthentication(t *testing.T) {
	challenge := &digest.Challenge{Realm: "shop", Nonce: "n", QOP: []string{"auth"}}
	inClear := 0
	handler := func(w http.ResponseWriter, r *http.Request) {
		if _, _, isBasic := r.BasicAuth(); isBasic {
			inClear++
		}
		if given, err := digest.ParseCredentials(r.Header.Get("Authorization")); err == nil {
			want, _ := digest.Digest(challenge, digest.Options{
				Method: r.Method, URI: r.RequestURI, Username: "kim", Password: "plum", Cnonce: given.Cnonce, Count: given.Nc,
			})
			if given.Response == want.Response {
				_, _ = io.Copy(w, r.Body)
				return
			}
		}
		w.Header().Set("WWW-Authenticate", challenge.String())
		w.WriteHeader(http.StatusUnauthorized)
	}
	client := serveShop(t, "kim:plum", handler)
	for _, method := range []string{"PUT", "REPORT", "PUT"} {
		if got, failure := exchange(t.Context(), client, method, "/a?b=c", "body"); got != "body" || inClear != 1 {
			t.Errorf("%s: got %q %+v, with the password sent %d times", method, got, failure, inClear)
		}
	}
	if _, got := exchange(t.Context(), serveShop(t, "kim:pear", handler), "GET", "/", ""); !strings.Contains(got.Message, "does not accept") {
		t.Errorf("a wrong password gave %+v", got)
	}
}

func TestAHugeCAFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 2<<30)); err != nil {
		t.Fatal(err)
	}
	env := kit.Env{Settings: map[string]string{"host_url": "https://shop.test", "ca_file": path}}
	if _, err := env.Connect(remote); !errors.Is(err, text.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
