package route

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strings"
)

// Address returns the host and port that a request for an HTTP URL connects to.
func Address(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(Canonical(u.Hostname()), cmp.Or(u.Port(), port))
}

// Canonical gives every spelling of a host the same form.
func Canonical(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// IsLoopback reports whether a host, without a port, names the machine itself.
func IsLoopback(host string) bool {
	host = Canonical(host)
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
