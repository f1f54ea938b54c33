package route

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// Pattern is an entry of an allow-list: a host, *.domain for its subdomains, or
// * for every public address. Without a port it covers all ports.
type Pattern string

const anyPublicHost = "*"

var hostName = regexp.MustCompile(`^(\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*)$`)

// ParsePattern reads an entry as people type it. A URL stands for its host and port.
func ParsePattern(text string) (Pattern, error) {
	entry := strings.TrimSpace(text)
	if u, err := url.Parse(entry); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		entry = Address(u)
	}
	host, port := Pattern(entry).split()
	host, _ = idna.ToASCII(Canonical(host))
	if _, err := netip.ParseAddr(host); err != nil && !hostName.MatchString(host) {
		return "", fmt.Errorf("%q is not a host; write api.example.com, api.example.com:8443 or *.example.com", text)
	}
	if port == "" {
		if IsLoopback(host) {
			return "", fmt.Errorf("%q would open every port of this machine; name one, as in localhost:3000", text)
		}
		return Pattern(host), nil
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", fmt.Errorf("%q has no valid port; use a number from 1 to 65535", text)
	}
	return Pattern(net.JoinHostPort(host, strconv.FormatUint(number, 10))), nil
}

// IsLoopback reports whether the pattern names a port of the user's machine, which only the bridge can reach.
func (p Pattern) IsLoopback() bool {
	host, _ := p.split()
	return IsLoopback(host)
}

func (p Pattern) split() (host, port string) {
	host, port, err := net.SplitHostPort(string(p))
	if err != nil {
		return strings.Trim(string(p), "[]"), ""
	}
	return host, port
}

// Match reports whether a canonical host and port are covered, and whether by more than a bare *.
func (p Pattern) Match(host, port string) (covered, named bool) {
	wantHost, wantPort := p.split()
	switch {
	case wantPort != "" && wantPort != port:
		return false, false
	case wantHost == anyPublicHost:
		return true, false
	case strings.HasPrefix(wantHost, "*."):
		covered = strings.HasSuffix(host, wantHost[1:])
	default:
		covered = host == wantHost
	}
	return covered, covered
}
