package route

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

// Only returns a listener that hangs up on every peer that admit turns down.
func Only(l net.Listener, admit func(peer netip.Addr) bool) net.Listener {
	return &choosyListener{Listener: l, admit: admit}
}

type choosyListener struct {
	net.Listener
	admit func(netip.Addr) bool
}

func (l *choosyListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.admit(Peer(conn.RemoteAddr().String())) {
			return conn, err
		}
		conn.Close()
	}
}

// Forward joins each connection to one that dial makes, until the listener is closed.
func Forward(l net.Listener, dial func() (net.Conn, error)) error {
	for {
		client, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return err
		} else if err != nil { // such as a lack of descriptors, which passes
			time.Sleep(50 * time.Millisecond)
			continue
		}
		go func() {
			defer client.Close()
			if server, err := dial(); err == nil {
				Splice(client, server)
			}
		}()
	}
}

// Peer returns the IP of a remote address, or the zero value if it has none.
func Peer(remote string) netip.Addr {
	peer, _ := netip.ParseAddrPort(remote)
	return peer.Addr().Unmap()
}
