package gate

import (
	"context"
	"net"
	"net/netip"

	"github.com/rs/zerolog"

	"speedwave/audit"
	"speedwave/compose/internal/bridge"
	"speedwave/compose/internal/route"
)

// Local keeps the gate's rules for one client, inside a command on the user's machine, where no bridge is needed.
type Local struct {
	gate gate
	name string
}

// NewLocal returns the gate of a client whose list is allow, and for which command takes --allow-host.
func NewLocal(name, command, auditDir string, allow []string, outbound route.Proxy) *Local {
	client := Client{Name: name, Bridged: map[string]string{}, command: command}
	for _, host := range allow {
		if pattern := route.Pattern(host); pattern.IsLoopback() {
			client.Bridged[host] = host
		} else {
			client.Allow = append(client.Allow, pattern)
		}
	}
	config := &Config{Clients: []Client{client}, Proxied: outbound.URL != "", ProxyExcept: outbound.Except}
	return &Local{name: name, gate: gate{
		current: func() (*Config, error) { return config, nil }, refusals: refusalLog{log: zerolog.Nop()},
		recorder: recorder{write: func(records ...audit.Record) error { return audit.AppendTo(auditDir, audit.Host, records...) }},
		onHost: func(ctx context.Context, service, address string) (net.Conn, error) {
			if service == bridge.ProxyService {
				return outbound.Dial(ctx, "tcp", address)
			}
			return route.Direct(ctx, "tcp", address)
		},
	}}
}

// Connect opens a connection, if the list allows it.
func (l *Local) Connect(ctx context.Context, address string) (net.Conn, error) {
	return l.gate.connect(ctx, netip.Addr{}, 0, address)
}

// Refuse notes a connection that the caller turns down, and returns the error for it.
func (l *Local) Refuse(address, reason string) error {
	return l.gate.refuse(&Refusal{Client: l.name, Host: address, Reason: reason})
}

// Refusals returns the latest ones.
func (l *Local) Refusals() []Refusal { return l.gate.refusals.list() }
