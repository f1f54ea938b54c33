// Package role is what our binary becomes inside a container or under the
// supervisor: the hub, the proxy, the gate, the bridge or a worker. A role learns
// everything from its folder, so it does not know which runtime started it.
package role

import (
	"context"
	"net"
	"net/netip"
	"strings"

	"speedwave/compose/internal/jsonfile"
	"speedwave/compose/project"
	"speedwave/compose/route"
)

// The files in a role's folder. A change to the first restarts the role; the second it reloads.
const (
	SpecFile = "role.json"
	LiveFile = "config.json"
)

// Kind names a role.
type Kind string

// The roles. The last five each serve one worker.
const (
	Hub       Kind = "hub"
	Proxy     Kind = "proxy"
	Gate      Kind = "gate"
	Bridge    Kind = "bridge"
	Builtin   Kind = "builtin"
	Remote    Kind = "remote"
	Wrapper   Kind = "wrapper"
	Refresher Kind = "refresher"
	Sample    Kind = "sample"
)

// UnixPrefix marks the path of a socket, in [Spec.Listen] and in the hub's route to a worker.
const UnixPrefix = "unix:"

// Outside is the hub's route to a worker that it reaches as it would any other machine.
const Outside = "outside"

// Spec is a role's whole configuration. Paths are as the role sees them.
type Spec struct {
	Kind   Kind   `json:"kind"`
	Listen string `json:"listen,omitempty"`
	// Peer, if set, is the only address that may connect.
	Peer netip.Addr `json:"peer,omitzero"`
	// Supervised is true for a process on the host.
	Supervised bool `json:"supervised,omitempty"`

	// Gate is a container's only way out. For the bridge, it is where to dial in.
	Gate string `json:"gate,omitempty"`
	// OutboundFile names the company's proxy to a process on the host, for all hosts but ProxyExcept.
	OutboundFile string `json:"outbound_file,omitempty"`
	ProxyExcept  string `json:"proxy_except,omitempty"`

	KeyDir    string `json:"key_dir,omitempty"`
	AuditDir  string `json:"audit_dir,omitempty"`
	TokensDir string `json:"tokens_dir,omitempty"`
	DataDir   string `json:"data_dir,omitempty"`
	TokenFile string `json:"token_file,omitempty"`

	// TimeZone is the host's, for a worker.
	TimeZone string `json:"time_zone,omitempty"`

	Name   string         `json:"name,omitempty"`
	Worker project.Worker `json:"worker,omitzero"`
}

func (s Spec) outbound() (route.Proxy, error) {
	if s.OutboundFile == "" {
		return route.Proxy{}, nil
	}
	proxy, err := jsonfile.Read[route.Proxy](s.OutboundFile)
	proxy.Except = s.ProxyExcept
	return proxy, err
}

// WayOut returns the role's way to other machines.
func (s Spec) WayOut() (route.Dial, error) {
	if s.Gate != "" {
		return route.Through(s.Gate), nil
	}
	proxy, err := s.outbound()
	return proxy.Dial, err
}

// toWorkers returns the hub's dialer, which takes each worker's route from the hub's config.
func toWorkers(out route.Dial) func(ctx context.Context, via, address string) (net.Conn, error) {
	return func(ctx context.Context, via, address string) (net.Conn, error) {
		if via == Outside {
			return out(ctx, "tcp", address)
		}
		if socket, local := strings.CutPrefix(via, UnixPrefix); local {
			return route.Direct(ctx, "unix", socket)
		}
		// A neighbour answers at once or not at all: one that is down leaves even ARP unanswered.
		ctx, cancel := context.WithTimeout(ctx, neighbourTimeout)
		defer cancel()
		return route.Direct(ctx, "tcp", address)
	}
}
