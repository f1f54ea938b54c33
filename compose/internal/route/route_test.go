package route

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestPatternsAreReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]Pattern{
		" API.Example.com. ":           "api.example.com",
		"https://api.example.com/v1/":  "api.example.com:443",
		"HTTP://api.example.com":       "api.example.com:80",
		"*.example.com:08443":          "*.example.com:8443",
		"zażółć.example":               "xn--za-6ja4f8n1l.example",
		"[2001:DB8::1]":                "2001:db8::1",
		"[::1]:3000":                   "[::1]:3000",
		"*":                            "*",
		"":                             "",
		"localhost":                    "",
		"api.*.com":                    "",
		"example.com/path":             "",
		"example.com:http":             "",
		"a.example.com,b.example.com":  "",
		"example.com; rm -rf anything": "",
	} {
		if got, err := ParsePattern(typed); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v; want %q", typed, got, err, want)
		}
	}
}

// FuzzPattern holds that a pattern is tidy after one reading, can be pasted into a shell, and covers its own host.
func FuzzPattern(f *testing.F) {
	for _, seed := range []string{"API.example.com.", "*.example.com:0443", "https://[::1]/x", "zażółć.example", "*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		pattern, err := ParsePattern(typed)
		if err != nil {
			return
		}
		if again, err := ParsePattern(string(pattern)); again != pattern {
			t.Fatalf("%q became %q and then %q, %v", typed, pattern, again, err)
		}
		if strings.Trim(string(pattern), "abcdefghijklmnopqrstuvwxyz0123456789_-.:*[]") != "" {
			t.Fatalf("%q became %q", typed, pattern)
		}
		host, port := pattern.split()
		if covered, _ := pattern.Match(strings.Replace(host, "*", "a", 1), port); !covered {
			t.Fatalf("%q does not cover its host", pattern)
		}
	})
}

func TestAProxyCoversAllButItsExceptionsAndPlainHTTP(t *testing.T) {
	proxy := Proxy{URL: "http://proxy.invalid:3128", Except: ".inside.example"}
	for address, want := range map[string]bool{
		"api.example:443": true, "api.example:80": false, "git.inside.example:443": false, "localhost:3000": false,
	} {
		if proxy.Covers(address) != want {
			t.Errorf("%s: want %t", address, want)
		}
	}
}

func TestATunnelCarriesBytesOrTellsOfItsRefusal(t *testing.T) {
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "allowed.invalid:1" {
			http.Error(w, "not on the list", http.StatusForbidden)
		} else if conn, err := Accept(w); err == nil {
			defer conn.Close()
			_, _ = io.Copy(conn, conn)
		}
	}))
	defer gate.Close()
	dial := Through(gate.Listener.Addr().String())
	conn, err := dial(t.Context(), "tcp", "allowed.invalid:1")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintln(conn, "hello")
	if got, err := bufio.NewReader(conn).ReadString('\n'); got != "hello\n" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := dial(t.Context(), "tcp", "other.invalid:1"); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "not on the list") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAdmittedPeersAreServed(t *testing.T) {
	for _, admitted := range []bool{true, false} {
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		server.Listener = Only(server.Listener, func(peer netip.Addr) bool { return peer.IsLoopback() == admitted })
		server.Start()
		response, err := server.Client().Get(server.URL)
		if (err == nil) != admitted {
			t.Errorf("admitted %t: %v", admitted, err)
		} else if err == nil {
			response.Body.Close()
		}
		server.Close()
	}
}

// faltering fails every other Accept, as a listener does that has run out of descriptors.
type faltering struct {
	net.Listener
	failed bool
}

func (l *faltering) Accept() (net.Conn, error) {
	if l.failed = !l.failed; l.failed {
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestForwardingOutlastsAFailedAccept(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	dial := func() (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) }
	go func() { ended <- Forward(&faltering{Listener: listener}, dial) }()
	response, err := http.Get("http://" + listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	listener.Close()
	if err := <-ended; !errors.Is(err, net.ErrClosed) {
		t.Errorf("it ended with %v", err)
	}
}

func TestAServerIsFreedFromAConnectionThatTheContainerLeft(t *testing.T) {
	defer func(was time.Duration) { abandonAfter = was }(abandonAfter)
	abandonAfter = time.Millisecond
	a, b := net.Pipe()
	inside, outside := OverPipes(a, a, true), OverPipes(b, b, false)
	defer inside.Close()
	left, err := inside.Open()
	served, acceptErr := outside.Accept()
	if err := errors.Join(err, acceptErr, left.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := served.Write(make([]byte, 1<<20)); err == nil {
		t.Error("it wrote more than a window to nobody")
	}
}
