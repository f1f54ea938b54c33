// Package role is what our binary becomes inside a container or under the supervisor: the hub, the proxy, the gate, the
// bridge or a worker. A role learns everything from its folder, so it does not know which runtime started it.
package role

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"speedwave/compose/internal/bridge"
	"speedwave/compose/internal/gate"
	"speedwave/compose/internal/route"
	"speedwave/compose/plan"
	"speedwave/compose/runtime"
	"speedwave/compose/runtime/local"
	"speedwave/hub"
	"speedwave/hub/control"
	"speedwave/hub/proxy"
	"speedwave/hub/text"
)

const (
	neighbourTimeout = 1500 * time.Millisecond
	drainTimeout     = time.Second
)

// Run plays the role that args name until ctx ends. They are a kind and the
// role's folder, or the name of a helper and what that takes.
func Run(ctx context.Context, version string, args []string) error {
	if len(args) < 2 {
		return errors.New("a role needs a name and a folder")
	}
	zerolog.TimeFieldFormat = time.RFC3339Nano
	switch args[0] {
	case "supervisor":
		return local.Supervise(ctx, args[1])
	case "probe":
		return probe(ctx, os.Stdout, args[1:])
	case runtime.Agent:
		return holdOpen(args[1])
	case runtime.Enter:
		return enter(args[1:])
	}
	// It is read as strictly as the live config, since a field from a later release may be a restriction.
	asItIs := func(spec runtime.Spec) (*runtime.Spec, error) { return &spec, nil }
	spec, err := control.NewReloader(filepath.Join(args[1], runtime.SpecFile), asItIs).Current()
	if err != nil {
		return err
	}
	if spec.TimeZone != "" {
		_ = os.Setenv("TZ", spec.TimeZone) // fails only for a malformed variable; a worker's program inherits it
	}
	if spec.Supervised {
		ctx = local.WhileSupervised(ctx)
	}
	log := zerolog.New(os.Stderr).Level(zerolog.InfoLevel).With().Timestamp().Logger()
	live := filepath.Join(args[1], runtime.LiveFile)
	switch spec.Kind {
	case runtime.Gate:
		return runGate(ctx, live, spec.AuditDir, log)
	case runtime.Bridge:
		return runBridge(ctx, *spec, live, log)
	case plan.Refresher:
		return runRefresher(ctx, *spec, log)
	}
	handler, err := open(*spec, live, version, log)
	if err != nil {
		return err
	}
	return errors.Join(serve(ctx, *spec, handler, log), closeHandler(handler))
}

// open returns the handler of a role that serves HTTP.
func open(s runtime.Spec, live, version string, log zerolog.Logger) (http.Handler, error) {
	out, err := s.WayOut()
	if err != nil {
		return nil, err
	}
	switch s.Kind {
	case plan.Hub:
		return hub.New(hub.Options{ConfigFile: live, KeyDir: s.KeyDir, AuditDir: s.AuditDir, Version: version, Dial: toWorkers(out), Log: log})
	case plan.Proxy:
		return proxy.New(proxy.Options{ConfigFile: live, KeyDir: s.KeyDir, AuditDir: s.AuditDir, Dial: out, Log: log})
	}
	return openWorker(s, out, log)
}

func closeHandler(handler http.Handler) error {
	if closer, ok := handler.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func serve(ctx context.Context, s runtime.Spec, handler http.Handler, log zerolog.Logger) error {
	network := "tcp"
	address, isSocket := strings.CutPrefix(s.Listen, runtime.UnixPrefix)
	if isSocket {
		network = "unix"
		_ = os.Remove(address) // left by a process that was killed
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	if s.Peer.IsValid() {
		listener = route.Only(listener, func(peer netip.Addr) bool { return peer == s.Peer })
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second}
	if s.Kind == plan.Hub {
		// The hub ends its own requests, so that each script still reports its writes to its client.
		server.RegisterOnShutdown(func() { _ = closeHandler(handler) })
	} else {
		server.BaseContext = func(net.Listener) context.Context { return ctx }
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Info().Msg("started")
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	_ = server.Shutdown(drain)
	return server.Close()
}

func runGate(ctx context.Context, live, auditDir string, log zerolog.Logger) error {
	var all gate.Listeners
	for port, listener := range map[int]*net.Listener{
		gate.HubPort: &all.Hub, gate.ProxyPort: &all.Proxy, gate.BridgePort: &all.Bridge, gate.EgressPort: &all.Egress,
	} {
		var err error
		if *listener, err = net.Listen("tcp4", fmt.Sprintf(":%d", port)); err != nil {
			return err
		}
	}
	log.Info().Msg("started")
	return gate.Serve(ctx, live, auditDir, all, log)
}

func runBridge(ctx context.Context, s runtime.Spec, live string, log zerolog.Logger) error {
	token, err := text.ReadBytes(s.TokenFile, text.MaxFile)
	if err != nil {
		return err
	}
	outbound, err := s.Outbound()
	if err != nil {
		return err
	}
	bridge.Run(ctx, bridge.Options{Gate: s.Gate, Token: strings.TrimSpace(string(token)), ConfigFile: live, Proxy: outbound, Log: log})
	return nil
}

// toWorkers returns the hub's dialer, which takes each worker's route from the hub's config.
func toWorkers(out route.Dial) func(ctx context.Context, via, address string) (net.Conn, error) {
	return func(ctx context.Context, via, address string) (net.Conn, error) {
		if via == runtime.Outside {
			return out(ctx, "tcp", address)
		}
		if socket, isLocal := strings.CutPrefix(via, runtime.UnixPrefix); isLocal {
			return route.Direct(ctx, "unix", socket)
		}
		// A neighbour answers at once or not at all: one that is down leaves even ARP unanswered.
		ctx, cancel := context.WithTimeout(ctx, neighbourTimeout)
		defer cancel()
		return route.Direct(ctx, "tcp", address)
	}
}
