package route

import (
	"net"
	"net/netip"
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

// Peer returns the IP of a remote address, or the zero value if it has none.
func Peer(remote string) netip.Addr {
	peer, _ := netip.ParseAddrPort(remote)
	return peer.Addr().Unmap()
}
