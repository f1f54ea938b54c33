// Package bridge lets a project's containers reach a few named services on the
// user's machine: the workers that run there, and servers on its loopback.
//
// The bridge is a process on the host that dials the gate's published port and
// then serves HTTP over that one connection. So the host listens on nothing, and
// engines inside a virtual machine need no special case. Before the bridge
// presents its secret, the gate proves that it has the hash of it; a program
// that merely holds the port gets neither the secret nor the services.
package bridge

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/yamux"
	"github.com/rs/zerolog"

	"speedwave/compose/internal/route"
	"speedwave/hub/control"
	"speedwave/hub/mcpwire"
)

// ProxyService is the service that stands for a company's outbound proxy.
const ProxyService = "outbound-proxy"

// Config lists the services that the bridge knows. It is read for every connection.
type Config struct {
	Services map[string]Service `json:"services"`
}

// Service is where a name leads.
type Service struct {
	Network string `json:"network"`
	Address string `json:"address"`
}

// Options configure the host's end.
type Options struct {
	// Gate is the address of the gate's published port for the bridge.
	Gate       string
	Token      string
	ConfigFile string
	Proxy      route.Proxy
	Log        zerolog.Logger

	configs *control.Reloader[Config]
}

// Run serves the gate until ctx ends, and dials again whenever the connection is lost.
func Run(ctx context.Context, o Options) {
	o.configs = control.NewReloader(o.ConfigFile, func(c Config) (*Config, error) { return &c, nil })
	var reported string
	pause := time.Duration(0)
	for mcpwire.Pause(ctx, pause) {
		session, err := o.join(ctx)
		if err != nil {
			pause = min(pause+20*time.Millisecond, time.Second)
			if pause == time.Second && err.Error() != reported { // the gate needs a moment to start
				reported = err.Error()
				o.Log.Warn().Err(err).Msg("cannot join the gate; trying on")
			}
			continue
		}
		pause, reported = 20*time.Millisecond, ""
		o.Log.Info().Msg("joined the gate")
		stop := context.AfterFunc(ctx, func() { session.Close() })
		_ = (&http.Server{Handler: http.HandlerFunc(o.serve), ReadHeaderTimeout: 10 * time.Second}).Serve(session)
		stop()
		session.Close()
	}
}

func (o Options) join(ctx context.Context) (*yamux.Session, error) {
	conn, err := route.Direct(ctx, "tcp", o.Gate)
	if err != nil {
		return nil, err
	}
	if err := o.challenge(conn); err != nil {
		conn.Close()
		return nil, err
	}
	if conn, err = route.Tunnel(ctx, conn, "bridge:0", http.Header{"Authorization": {"Bearer " + o.Token}}); err != nil {
		return nil, err
	}
	return yamux.Server(gather(conn), sessionConfig())
}

func (o Options) challenge(conn net.Conn) error {
	_ = conn.SetDeadline(time.Now().Add(3 * time.Second))
	defer func() { _ = conn.SetDeadline(time.Time{}) }()
	nonce := rand.Text()
	if _, err := fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: gate\r\n%s: %s\r\n\r\n", nonceHeader, nonce); err != nil {
		return errNoGate
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return errNoGate
	}
	defer response.Body.Close()
	if !hmac.Equal([]byte(response.Header.Get(proofHeader)), []byte(proof(control.HashToken(o.Token), nonce))) {
		return fmt.Errorf("the program at %s is not this project's gate", o.Gate)
	}
	return nil
}

var errNoGate = errors.New("the gate is not answering")

func (o Options) serve(w http.ResponseWriter, r *http.Request) {
	name := r.Header.Get(serviceHeader)
	config, err := o.configs.Current()
	if err != nil {
		http.Error(w, "the host bridge cannot read its config: "+err.Error(), http.StatusInternalServerError)
		return
	}
	var server net.Conn
	switch service, known := config.Services[name]; {
	case known:
		server, err = route.Direct(r.Context(), service.Network, service.Address)
	case name == ProxyService && o.Proxy.Covers(r.Host):
		server, err = o.Proxy.Dial(r.Context(), "tcp", r.Host)
	default:
		http.Error(w, fmt.Sprintf("the host bridge has no service %q", name), http.StatusNotFound)
		return
	}
	if err != nil {
		http.Error(w, "on the host: "+err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	if client, err := route.Accept(w); err == nil {
		route.Splice(client, server)
	}
}
