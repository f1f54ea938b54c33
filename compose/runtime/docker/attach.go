package docker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"speedwave/compose/internal/route"
	"speedwave/compose/plan"
	"speedwave/compose/runtime"
)

// none is the engine's word for having no network, and no log.
const none = "none"

// Attach starts a container whose first process is ours, and runs the command beside that. The first process carries
// the container's connections over its standard streams, and ends when they close. So the engine removes the
// container even if this command is killed.
func (r *Runtime) Attach(ctx context.Context, session runtime.Session) (int, error) {
	s, err := r.site(ctx)
	if err != nil {
		return 0, err
	}
	ours, known, err := r.facts(ctx, s)
	if err != nil {
		return 0, err
	}
	if _, err := ours.Install(r.wrappers()); err != nil {
		return 0, err
	}
	service := s.agentService(session, known)
	stack := &types.Project{Name: s.name, Services: types.Services{service.Name: service}}
	if err := checkHardening(stack, s.setting()); err != nil {
		return 0, err
	}
	if err := s.handOver(stack); err != nil {
		return 0, err
	}
	config, host := s.translate(stack, service)
	config.OpenStdin, config.StdinOnce, config.WorkingDir = true, true, session.Dir
	host.AutoRemove, host.NetworkMode = true, none
	created, err := s.api.ContainerCreate(context.WithoutCancel(ctx), config, host, nil, nil, service.ContainerName)
	if err != nil {
		return 0, fmt.Errorf("creating the agent's container: %w", err)
	}
	defer s.remove(context.WithoutCancel(ctx), created.ID) //nolint:errcheck // the engine removes it too

	pipes, err := s.api.ContainerAttach(ctx, created.ID, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return 0, err
	}
	link := route.OverPipes(pipe(func(w io.Writer) error {
		_, err := stdcopy.StdCopy(w, session.Err, pipes.Reader)
		return err
	}), pipes.Conn, false)
	defer link.Close()
	if err = s.api.ContainerStart(ctx, created.ID, container.StartOptions{}); err == nil {
		_, err = link.Ping() // which is answered once the container is prepared
	}
	if err != nil {
		return 0, fmt.Errorf("starting the agent's container: %w", err)
	}
	go session.Serve(link)
	enter := slices.Concat(known.WrapperEntrypoint, []string{"role", runtime.Enter}, session.Program.Command)
	return s.interact(ctx, created.ID, enter, session.Terminal)
}

func (s site) agentService(session runtime.Session, known facts) types.ServiceConfig {
	name := runtime.Agent + "_" + strings.ToLower(rand.Text()[:8])
	role := &runtime.Role{Service: plan.Service{Limits: session.Limits}, Mounts: session.Mounts, Program: session.Program}
	inside, _ := json.Marshal(session.Inside) // strings always encode
	service := types.ServiceConfig{Name: name, ContainerName: s.name + "_" + name, Restart: types.RestartPolicyNo}
	service.ContainerSpec, service.HealthCheck = containerSpec(role, nil, known), &types.HealthCheckConfig{Disable: true}
	service.Command = []string{"role", runtime.Agent, string(inside)}
	service.Labels = types.Labels{homeLabel: string(s.project.Home), roleLabel: runtime.Agent}
	service.Environment = types.Mapping(session.Env).ToMappingWithEquals()
	// A log would keep all of the container's traffic, unmasked.
	service.NetworkMode, service.DNS, service.Logging = none, nil, &types.LoggingConfig{Driver: none}
	// A folder that the image has keeps its mode, so the user has to own these.
	options := ":exec,uid=" + strings.Replace(known.User, ":", ",gid=", 1)
	service.Tmpfs = []string{"/tmp" + options}
	for file := range session.Inside.Files {
		service.Tmpfs = append(service.Tmpfs, path.Dir(file)+options)
	}
	return service
}

// interact runs a command in a container on the user's terminal, and returns its exit code.
func (s site) interact(ctx context.Context, id string, command []string, t runtime.Terminal) (int, error) {
	isTerminal := t.Size != nil
	created, err := s.api.ContainerExecCreate(ctx, id, container.ExecOptions{
		Cmd: command, Tty: isTerminal, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		DetachKeys: strings.Repeat("ctrl-@,", 15) + "ctrl-@", // the engine's own would swallow Ctrl-P
	})
	if err != nil {
		return 0, err
	}
	if err := t.Begin(); err != nil {
		return 0, err
	}
	streams, err := s.api.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{Tty: isTerminal})
	if err != nil {
		return 0, err
	}
	defer streams.Close()
	go func() {
		_, _ = io.Copy(streams.Conn, t.In) // a command need not read its input
		_ = streams.CloseWrite()
	}()
	ended := make(chan error, 1)
	go func() {
		var err error
		if isTerminal {
			_, err = io.Copy(t.Out, streams.Reader)
		} else {
			_, err = stdcopy.StdCopy(t.Out, t.Err, streams.Reader)
		}
		ended <- err
	}()
	// The engine may not know the terminal yet, so a new size is tried until it has been taken.
	for sized := !isTerminal; ; {
		var again <-chan time.Time
		if !sized {
			columns, rows := t.Size()
			size := container.ResizeOptions{Width: uint(columns), Height: uint(rows)}
			sized, again = s.api.ContainerExecResize(ctx, created.ID, size) == nil, time.After(10*time.Millisecond)
		}
		select {
		case <-again:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case signal := <-t.Signals:
			if signal == syscall.SIGWINCH {
				sized = !isTerminal
			} else { // for a container that has just ended, this fails
				_ = s.api.ContainerKill(ctx, id, strconv.Itoa(int(signal.(syscall.Signal))))
			}
		case err := <-ended:
			if errors.Is(err, syscall.EPIPE) { // the reader has had enough, as `| head` has
				return 128 + int(syscall.SIGPIPE), nil
			} else if err != nil {
				return 0, err
			}
			return s.exitCode(ctx, created.ID)
		}
	}
}

func (s site) exitCode(ctx context.Context, exec string) (int, error) {
	for ; ; time.Sleep(5 * time.Millisecond) {
		switch found, err := s.api.ContainerExecInspect(ctx, exec); {
		case err != nil:
			return 0, errors.New("the agent's container was stopped from outside")
		case !found.Running:
			return found.ExitCode, nil
		}
	}
}
