package hub

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"speedwave/hub/control"
)

// A key is the hash of the token that a route takes, with a hint for those who lack it.
type key struct{ hash, hint string }

func clientKey(s *settings) key {
	return key{s.ClientTokenHash, "send the project's bearer token; `speedwave up --json` names its file"}
}

func approverKey(s *settings) key {
	return key{s.ApproverTokenHash, "only `speedwave approve` answers approvals"}
}

// admit reports whether a request carries the token, and refuses it if not.
func admit(w http.ResponseWriter, r *http.Request, k key) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && control.TokenMatches(strings.TrimSpace(token), k.hash) {
		return true
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="speedwave"`)
	http.Error(w, k.hint, http.StatusUnauthorized)
	return false
}

// foreign says why a request cannot be from a program on this machine, if so.
// A web page that rebinds its DNS name to loopback still sends that name as the
// Host. The port says nothing, because the gate publishes the hub on another.
func foreign(r *http.Request) (reason string) {
	if !isLoopback(&url.URL{Host: r.Host}) {
		return "the Host header must be localhost or a loopback address"
	}
	for _, origin := range r.Header["Origin"] {
		if u, err := url.Parse(origin); err != nil || !isLoopback(u) {
			return "requests from web pages on other hosts are refused"
		}
	}
	return ""
}

func isLoopback(u *url.URL) bool {
	if strings.EqualFold(u.Hostname(), "localhost") {
		return true
	}
	address, err := netip.ParseAddr(u.Hostname())
	return err == nil && address.IsLoopback()
}
