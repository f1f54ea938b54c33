package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"speedwave/compose/inspect"
	"speedwave/compose/internal/runtimes"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/hub/control"
)

// CurrentHub returns the hub of a running project once it follows speedwave.yml as that is saved now.
func CurrentHub(ctx context.Context, p project.Project, say Narrator) (control.Client, error) {
	if inspect.CheckTrust(p) != nil { // perhaps only until another command has published its edit
		if err := locked(ctx, p, say, (*change).checkTrust); err != nil {
			return control.Client{}, err
		}
	}
	hub, status, err := inspect.Hub(ctx, p)
	if err != nil {
		return hub, err
	}
	config, err := inspect.Config(p)
	if err == nil && inspect.OutOfStep(p, config) {
		if err = locked(ctx, p, say, func(c *change) error { return c.applySaved(ctx) }); err == nil {
			status, err = hub.Status(ctx)
		}
	}
	return hub, cmp.Or(err, refuseVoidRules(p, status))
}

func (c *change) applySaved(ctx context.Context) error {
	e, err := c.beginEdit(ctx, "")
	if err != nil || !e.running || !inspect.OutOfStep(c.project, e.config) {
		return err
	}
	c.say.Step("Applying the edits in speedwave.yml")
	return e.follow(ctx)
}

func refuseVoidRules(p project.Project, hub control.Status) error {
	if len(hub.VoidRules) == 0 {
		return nil
	}
	return errors.New(strings.Join(inspect.VoidRules(p, hub), "\n"))
}

// Ensure is [CurrentHub], but first starts the project if its hub, its proxy or its processes on the host are down.
// A client's environment is not the user's shell, so nothing is taken from it.
func Ensure(ctx context.Context, p project.Project, say Narrator) (control.Client, error) {
	if !isUp(ctx, p) {
		err := locked(ctx, p, say, func(c *change) error {
			if isUp(ctx, p) {
				return nil // another client was quicker
			}
			return c.start(ctx, UpOptions{}, false)
		})
		if err != nil {
			return control.Client{}, fmt.Errorf("starting project %s: %w", p.Name, err)
		}
	}
	return CurrentHub(ctx, p, say)
}

func isUp(ctx context.Context, p project.Project) bool {
	if _, _, err := inspect.Hub(ctx, p); err != nil {
		return false
	}
	state, _ := p.State() // it has just been read
	rt, err := runtimes.Open(p, state, runtime.Silence{})
	if err != nil {
		return false
	}
	defer rt.Close()
	ctx, cancel := context.WithTimeout(ctx, inspect.AnswerTimeout)
	defer cancel()
	return !rt.Abandoned() && proxyHealth(ctx, state) == nil
}

// ReservePorts gives a project that never ran its addresses, for a client's settings to name.
func ReservePorts(ctx context.Context, p project.Project, say Narrator) error {
	if state, err := p.State(); err != nil || state.ProxyPort != 0 {
		return err
	}
	return locked(ctx, p, say, func(c *change) error {
		if c.state.ProxyPort != 0 {
			return nil
		}
		return c.claimPorts(ctx, &c.state, UpOptions{}, nil)
	})
}
