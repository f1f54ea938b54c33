package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"speedwave/compose/runtime/docker"
	"speedwave/scripts/internal/rig"
)

// agent compares `speedwave agent` with `docker run`, each from its start until a trivial command has ended.
func (b *bench) agent(ctx context.Context) error {
	const name, image = "agent against docker run", "speedwave-bench-shell"
	stack, err := b.rig.Up(ctx, docker.Name)
	if errors.Is(err, rig.ErrNoEngine) {
		b.row(name, "", "", "", "not measured: "+err.Error())
		return nil
	} else if err != nil {
		return err
	}
	shell := func(line string) action {
		return func(ctx context.Context) error {
			if printed, err := exec.CommandContext(ctx, "sh", "-c", line).CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w\n%s", line, err, printed)
			}
			return nil
		}
	}
	if err := shell("tar -C /bin -c busybox | docker import - " + image)(ctx); err != nil {
		return err
	}
	ours := action(func(ctx context.Context) error {
		_, err := stack.Run(ctx, "agent", "--image", image, "--", "/busybox", "true")
		return err
	})
	return b.compare(ctx, name, 1.5, 15, ours.timed, shell("docker run --rm "+image+" /busybox true").timed)
}
