package gate

import (
	"errors"
	"net"
	"net/netip"
	"slices"

	"speedwave/compose/internal/route"
)

// The ports on which the gate listens inside its container.
const (
	HubPort    = 4000
	ProxyPort  = 4001
	BridgePort = 4002
	EgressPort = 3128
)

// Config is what the gate knows about a project. It holds no secret.
type Config struct {
	Project string `json:"project"`
	// Hub and Proxy are the addresses behind the two published ports.
	Hub   string `json:"hub"`
	Proxy string `json:"proxy"`
	// Edge is the network through which the gate meets the outside, Internal all the project's others.
	Edge     netip.Prefix   `json:"edge"`
	Internal []netip.Prefix `json:"internal"`
	Clients  []Client       `json:"clients"`
	// BridgeTokenHash admits the bridge, and ClientTokenHash the command that asks for refusals.
	BridgeTokenHash string `json:"bridge_token_hash"`
	ClientTokenHash string `json:"client_token_hash"`
	// Proxied says that the bridge knows a company's proxy, for all hosts but those in ProxyExcept.
	Proxied     bool   `json:"proxied,omitempty"`
	ProxyExcept string `json:"proxy_except,omitempty"`
}

// Client is a container that may ask for connections. Its address identifies
// it: without capabilities, a container cannot take another's.
type Client struct {
	Name    string     `json:"name"`
	Address netip.Addr `json:"address"`
	// Worker is true if Name is a worker's, whose list the user can extend.
	Worker bool            `json:"worker,omitempty"`
	Allow  []route.Pattern `json:"allow,omitempty"`
	// Bridged maps a host and port to the bridge's service that stands for it.
	Bridged map[string]string `json:"bridged,omitempty"`

	// command takes --allow-host for a client that is no worker.
	command string
}

// Allows reports whether the client's list covers a host and port.
func (c Client) Allows(address string) bool {
	covered, _ := c.covers(address)
	return covered || c.Bridged[address] != ""
}

func (c Client) covers(address string) (covered, named bool) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || route.IsLoopback(host) {
		return false, false
	}
	for _, pattern := range c.Allow {
		matches, byName := pattern.Match(host, port)
		covered, named = covered || matches, named || byName
	}
	return covered, named
}

func (c Config) isInternal(ip netip.Addr) bool {
	return slices.ContainsFunc(c.Internal, func(subnet netip.Prefix) bool { return subnet.Contains(ip) })
}

var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

// checkDestination judges the address that a name resolved to, since whoever
// owns an allowed name can point it anywhere.
func (c Config) checkDestination(ip netip.Addr, named bool) error {
	ip = ip.Unmap().WithZone("")
	switch {
	case c.isInternal(ip) || c.Edge.Contains(ip):
		return errors.New("it is an address of the project's own networks")
	case !ip.IsGlobalUnicast():
		return errors.New("it is a loopback, link-local or multicast address")
	case !named && (ip.IsPrivate() || sharedAddressSpace.Contains(ip)):
		return errors.New("it is a private address, and * covers public ones only")
	}
	return nil
}
