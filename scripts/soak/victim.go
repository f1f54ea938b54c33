package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"speedwave/compose/plan"
	"speedwave/compose/runtime"
	"speedwave/compose/runtime/docker"
	"speedwave/hub/mcpwire"
)

// recoveryLimit is far above what a recovery takes, so that a busy machine does not fail the run.
const recoveryLimit = 90 * time.Second

// A victim is a part of the project that can be killed.
type victim struct {
	name string
	kill func(context.Context) error
}

// victims returns three lists, each of which spares more of the project than the one before.
func (s *soak) victims() (all, allButHub, children []victim) {
	plugin, command := plan.WorkerService("plugin"), plan.WorkerService("command")
	children = []victim{
		{"sandbox children", s.killer(plan.Hub, "speedwave-sandbox")},
		{"the plugin's program", s.killer(plugin, "/plugin")},
		{"the command's program", s.killer(command, "/worker")},
		{"the HTTP server", func(context.Context) error { return s.server.Restart() }},
	}
	allButHub = slices.Concat(children, []victim{
		{"the plugin's worker", s.killer(plugin, "")},
		{"the command's worker", s.killer(command, "")},
		{"the remote's worker", s.killer(plan.WorkerService("remote"), "")},
		{"the built-in worker", s.killer(plan.WorkerService("redmine"), "")},
	})
	if s.runtime == docker.Name {
		allButHub = append(allButHub, victim{"the bridge", s.killer(runtime.Bridge, "")})
	}
	return append(allButHub, victim{"the hub", s.killer(plan.Hub, "")}), allButHub, children
}

// killer kills the processes of a service whose name ends in program, or with "" its first process.
// It signals a container's process too: the engine would not restart one that it was asked to kill.
func (s *soak) killer(service, program string) func(context.Context) error {
	return func(ctx context.Context) error {
		census, err := s.stack.Census(ctx)
		if err != nil {
			return err
		}
		err = errors.New("it has no such process")
		for i, process := range census.Services[service] {
			args, _ := process.CmdLine()
			chosen := program == "" && i == 0 || program != "" && len(args) > 0 && strings.HasSuffix(args[0], program)
			if chosen && syscall.Kill(process.PID, syscall.SIGKILL) == nil {
				err = nil
			}
		}
		return err
	}
}

// kill kills a victim, and waits until the project has recovered with nobody's help.
func (s *soak) kill(ctx context.Context, v victim) error {
	s.upheavals.Add(1)
	defer s.upheavals.Add(1)
	if err := retry(ctx, recoveryLimit, v.kill); err != nil { // between two scripts there may be no sandbox child
		return fmt.Errorf("killing %s: %w", v.name, err)
	}
	s.kills[v.name]++
	killed := time.Now()
	mcpwire.Pause(ctx, 100*time.Millisecond) // a signal takes a moment to arrive
	if err := retry(ctx, recoveryLimit, func(ctx context.Context) error { return s.callAll(ctx, 1) }); err != nil {
		return fmt.Errorf("no recovery within %v of killing %s: %w", recoveryLimit, v.name, err)
	}
	s.slowest = max(s.slowest, time.Since(killed))
	return nil
}

// callAll makes n calls at once to each worker in turn.
func (s *soak) callAll(ctx context.Context, n int) error {
	client := s.stack.Client()
	defer client.Close()
	result, err := client.Execute(ctx, fmt.Sprintf(`
		const calls = [%s].map((worker) => () => worker.slow({ms: %d}));
		calls.push(() => redmine.listIssueIds({project: "speedwave"}));
		for (const call of calls) await Promise.all(Array.from({length: %[2]d}, call));`, strings.Join(mocks, ", "), n), 0)
	if err == nil && result.Failed {
		return errors.New(result.Text)
	}
	return err
}

// retry returns the last error if try has not succeeded within the limit.
func retry(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	for deadline := time.Now().Add(limit); ; mcpwire.Pause(ctx, 200*time.Millisecond) {
		if err := try(ctx); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
