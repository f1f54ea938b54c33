package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"net/url"
	"slices"

	"speedwave/compose/internal/gate"
	"speedwave/compose/internal/route"
)

const barredReason = "a model's provider or the engine answers there, and no list opens those to an agent"

// A barrier keeps an agent from some servers whatever its list says: by name, by address, and by the name in TLS.
type barrier struct {
	gate *gate.Local
	// servers are hosts with their ports.
	servers []string
}

func newBarrier(g *gate.Local, urls ...string) barrier {
	b := barrier{gate: g}
	for _, text := range urls {
		if u, err := url.Parse(text); err == nil && u.Host != "" {
			b.servers = append(b.servers, route.Address(u))
		}
	}
	return b
}

func (b barrier) connect(ctx context.Context, address string) (net.Conn, error) {
	if b.bars(ctx, address) {
		return nil, b.gate.Refuse(address, barredReason)
	}
	conn, err := b.gate.Connect(ctx, address)
	if err != nil {
		return nil, err
	}
	if b.bars(ctx, conn.RemoteAddr().String()) {
		conn.Close()
		return nil, b.gate.Refuse(address, barredReason)
	}
	return &vetted{Conn: conn, barrier: b}, nil
}

// bars looks a server's name up only to compare it with an IP address.
func (b barrier) bars(ctx context.Context, address string) bool {
	host, port, _ := net.SplitHostPort(address)
	return slices.ContainsFunc(b.servers, func(server string) bool {
		name, itsPort, _ := net.SplitHostPort(server)
		switch ip, err := netip.ParseAddr(host); {
		case port != itsPort:
			return false
		case err != nil || route.IsLoopback(host):
			return host == name || route.IsLoopback(host) && route.IsLoopback(name)
		default:
			found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name) // a name that does not resolve has no address
			return slices.ContainsFunc(found, func(other netip.Addr) bool { return other.Unmap() == ip.Unmap() })
		}
	})
}

// vetted holds back a TLS greeting until it is whole, as any address of a content network serves all of its names.
type vetted struct {
	net.Conn
	barrier barrier
	held    []byte
	passed  bool
}

const (
	handshakeRecord = 0x16
	maxGreeting     = 1 << 16
)

func (v *vetted) Write(data []byte) (int, error) {
	if v.passed {
		return v.Conn.Write(data)
	}
	v.held = append(v.held, data...)
	if bytes.HasPrefix(v.held, []byte{handshakeRecord}) {
		name, err := serverName(v.held)
		isBarred := func(server string) bool { host, _, _ := net.SplitHostPort(server); return host == name }
		switch incomplete := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
		case incomplete && len(v.held) < maxGreeting:
			return len(data), nil
		case err != nil:
			return 0, v.barrier.gate.Refuse(v.RemoteAddr().String(), "its TLS greeting cannot be read")
		case slices.ContainsFunc(v.barrier.servers, isBarred):
			return 0, v.barrier.gate.Refuse(name, barredReason)
		}
	}
	v.passed = len(v.held) > 0
	_, err := v.Conn.Write(v.held)
	return len(data), err
}

func (v *vetted) CloseWrite() error { return route.CloseWrite(v.Conn) }

// serverName returns the name that the start of a TLS connection asks for, if any.
func serverName(greeting []byte) (name string, err error) {
	read := errors.New("read")
	err = tls.Server(replay{data: bytes.NewReader(greeting)}, &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			name = route.Canonical(hello.ServerName)
			return nil, read
		},
	}).Handshake()
	if errors.Is(err, read) {
		err = nil
	}
	return name, err
}

// replay is a connection that has already been received.
type replay struct {
	net.Conn
	data io.Reader
}

func (r replay) Read(p []byte) (int, error) { return r.data.Read(p) }
func (replay) Write(p []byte) (int, error)  { return len(p), nil }
