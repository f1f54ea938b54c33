// Package gate is the only container of a project that has a way out. It
// publishes the ports of the hub and the model proxy, connects each container
// to the hosts on that container's list, and is where the host bridge dials in.
//
// It looks at its config for every new connection, so a change needs no restart,
// and a config that cannot be read lets nothing through.
package gate

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"speedwave/audit"
	"speedwave/compose/internal/bridge"
	"speedwave/compose/internal/route"
	"speedwave/hub/control"
)

// Listeners are the gate's sockets, one for each of its ports.
type Listeners struct {
	Hub, Proxy, Bridge, Egress net.Listener
}

type gate struct {
	current  func() (*Config, error)
	link     *bridge.Link
	onHost   func(ctx context.Context, service, address string) (net.Conn, error) // opens a service of the bridge
	refusals refusalLog
	recorder recorder
	open     sync.Map // how many connections each container has, by its address
}

// Serve runs the gate until ctx ends.
func Serve(ctx context.Context, configFile, auditDir string, listeners Listeners, log zerolog.Logger) error {
	configs := control.NewReloader(configFile, func(c Config) (*Config, error) { return &c, nil })
	g := &gate{current: configs.Current, refusals: refusalLog{log: log}}
	if _, err := g.config(); err != nil {
		return err
	}
	records, err := audit.Open(auditDir, audit.Gate)
	if err != nil {
		return err
	}
	defer records.Close()
	g.recorder.write = records.Append
	g.link = bridge.NewLink(func() string {
		config, _ := g.config()
		return config.BridgeTokenHash
	}, log)
	defer g.link.Close()
	g.onHost = g.link.Open

	group, groupCtx := errgroup.WithContext(ctx)
	context.AfterFunc(groupCtx, func() {
		for _, l := range []net.Listener{listeners.Hub, listeners.Proxy, listeners.Bridge, listeners.Egress} {
			l.Close()
		}
	})
	serve := func(l net.Listener, handler http.Handler) error {
		return (&http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}).Serve(l)
	}
	group.Go(func() error { return g.publish(ctx, listeners.Hub, func(c Config) string { return c.Hub }) })
	group.Go(func() error { return g.publish(ctx, listeners.Proxy, func(c Config) string { return c.Proxy }) })
	group.Go(func() error { return serve(route.Only(listeners.Bridge, g.fromOutside), http.HandlerFunc(g.serveHost)) })
	group.Go(func() error { return serve(listeners.Egress, http.HandlerFunc(g.serveEgress)) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// serveHost answers the two that call from the user's machine: a command, and the bridge.
func (g *gate) serveHost(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == refusalsPath {
		g.serveRefusals(w, r)
	} else {
		g.link.ServeHTTP(w, r)
	}
}

func (g *gate) config() (Config, error) {
	config, err := g.current()
	return *cmp.Or(config, &Config{}), err
}

// fromOutside keeps the project's own containers off the published ports.
func (g *gate) fromOutside(peer netip.Addr) bool {
	config, err := g.config()
	return err == nil && !config.isInternal(peer)
}

// publish forwards bytes, not requests, so the gate never parses a bearer token or an API key.
func (g *gate) publish(ctx context.Context, l net.Listener, target func(Config) string) error {
	return route.Forward(route.Only(l, g.fromOutside), func() (net.Conn, error) {
		config, err := g.config()
		if err != nil {
			return nil, err
		}
		// A container that is not up yet answers no ARP, which would hold the client for seconds.
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		return route.Direct(ctx, "tcp", target(config))
	})
}
