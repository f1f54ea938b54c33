package role

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"speedwave/compose/project"
	"speedwave/compose/route"
	"speedwave/hub/upstream"
	"speedwave/workers/kit"
	"speedwave/workers/redmine/sample"
	"speedwave/workers/remote"
	"speedwave/workers/wrapper"
)

func (s Spec) openWorker(out route.Dial, log zerolog.Logger) (http.Handler, error) {
	w := s.Worker
	switch s.Kind {
	case Remote:
		return remote.New(remote.Options{
			Name: s.Name, URL: w.URL, TokensDir: s.TokensDir, Headers: headers(w), PlainHeaders: w.Settings, OAuth: w.OAuth, Dial: out, Log: log,
		})
	case Wrapper:
		return wrapper.New(wrapper.Options{
			Name: s.Name, Command: w.Command, Dir: w.Dir, Env: s.programEnv(),
			TokensDir: s.TokensDir, Secrets: w.Secrets, Port: w.Port, Path: w.Path, Log: log,
		})
	}
	env, err := s.builtinEnv(out, log)
	if err != nil {
		return nil, err
	}
	if s.Kind == Sample {
		return sample.Handler(env.Secrets["api_key"]), nil
	}
	definition, known := w.Definition()
	if !known {
		return nil, fmt.Errorf("there is no role %q for a worker from %s", s.Kind, w.Origin())
	}
	return definition.Handler(env)
}

func (s Spec) builtinEnv(out route.Dial, log zerolog.Logger) (kit.Env, error) {
	secrets, err := project.ReadSecrets(s.TokensDir)
	return kit.Env{Name: s.Name, Settings: s.Worker.Settings, Secrets: secrets, DataDir: s.DataDir, Dial: out, Log: log}, err
}

// headers maps each header of a remote server to the secret that fills it. A secret is named after its header.
func headers(w project.Worker) map[string]string {
	byHeader := map[string]string{}
	for _, name := range w.Secrets {
		if !w.Refers(name) {
			byHeader[project.Header(name)] = name
		}
	}
	return byHeader
}

// programEnv adds a program's settings and its way out to what the image or the supervisor provides.
func (s Spec) programEnv() []string {
	env := os.Environ()
	if s.Gate != "" {
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
			env = append(env, name+"=http://"+s.Gate)
		}
		env = append(env, "NODE_USE_ENV_PROXY=1")
	} else {
		env = project.HostEnv()
		if proxy, err := s.outbound(); err == nil && proxy.URL != "" {
			env = append(env, "HTTPS_PROXY="+proxy.URL, "NO_PROXY="+proxy.Except)
		}
	}
	for name, value := range s.Worker.Settings {
		env = append(env, name+"="+value)
	}
	return env
}

func (s Spec) runRefresher(ctx context.Context, log zerolog.Logger) error {
	out, err := s.WayOut()
	if err != nil {
		return err
	}
	store := func(name string, value []byte) error {
		return project.WriteFile(filepath.Join(s.TokensDir, name), value)
	}
	if err := remote.KeepFresh(ctx, remote.RefreshOptions{TokensDir: s.TokensDir, Store: store, Dial: out, Log: log}); ctx.Err() == nil {
		return err
	}
	return nil
}

const (
	serviceTrial = 30 * time.Second
	// programTrial gives a program all its time to start, and then as long as a service to answer.
	programTrial = wrapper.StartTimeout + serviceTrial
)

// Try plays a worker's role in this process for one harmless call: a built-in's
// own check, or the listing of another server's tools.
func (s Spec) Try(ctx context.Context) ([]upstream.Tool, error) {
	limit := serviceTrial
	if len(s.Worker.Command) > 0 {
		limit = programTrial
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	tools, err := s.try(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("gave up after %.0f s: %w; check that the server is working, and whether it needs a VPN or HTTPS_PROXY", limit.Seconds(), err)
	}
	return tools, err
}

func (s Spec) try(ctx context.Context) ([]upstream.Tool, error) {
	out, err := s.WayOut()
	if err != nil {
		return nil, err
	}
	if definition, builtin := s.Worker.Definition(); builtin {
		env, err := s.builtinEnv(out, zerolog.Nop())
		if err != nil {
			return nil, err
		}
		return nil, definition.Check(ctx, env)
	}
	if s.Worker.Direct() {
		return listTools(ctx, s.Worker.URL, out)
	}

	handler, err := s.openWorker(out, zerolog.Nop())
	if err != nil {
		return nil, err
	}
	if program, wrapped := handler.(*wrapper.Wrapper); wrapped {
		if err := program.Ready(ctx); err != nil {
			return nil, errors.Join(err, program.Close())
		}
	}
	// Connections in memory, since a port would lend the worker's credentials to every local user.
	pipes := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: programTrial}
	go func() { _ = server.Serve(pipes) }()
	tools, err := listTools(ctx, "http://localhost/mcp", pipes.dial)
	server.Close()
	return tools, errors.Join(err, closeHandler(handler))
}

func listTools(ctx context.Context, url string, dial route.Dial) ([]upstream.Tool, error) {
	client := upstream.New(url, dial)
	defer client.Close()
	listing, err := client.ListTools(ctx)
	return listing.Tools, err
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { close(l.closed); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
