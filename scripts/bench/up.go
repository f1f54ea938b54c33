package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"speedwave/compose/runtime/docker"
	"speedwave/scripts/internal/rig"
)

// up compares `speedwave up` with Compose on the file that it generates, each
// from no containers and networks until the hub has run a script.
func (b *bench) up(ctx context.Context) error {
	const name = "up against docker compose up"
	compose, err := findCompose(ctx)
	var stack *rig.Stack
	if err == nil {
		stack, err = b.rig.Up(ctx, docker.Name)
	}
	if errors.Is(err, errNoCompose) || errors.Is(err, rig.ErrNoEngine) {
		b.row(name, "", "", "", "not measured: "+err.Error())
		return nil
	}
	if err == nil {
		err = stack.AddRedmine(ctx)
	}
	if err != nil {
		return err
	}

	afterDown := func(start action) trial {
		return func(ctx context.Context) (time.Duration, error) {
			if err := stack.Down(); err != nil {
				return 0, err
			}
			return action(func(ctx context.Context) error {
				if err := start(ctx); err != nil {
					return err
				}
				return awaitHub(ctx, stack)
			}).timed(ctx)
		}
	}
	ours := afterDown(func(ctx context.Context) error {
		_, err := stack.Run(ctx, "up")
		return err
	})
	theirs := afterDown(func(ctx context.Context) error {
		args := slices.Concat(compose[1:], []string{"-f", stack.ComposeFile(), "up", "--detach"})
		if printed, err := exec.CommandContext(ctx, compose[0], args...).CombinedOutput(); err != nil {
			return fmt.Errorf("compose: %w\n%s", err, printed)
		}
		return nil
	})
	return b.compare(ctx, name, 0, 5, ours, theirs)
}

var errNoCompose = errors.New("neither `docker compose` nor docker-compose is installed")

func findCompose(ctx context.Context) ([]string, error) {
	for _, command := range [][]string{{"docker-compose"}, {"docker", "compose"}} {
		if exec.CommandContext(ctx, command[0], append(command[1:], "version")...).Run() == nil {
			return command, nil
		}
	}
	return nil, errNoCompose
}

func awaitHub(ctx context.Context, stack *rig.Stack) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	hub := stack.Client()
	defer hub.Close()
	for ; ; time.Sleep(5 * time.Millisecond) {
		if err := script(hub, `return 1`, "1")(ctx); err == nil || ctx.Err() != nil {
			return err
		}
	}
}
