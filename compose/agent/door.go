package agent

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"speedwave/compose/internal/gate"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/hub/control"
)

const (
	maxConnections = 512
	maxErrorBody   = 1 << 20
)

// quiet is for what net/http would otherwise print across the agent's screen.
var quiet = log.New(io.Discard, "", 0)

// A door is the one way out of an agent's container. It trusts nothing that comes through it.
type door struct {
	state      project.State
	hub, proxy *url.URL
	// token is the agent's for the hub, which only this door takes. It passes on the project's.
	token, clientToken string
	// keys are those of the user's shell, by their variables.
	keys    map[string]string
	gate    *gate.Local
	barrier barrier
	login   *login
}

func newDoor(p project.Project, allowed []string) (*door, error) {
	state, stateErr := p.State()
	hub, hubErr := p.Hub(project.ClientToken)
	proxyURL, proxyErr := p.ProxyURL()
	outbound, outboundErr := p.Outbound()
	if err := cmp.Or(stateErr, hubErr, proxyErr, outboundErr); err != nil {
		return nil, err
	}
	d := &door{state: state, token: rand.Text(), clientToken: hub.Token, keys: map[string]string{}}
	d.hub, _ = url.Parse(hub.URL) // both are of our own making
	d.proxy, _ = url.Parse(proxyURL)
	for _, name := range slices.Concat(control.AnthropicKeys, control.OpenAIKeys) {
		if key := strings.TrimSpace(os.Getenv(name)); key != "" {
			d.keys[name] = key
		}
	}
	d.gate = gate.NewLocal("the agent", "speedwave agent -p "+p.Name, p.AuditDir(), allowed, outbound)
	d.barrier = newBarrier(d.gate, state.Engine, state.ProviderURL, state.OpenAIURL,
		control.DefaultProviderURL, control.DefaultOpenAIURL, control.ChatGPTURL)
	var err error
	d.login, err = newLogin(d.gate, outbound.Dial)
	return d, err
}

func (d *door) serve(l net.Listener) {
	server := http.Server{Handler: d, ReadHeaderTimeout: time.Minute, IdleTimeout: 2 * time.Minute, ErrorLog: quiet}
	_ = server.Serve(netutil.LimitListener(l, maxConnections)) // until the container ends
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect && d.login.takes(r.Host):
		d.login.serve(w)
	case r.Method == http.MethodConnect || r.URL.Host != "" && r.URL.Host != runtime.Door:
		gate.ServeProxy(w, r, func(address string) (net.Conn, error) { return d.barrier.connect(r.Context(), address) })
	case r.URL.Path != "/mcp":
		forwarder(nil, d.toProxy, d.withoutKeys).ServeHTTP(w, r)
	case control.TokenMatches(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), control.HashToken(d.token)):
		forwarder(nil, d.toHub, nil).ServeHTTP(w, r)
	default:
		http.Error(w, "send $SPEEDWAVE_HUB_TOKEN as the bearer token", http.StatusUnauthorized)
	}
}

// onLoopback never takes a company's proxy.
var onLoopback http.RoundTripper = &http.Transport{IdleConnTimeout: 30 * time.Second, MaxIdleConnsPerHost: 8}

func forwarder(transport http.RoundTripper, address func(*httputil.ProxyRequest), amend func(*http.Response) error) http.Handler {
	return &httputil.ReverseProxy{
		Transport: cmp.Or(transport, onLoopback), Rewrite: address, ModifyResponse: amend, FlushInterval: -1, ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "Speedwave got no answer: "+err.Error(), http.StatusBadGateway)
		},
	}
}

func (d *door) toHub(r *httputil.ProxyRequest) {
	r.Out.URL, r.Out.Host = new(*d.hub), ""
	r.Out.Header.Set("Authorization", "Bearer "+d.clientToken)
	r.Out.Header.Set(control.ConfinedHeader, "1")
}

func (d *door) toProxy(r *httputil.ProxyRequest) {
	r.SetURL(d.proxy)
	for name, key := range d.keys {
		r.Out.Header.Add(control.KeyHeader, name+"="+key)
	}
}

// withoutKeys is for gateways that quote the key which they turn down.
func (d *door) withoutKeys(response *http.Response) error {
	if response.StatusCode < http.StatusBadRequest {
		return nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxErrorBody))
	for name, key := range d.keys {
		body = bytes.ReplaceAll(body, []byte(key), []byte(control.StandIn(name)))
	}
	response.Header.Del("Content-Length")
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), -1
	return err
}
