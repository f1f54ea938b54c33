package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"speedwave/compose/internal/bridge"
	"speedwave/compose/internal/jsonfile"
	"speedwave/compose/internal/route"
	"speedwave/hub/control"
)

func TestAListCoversItsHostsAndNoLookalike(t *testing.T) {
	client := Client{Allow: []route.Pattern{"api.example.com", "*.cdn.example.com:443"}, Bridged: map[string]string{"localhost:3000": "tracker"}}
	for address, want := range map[string]bool{
		"api.example.com:22": true, "eu.cdn.example.com:443": true, "localhost:3000": true,
		"eu.cdn.example.com:80": false, "cdn.example.com:443": false, "evilcdn.example.com:443": false,
		"api.example.com.evil.test:443": false, "x.api.example.com:443": false, "localhost:3001": false, "api.example.com": false,
	} {
		if client.Allows(address) != want {
			t.Errorf("%s: want %t", address, want)
		}
	}
	if (Client{Allow: []route.Pattern{"*"}}).Allows("localhost:3000") {
		t.Error("* covers the user's machine")
	}
}

func TestWhereANameResolvesToIsJudgedToo(t *testing.T) {
	config := Config{Edge: netip.MustParsePrefix("10.251.0.0/29"), Internal: []netip.Prefix{netip.MustParsePrefix("10.251.0.8/29")}}
	for _, c := range []struct {
		ip            string
		named, byStar bool
	}{
		{"203.0.113.7", true, true}, {"2001:db8::1", true, true},
		{"10.1.2.3", true, false}, {"100.64.0.1", true, false}, {"fd00::1", true, false},
		{"10.251.0.1", false, false}, {"10.251.0.12", false, false}, {"::ffff:10.251.0.12", false, false},
		{"127.0.0.1", false, false}, {"0.0.0.0", false, false}, {"169.254.1.1", false, false}, {"fe80::1%eth0", false, false},
	} {
		ip := netip.MustParseAddr(c.ip)
		if named, byStar := config.checkDestination(ip, true) == nil, config.checkDestination(ip, false) == nil; named != c.named || byStar != c.byStar {
			t.Errorf("%s: allowed by name %t, by * %t", c.ip, named, byStar)
		}
	}
}

func TestOnlyAPlainHostIsOfferedAsACommand(t *testing.T) {
	worker := Client{Name: "crm", Worker: true}
	for address, want := range map[string]string{
		"api.example.com:443": "speedwave worker set crm -p acme --allow-host api.example.com:443",
		"[2001:db8::1]:443":   "speedwave worker set crm -p acme --allow-host '[2001:db8::1]:443'",
		"*:443":               "", "$(reboot):443": "",
	} {
		if got := notListed("acme", worker, address).Fix; got != want {
			t.Errorf("%s: got %q", address, got)
		}
	}
}

// running is a gate on loopback, for which this process is the container "crm".
type running struct {
	auditDir string
	Listeners
	configFile, logFile string
	config              Config
}

func start(t *testing.T, behind string) *running {
	t.Helper()
	g := &running{configFile: filepath.Join(t.TempDir(), "config.json"), logFile: filepath.Join(t.TempDir(), "log")}
	g.config = Config{
		Project: "acme", Hub: behind, BridgeTokenHash: control.HashToken("right"), ClientTokenHash: control.HashToken("client"),
		Clients: []Client{{Name: "crm", Worker: true, Address: netip.MustParseAddr("127.0.0.1"), Bridged: map[string]string{"localhost:3000": "tracker", "localhost:3001": "unknown"}}},
	}
	g.save(t)
	for _, l := range []*net.Listener{&g.Hub, &g.Proxy, &g.Bridge, &g.Egress} {
		var err error
		if *l, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			t.Fatal(err)
		}
	}
	log, err := os.Create(g.logFile)
	if err != nil {
		t.Fatal(err)
	}
	g.auditDir = filepath.Dir(g.configFile)
	var serving sync.WaitGroup
	serving.Go(func() { _ = Serve(t.Context(), g.configFile, g.auditDir, g.Listeners, zerolog.New(log)) })
	t.Cleanup(serving.Wait) // before its folder is removed
	return g
}

func (g *running) save(t *testing.T) {
	t.Helper()
	if err := jsonfile.Write(g.configFile, g.config); err != nil {
		t.Fatal(err)
	}
}

func (g *running) startBridge(t *testing.T, token, tracker string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "bridge.json")
	if err := jsonfile.Write(file, bridge.Config{Services: map[string]bridge.Service{"tracker": {Network: "tcp", Address: tracker}}}); err != nil {
		t.Fatal(err)
	}
	go bridge.Run(t.Context(), bridge.Options{Gate: g.Bridge.Addr().String(), Token: token, ConfigFile: file, Log: zerolog.Nop()})
}

func echoServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, r.RequestURI) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func get(transport *http.Transport, url string) (string, error) {
	transport.DisableKeepAlives = true
	response, err := (&http.Client{Transport: transport}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestTheBridgeServesItsNamedServicesAndNoOther(t *testing.T) {
	tracker := echoServer(t)
	g := start(t, tracker)
	g.startBridge(t, "right", tracker)
	tunnel := &http.Transport{DialContext: route.Through(g.Egress.Addr().String())}
	plain := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: g.Egress.Addr().String()})}
	for _, transport := range []*http.Transport{tunnel, plain} {
		got, err := get(transport, "http://localhost:3000/a%2Fb?x=1;2")
		for deadline := time.Now().Add(time.Minute); strings.Contains(fmt.Sprint(got, err), "not running") && time.Now().Before(deadline); {
			got, err = get(transport, "http://localhost:3000/a%2Fb?x=1;2")
		}
		if got != "localhost:3000/a%2Fb?x=1;2" {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if _, err := get(tunnel, "http://localhost:3001/"); err == nil || !strings.Contains(err.Error(), `no service "unknown"`) {
		t.Errorf("a name outside the bridge's list: %v", err)
	}

	for range 3 {
		if _, err := get(tunnel, "http://"+tracker); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "--allow-host "+tracker) {
			t.Errorf("an address outside the worker's list: %v", err)
		}
	}
	if log, _ := os.ReadFile(g.logFile); strings.Count(string(log), "refused a connection") != 1 {
		t.Errorf("want the refusal in the log once, got %s", log)
	}
	asked := func(token string) []Refusal { return Refusals(t.Context(), g.Bridge.Addr().String(), token) }
	if got := asked("client"); len(got) != 1 || got[0].Host != tracker || asked("wrong") != nil {
		t.Errorf("the client was told %+v, and a stranger %+v", got, asked("wrong"))
	}
	g.config.Clients[0].Bridged[tracker] = "tracker"
	if g.save(t); len(asked("client")) > 0 {
		t.Error("a host that is allowed now still counts as refused")
	}
}

func TestAWorkerHasALimitOnConnections(t *testing.T) {
	g := &gate{current: control.NewReloader(start(t, "").configFile, func(c Config) (*Config, error) { return &c, nil }).Current}
	_, err := g.connect(t.Context(), netip.MustParseAddr("127.0.0.1"), maxConnections+1, "localhost:3000")
	if err == nil || !strings.Contains(err.Error(), "which is the limit") {
		t.Errorf("got %v", err)
	}
}

func TestNobodyCanPoseAsTheBridge(t *testing.T) {
	tracker := echoServer(t)
	g := start(t, tracker)
	conn, err := net.Dial("tcp", g.Bridge.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	// Not even with all that the gate itself knows.
	_, err = route.Tunnel(t.Context(), conn, "bridge:0", http.Header{"Authorization": {"Bearer " + g.config.BridgeTokenHash}})
	if refusal, ok := errors.AsType[*route.Refusal](err); !ok || refusal.Status != http.StatusUnauthorized {
		t.Errorf("got %v, want 401", err)
	}
	g.startBridge(t, "wrong", tracker)
	if _, err := route.Through(g.Egress.Addr().String())(t.Context(), "tcp", "localhost:3000"); err == nil || err.Error() != bridge.ErrAbsent.Error() {
		t.Errorf("got %v, want no bridge", err)
	}
}

func TestTheBridgeTellsAnImpostorNothing(t *testing.T) {
	requests := make(chan *http.Request, 100)
	impostor := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { requests <- r }))
	defer impostor.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go bridge.Run(ctx, bridge.Options{Gate: impostor.Listener.Addr().String(), Token: "right", Log: zerolog.Nop()})
	for range 3 {
		if r := <-requests; r.Method != http.MethodGet || r.Header.Get("Authorization") != "" {
			t.Fatalf("the impostor got %s %v", r.Method, r.Header)
		}
	}
}

func TestPublishedPortsAreForTheOutsideOnlyAndFailClosed(t *testing.T) {
	g := start(t, echoServer(t))
	hub := "http://" + g.Hub.Addr().String() + "/mcp"
	if got, err := get(&http.Transport{}, hub); !strings.HasSuffix(got, "/mcp") {
		t.Fatalf("got %q, %v", got, err)
	}
	g.config.Internal = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/29")}
	g.save(t)
	if got, err := get(&http.Transport{}, hub); err == nil {
		t.Errorf("a container of the project got %q", got)
	}
	if err := os.WriteFile(g.configFile, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := route.Through(g.Egress.Addr().String())(t.Context(), "tcp", "localhost:3000"); err == nil || !strings.Contains(err.Error(), "cannot read its config") {
		t.Errorf("with a broken config: %v", err)
	}
}
