package runtime

import (
	"net/netip"

	"speedwave/compose/internal/jsonfile"
	"speedwave/compose/internal/route"
	"speedwave/compose/plan"
	"speedwave/compose/source"
)

// The files in a role's folder. A change to the first restarts the role; the second it reloads.
const (
	SpecFile = "role.json"
	LiveFile = "config.json"
)

// The roles that no config asks for: the way out for isolated services, its end on the host, and the demo's tracker.
const (
	Gate   = "gate"
	Bridge = "bridge"
	Sample = "sample"
)

// UnixPrefix marks the path of a socket, in [Spec.Listen] and in the hub's route to a worker.
const UnixPrefix = "unix:"

// Outside is the hub's route to a worker that it reaches as it would any other machine.
const Outside = "outside"

// Spec is all that a role is told, so it does not know which runtime started it. Paths are as the role sees them.
type Spec struct {
	Kind   plan.Kind `json:"kind"`
	Listen string    `json:"listen,omitempty"`
	// Peer, if set, is the only address that may connect.
	Peer netip.Addr `json:"peer,omitzero"`
	// Supervised is true for a process on the host.
	Supervised bool `json:"supervised,omitempty"`

	// Gate is a container's only way out. For the bridge, it is where to dial in.
	Gate string `json:"gate,omitempty"`
	// Loopback are the addresses of the user's machine that the role offers its program under the same names.
	Loopback []string `json:"loopback,omitempty"`
	// OutboundFile names the company's proxy to a process on the host, for all hosts but ProxyExcept.
	OutboundFile string `json:"outbound_file,omitempty"`
	ProxyExcept  string `json:"proxy_except,omitempty"`

	KeyDir    string `json:"key_dir,omitempty"`
	AuditDir  string `json:"audit_dir,omitempty"`
	TokensDir string `json:"tokens_dir,omitempty"`
	DataDir   string `json:"data_dir,omitempty"`
	NotesDir  string `json:"notes_dir,omitempty"`
	TokenFile string `json:"token_file,omitempty"`

	// Name is the worker's, and is empty for one that is tried before it is saved.
	Name     string         `json:"name,omitempty"`
	Project  string         `json:"project,omitempty"`
	Adapter  source.Adapter `json:"adapter,omitzero"`
	TimeZone string         `json:"time_zone,omitempty"`
}

// Mention returns how a suggested command names the worker, or nothing for one that is not saved yet.
func (s Spec) Mention() string {
	if s.Name == "" {
		return ""
	}
	return s.Name + " -p " + s.Project
}

// Outbound returns the company's proxy, or the zero value.
func (s Spec) Outbound() (route.Proxy, error) {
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
	proxy, err := s.Outbound()
	return proxy.Dial, err
}
