package gate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"speedwave/audit"
	"speedwave/compose/internal/bridge"
	"speedwave/compose/internal/route"
)

// maxConnections keeps a worker that leaks connections from filling the memory of the gate, which all depend on.
const maxConnections = 512

func (g *gate) serveEgress(w http.ResponseWriter, r *http.Request) {
	peer := route.Peer(r.RemoteAddr)
	counter, _ := g.open.LoadOrStore(peer, new(atomic.Int32))
	open := counter.(*atomic.Int32).Add(1)
	defer counter.(*atomic.Int32).Add(-1)
	ServeProxy(w, r, func(address string) (net.Conn, error) { return g.connect(r.Context(), peer, int(open), address) })
}

// ServeProxy is an HTTP proxy. Our own roles always ask for a tunnel; other
// people's programs also send plain requests, as HTTP_PROXY has them do.
func ServeProxy(w http.ResponseWriter, r *http.Request, connect func(address string) (net.Conn, error)) {
	if r.Method != http.MethodConnect && r.URL.Scheme != "http" {
		http.Error(w, "the gate takes CONNECT, and requests for http:// URLs", http.StatusBadRequest)
		return
	}
	server, err := connect(route.Address(r.URL))
	if err != nil {
		status := http.StatusBadGateway
		if _, refused := errors.AsType[*Refusal](err); refused {
			status = http.StatusForbidden
		}
		http.Error(w, err.Error(), status)
		return
	}
	defer server.Close()
	if r.Method != http.MethodConnect {
		forward(w, r, server)
	} else if client, err := route.Accept(w); err == nil {
		route.Splice(client, server)
	}
}

// forward sends one request over a connection of its own, which no other container can inherit.
func forward(w http.ResponseWriter, r *http.Request, server net.Conn) {
	proxy := httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: &http.Transport{
			DialContext:        func(context.Context, string, string) (net.Conn, error) { return server, nil },
			DisableKeepAlives:  true,
			DisableCompression: true,
		},
		FlushInterval: -1,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
	proxy.ServeHTTP(w, r)
}

// connect opens a connection to address for the container at peer, if its list allows that.
// open counts its connections, this one included.
func (g *gate) connect(ctx context.Context, peer netip.Addr, open int, address string) (net.Conn, error) {
	config, err := g.config()
	if err != nil {
		return nil, fmt.Errorf("the gate cannot read its config: %w", err)
	}
	at := slices.IndexFunc(config.Clients, func(c Client) bool { return c.Address == peer })
	if at < 0 {
		return nil, g.refuse(&Refusal{Client: peer.String(), Host: address, Reason: "the caller is no container of this project"})
	}
	client := config.Clients[at]
	if client.Worker && open > maxConnections {
		return nil, fmt.Errorf("worker %s has %d connections open through the gate, which is the limit", client.Name, maxConnections)
	}
	conn, err := g.dial(ctx, config, client, address)
	if err == nil && !strings.HasSuffix(address, ".speedwave.localhost:80") { // that is a worker on the host
		if err = g.recorder.note(audit.EventReached, client.Name, address, ""); err != nil {
			conn.Close()
		}
	}
	return conn, err
}

func (g *gate) dial(ctx context.Context, config Config, client Client, address string) (net.Conn, error) {
	if service := client.Bridged[address]; service != "" {
		return g.onHost(ctx, service, address)
	}
	covered, named := client.covers(address)
	if !covered {
		return nil, g.refuse(notListed(config.Project, client, address))
	}
	check := func(address string) error {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return nil // a name, which a company's proxy resolves by its own rules
		}
		if err := config.checkDestination(target.Addr(), named); err != nil {
			return g.refuse(&Refusal{Client: client.Name, Host: address, Reason: err.Error()})
		}
		return nil
	}
	if config.Proxied && (route.Proxy{URL: "http://bridge", Except: config.ProxyExcept}).Covers(address) {
		if err := check(address); err != nil {
			return nil, err
		}
		return g.onHost(ctx, bridge.ProxyService, address)
	}
	dialer := net.Dialer{
		Timeout: 20 * time.Second,
		Control: func(_, resolved string, _ syscall.RawConn) error { return check(resolved) },
	}
	return dialer.DialContext(ctx, "tcp", address)
}
