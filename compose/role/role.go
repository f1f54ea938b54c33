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

	"speedwave/compose/bridge"
	"speedwave/compose/gate"
	"speedwave/compose/host"
	"speedwave/compose/internal/jsonfile"
	"speedwave/compose/route"
	"speedwave/hub"
	"speedwave/hub/proxy"
)

const (
	neighbourTimeout = 1500 * time.Millisecond
	drainTimeout     = time.Second
)

// Run plays the role that args name until ctx ends. They are a kind and the
// role's folder, "supervisor" and a run folder, or "probe" and its targets.
func Run(ctx context.Context, version string, args []string) error {
	if len(args) < 2 {
		return errors.New("a role needs a name and a folder")
	}
	switch args[0] {
	case "supervisor":
		return host.Supervise(ctx, args[1])
	case "probe":
		return probe(ctx, os.Stdout, args[1:])
	}
	spec, err := jsonfile.Read[Spec](filepath.Join(args[1], SpecFile))
	if err != nil {
		return err
	}
	if spec.TimeZone != "" {
		_ = os.Setenv("TZ", spec.TimeZone) // fails only for a malformed variable; a worker's program inherits it
	}
	if spec.Supervised {
		ctx = host.WhileSupervised(ctx)
	}
	zerolog.TimeFieldFormat = time.RFC3339Nano
	log := zerolog.New(os.Stderr).Level(zerolog.InfoLevel).With().Timestamp().Logger()
	live := filepath.Join(args[1], LiveFile)
	switch spec.Kind {
	case Gate:
		return runGate(ctx, live, log)
	case Bridge:
		return spec.runBridge(ctx, live, log)
	case Refresher:
		return spec.runRefresher(ctx, log)
	}
	handler, err := spec.open(live, version, log)
	if err != nil {
		return err
	}
	return errors.Join(spec.serve(ctx, handler, log), closeHandler(handler))
}

// open returns the handler of a role that serves HTTP.
func (s Spec) open(live, version string, log zerolog.Logger) (http.Handler, error) {
	out, err := s.WayOut()
	if err != nil {
		return nil, err
	}
	switch s.Kind {
	case Hub:
		return hub.New(hub.Options{ConfigFile: live, KeyDir: s.KeyDir, AuditDir: s.AuditDir, Version: version, Dial: toWorkers(out), Log: log})
	case Proxy:
		return proxy.New(proxy.Options{ConfigFile: live, KeyDir: s.KeyDir, AuditDir: s.AuditDir, Dial: out, Log: log})
	}
	return s.openWorker(out, log)
}

func closeHandler(handler http.Handler) error {
	if closer, ok := handler.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (s Spec) serve(ctx context.Context, handler http.Handler, log zerolog.Logger) error {
	network := "tcp"
	address, isSocket := strings.CutPrefix(s.Listen, UnixPrefix)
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
	if s.Kind == Hub {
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

func runGate(ctx context.Context, live string, log zerolog.Logger) error {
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
	return gate.Serve(ctx, live, all, log)
}

func (s Spec) runBridge(ctx context.Context, live string, log zerolog.Logger) error {
	token, err := os.ReadFile(s.TokenFile)
	if err != nil {
		return err
	}
	outbound, err := s.outbound()
	if err != nil {
		return err
	}
	bridge.Run(ctx, bridge.Options{Gate: s.Gate, Token: strings.TrimSpace(string(token)), ConfigFile: live, Proxy: outbound, Log: log})
	return nil
}
