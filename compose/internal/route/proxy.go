package route

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

// Proxy is a company's outbound proxy. The zero value is none.
type Proxy struct {
	// URL may hold a password, so it never enters a container.
	URL string `json:"url,omitempty"`
	// Except lists the hosts to reach directly, as NO_PROXY does.
	Except string `json:"except,omitempty"`
}

// ProxyFromEnvironment reads HTTPS_PROXY and NO_PROXY.
func ProxyFromEnvironment() (Proxy, error) {
	env := httpproxy.FromEnvironment()
	if env.HTTPSProxy == "" {
		return Proxy{}, nil
	}
	if u := (Proxy{URL: env.HTTPSProxy}).server("any.invalid:443"); u == nil || (u.Scheme != "http" && u.Scheme != "https") {
		return Proxy{}, errors.New("HTTPS_PROXY is not an http:// or https:// URL; correct it or unset it")
	}
	return Proxy{URL: env.HTTPSProxy, Except: env.NoProxy}, nil
}

// Covers reports whether a connection to address goes through the proxy.
func (p Proxy) Covers(address string) bool { return p.server(address) != nil }

func (p Proxy) server(address string) *url.URL {
	if _, port, _ := net.SplitHostPort(address); port == "80" {
		return nil // plain HTTP is not HTTPS_PROXY's business
	}
	config := httpproxy.Config{HTTPSProxy: p.URL, NoProxy: p.Except}
	server, _ := config.ProxyFunc()(&url.URL{Scheme: "https", Host: address})
	return server
}

// Dial connects through the proxy where it covers the address, and directly otherwise.
func (p Proxy) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	server := p.server(address)
	if server == nil {
		return Direct(ctx, network, address)
	}
	conn, err := Direct(ctx, "tcp", Address(server))
	if err != nil {
		return nil, fmt.Errorf("the proxy in HTTPS_PROXY is not answering: %w", err)
	}
	if server.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: server.Hostname()})
	}
	header := http.Header{}
	if server.User != nil {
		password, _ := server.User.Password()
		header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(server.User.Username()+":"+password)))
	}
	if conn, err = Tunnel(ctx, conn, address, header); err != nil {
		return nil, fmt.Errorf("the proxy in HTTPS_PROXY did not connect to %s: %w", address, err)
	}
	return conn, nil
}
