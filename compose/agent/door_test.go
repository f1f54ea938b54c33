package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"speedwave/compose/internal/gate"
	"speedwave/compose/internal/route"
	"speedwave/hub/control"
)

func serve(t *testing.T, handler http.HandlerFunc) *url.URL {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	u, _ := url.Parse(server.URL)
	return u
}

func send(t *testing.T, client *http.Client, method, target, body string, header http.Header) (int, string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body))
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestAKeyNeverComesBack(t *testing.T) {
	d := &door{keys: map[string]string{"OPENAI_API_KEY": "made-up-key"}}
	d.proxy = serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "refused "+r.Header.Get(control.KeyHeader), http.StatusUnauthorized)
	})
	_, answer := send(t, http.DefaultClient, http.MethodPost, serve(t, d.ServeHTTP).String()+"/v1/responses", "{}", http.Header{})
	if answer != "refused OPENAI_API_KEY="+control.StandIn("OPENAI_API_KEY")+"\n" {
		t.Error(answer)
	}
}

func TestTheBarrierKnowsAServerByAnyName(t *testing.T) {
	b := newBarrier(nil, "https://Models.Example./v1", "http://localhost:11434", "unix:///engine.sock", "")
	for address, want := range map[string]bool{
		"models.example:443": true, "models.example:22": false, "docs.models.example:443": false,
		"127.0.0.1:11434": true, "127.0.0.2:11434": true, "[::1]:11434": true, "a.localhost:11434": true, "localhost:3000": false,
	} {
		if b.bars(t.Context(), address) != want {
			t.Errorf("%s is barred: %t", address, !want)
		}
	}
	if b = newBarrier(nil, "https://192.0.2.1"); !b.bars(t.Context(), "[::ffff:192.0.2.1]:443") || b.bars(t.Context(), "192.0.2.2:443") {
		t.Error("addresses are not compared as such")
	}
}

// recorder is a connection that keeps what is written, and has nothing to read.
type recorder struct {
	net.Conn
	bytes.Buffer
}

func (r *recorder) Read([]byte) (int, error)    { return 0, io.EOF }
func (r *recorder) Write(p []byte) (int, error) { return r.Buffer.Write(p) }
func (r *recorder) RemoteAddr() net.Addr        { return &net.TCPAddr{} }

func TestAGreetingForABarredNameIsHeldBackHoweverItIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	b := newBarrier(gate.NewLocal("it", "", t.TempDir(), nil, route.Proxy{}), "https://models.example")
	for range 30 {
		for name, passes := range map[string]bool{"MODELS.example": false, "other.example": true} {
			var client, server recorder
			_ = tls.Client(&client, &tls.Config{ServerName: name}).Handshake()
			conn, err := &vetted{Conn: &server, barrier: b}, error(nil)
			for rest := client.Bytes(); len(rest) > 0 && err == nil; {
				n := min(len(rest), 1+random.IntN(300))
				_, err = conn.Write(rest[:n])
				rest = rest[n:]
			}
			if (err == nil) != passes || passes != bytes.Equal(server.Bytes(), client.Bytes()) || !passes && server.Len() > 0 {
				t.Fatalf("%s: %d of %d bytes went on, with %v", name, server.Len(), client.Len(), err)
			}
		}
	}
}

func TestOnlyALoginPassesToItsHosts(t *testing.T) {
	d := &door{gate: gate.NewLocal("it", "", t.TempDir(), nil, route.Proxy{})}
	var dialled []string
	d.login, _ = newLogin(d.gate, func(_ context.Context, _, address string) (net.Conn, error) {
		dialled = append(dialled, address)
		return nil, io.ErrClosedPipe
	})
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(d.login.authority))
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(serve(t, d.ServeHTTP)), TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	for request, want := range map[string]string{
		"POST platform.claude.com/v1/oauth/token":                "[platform.claude.com:443]",
		"GET api.anthropic.com/api/oauth/profile":                "[api.anthropic.com:443]",
		"POST api.anthropic.com/v1/messages":                     "[]",
		"POST api.anthropic.com/api/oauth/profile":               "[]",
		"POST platform.claude.com/v1/oauth/token/../../messages": "[]",
	} {
		method, target, _ := strings.Cut(request, " ")
		dialled = nil
		status, _ := send(t, client, method, "https://"+target, "{}", http.Header{})
		if fmt.Sprint(dialled) != want || (status == http.StatusForbidden) != (dialled == nil) {
			t.Errorf("%s: status %d, after dialling %v", request, status, dialled)
		}
	}
}
