// Package compose starts, changes, inspects and stops a project's stack.
//
// Every change takes the same road, which [Stack.converge] shows: the config
// (package project) becomes a plan (plan), whose containers become a compose
// model (model) that an engine runs (docker), and whose other roles a supervisor
// runs (host). Commands that change a project hold its lock, and one that fails
// leaves config and credentials as they were.
package compose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"speedwave/compose/docker"
	"speedwave/compose/host"
	"speedwave/compose/project"
	"speedwave/hub/control"
)

// A Narrator tells the user what goes on while a command runs.
type Narrator interface {
	// Step announces work that takes a while.
	Step(format string, args ...any)
	// Warn reports something that needs attention but does not stop the command.
	Warn(format string, args ...any)
}

// Stack is a project, running or not.
type Stack struct {
	Project project.Project
	Say     Narrator
}

// NotIsolated is what a user of the local runtime has to know.
const NotIsolated = "the local runtime does not isolate: each credential is read only by its worker, but nothing enforces that or limits where workers connect"

// lock begins a change. Until its end a reader that stops listening, as `| head` does, cannot cut the process short.
func (s Stack) lock(ctx context.Context) (unlock func(), err error) {
	release, err := s.Project.Home.Lock(ctx, s.Project.Name, func() { s.Say.Step("Waiting for another command that is changing %s", s.Project.Name) })
	if err != nil {
		return nil, err
	}
	closedPipe := make(chan os.Signal, 1)
	signal.Notify(closedPipe, syscall.SIGPIPE)
	return func() {
		signal.Stop(closedPipe)
		release()
	}, nil
}

func (s Stack) host() host.Host {
	return host.Host{RunDir: s.Project.Path("generated", "run"), LogDir: s.Project.Path("logs")}
}

// connect returns the project's engine, which is nil in the local runtime, and a function that lets go of it.
// The engine is remembered because an MCP client rarely passes DOCKER_HOST on to `speedwave mcp`.
func connect(ctx context.Context, state project.State) (*docker.Engine, func(), error) {
	if state.Runtime != project.Docker {
		return nil, func() {}, nil
	}
	engine, err := docker.Connect(ctx, state.Engine)
	if err != nil {
		return nil, func() {}, err
	}
	return engine, engine.Close, nil
}

// orLocal adds the other way out to the error of a command that needs an engine and takes --runtime.
func orLocal(err error) error {
	if _, unavailable := errors.AsType[*docker.UnavailableError](err); unavailable {
		return fmt.Errorf("%w, or pass --runtime local to run without containers and their isolation", err)
	}
	return err
}

// Hub returns a client for the project's hub, or an error if it does not answer.
func (s Stack) Hub(ctx context.Context) (control.Client, error) {
	hub, _, err := s.hubStatus(ctx)
	return hub, err
}

func (s Stack) hubStatus(ctx context.Context) (control.Client, control.Status, error) {
	// The port of a stopped project may be anybody's by now, who must not be shown the token.
	if state, err := s.Project.State(); err != nil || !state.Started {
		return control.Client{}, control.Status{}, errors.Join(err, s.Project.NotRunning())
	}
	hub, err := s.Project.Hub(project.ClientToken)
	if err != nil {
		return hub, control.Status{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	status, err := hub.Status(ctx)
	if err != nil {
		err = s.Project.NotRunning()
	}
	return hub, status, err
}

// Down stops everything. Config, credentials, keys, logs and the audit log stay.
func (s Stack) Down(ctx context.Context) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	state, err := s.Project.State()
	if err != nil {
		return errors.Join(err, s.host().Stop(ctx))
	}
	if !s.Project.Exists() { // its files may have been deleted while it ran
		if states, _ := s.serviceStates(ctx, state); len(states) == 0 {
			_, err := s.Project.Home.Existing(s.Project.Name)
			return err
		}
	}
	s.Say.Step("Stopping %s", s.Project.Name)
	if err := s.stop(ctx, state); err != nil || !state.Started {
		return err
	}
	state.Started = false
	return s.Project.SaveState(state)
}

func (s Stack) stop(ctx context.Context, state project.State) error {
	engine, release, err := connect(ctx, state)
	defer release()
	switch {
	case engine != nil:
		err = engine.Stack(s.Project).Down(ctx)
	case !state.Started:
		err = nil // nothing of the project can be on the engine that is away
	case err != nil:
		err = fmt.Errorf("the containers of %s cannot be stopped: %w", s.Project.Name, err)
	}
	if err := errors.Join(err, s.host().Stop(ctx)); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(s.binaryDir("")), os.RemoveAll(s.wrapperDir("")))
}

// binaryDir holds the copy of our binary that processes on the host run from, and wrapperDir the one for third parties' images.
func (s Stack) binaryDir(id string) string  { return s.Project.Path("generated", "bin", id) }
func (s Stack) wrapperDir(id string) string { return s.Project.Path("generated", "wrapper", id) }
