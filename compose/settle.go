package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"speedwave/compose/inspect"
	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
	"speedwave/hub/control"
	"speedwave/workers/wrapper"
)

const (
	// startTimeout is for the hub and the proxy, and for a worker that has to come up.
	startTimeout = 40 * time.Second
	// ownWorkerPatience is how long a command waits for any other worker that it has started.
	ownWorkerPatience = 20 * time.Second
	// otherWorkerPatience is how long it waits for one that was running already, or that runs elsewhere.
	otherWorkerPatience = 1500 * time.Millisecond
	// sameAnswerPatience ends the wait for a worker that keeps failing in the same way, as that one is not merely slow.
	sameAnswerPatience = 8 * time.Second
	// lastingPatience does so for one that lacks a login or a good key. New ones take a moment to show in a container.
	lastingPatience = 500 * time.Millisecond
	pollInterval    = 15 * time.Millisecond
)

// settle waits for roles that were just applied, pins the tools that it sees for the first time, and warns of problems.
func (c *change) settle(ctx context.Context, config source.Config, roles *runtime.Roles, required string) error {
	hub, err := c.project.Hub(project.ClientToken)
	if err != nil {
		return err
	}
	if _, err := c.awaitHub(ctx, hub, roles); err != nil {
		return err
	}
	if err := c.await(ctx, plan.Proxy, func(ctx context.Context) error { return proxyHealth(ctx, c.state) }); err != nil {
		return err
	}

	var workers errgroup.Group
	workers.SetLimit(32)
	// The bridge may need a moment to find a gate that is new.
	newWayOut, patience := slices.Contains(roles.Started, runtime.Gate) || slices.Contains(roles.Started, runtime.Bridge), otherWorkerPatience
	if newWayOut {
		patience *= 2
	}
	elsewhere, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, name := range config.Names() {
		workers.Go(func() error {
			switch {
			case name == required:
				return c.awaitRequired(ctx, hub.Refresh, name)
			case config.Stopped[name] != "":
				_, _ = hub.Refresh(ctx, name)
			case slices.Contains(roles.Started, plan.WorkerService(name)):
				_ = awaitWorker(ctx, hub.Refresh, name, ownWorkerPatience) // a failure is reported below
			case newWayOut:
				_ = awaitWorker(elsewhere, hub.Refresh, name, patience)
			default:
				_, _ = hub.Refresh(elsewhere, name)
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}

	status, err := hub.Status(ctx)
	if err != nil {
		return err
	}
	if pinned, err := c.pinFirstSight(ctx, hub, config, status); err != nil {
		return err
	} else if pinned {
		if err := roles.Write(); err != nil {
			return err
		}
		if status, err = c.awaitHub(ctx, hub, roles); err != nil {
			return err
		}
	}
	for _, warning := range inspect.Warnings(c.project, config, status) {
		c.say.Warn("%s", warning)
	}
	for _, worker := range status.Workers {
		for _, problem := range inspect.Problems(c.project, worker) {
			c.say.Warn("worker %s %s", worker.Name, problem)
		}
	}
	return nil
}

// awaitHub waits until the hub has taken in the config that was last written.
func (c *change) awaitHub(ctx context.Context, hub control.Client, roles *runtime.Roles) (status control.Status, err error) {
	err = c.await(ctx, plan.Hub, func(ctx context.Context) error {
		if status, err = hub.Status(ctx); err == nil && status.Revision != roles.Revision {
			return errors.New(cmp.Or(status.ConfigError, "it does not see its new config"))
		}
		return err
	})
	return status, err
}

// await polls until a service is ready. It gives up early if the service keeps ending.
func (c *change) await(ctx context.Context, service string, ready func(context.Context) error) error {
	began, checked, failures := time.Now(), time.Now(), 0
	for {
		attempt, cancel := context.WithTimeout(ctx, inspect.AnswerTimeout)
		err := ready(attempt)
		cancel()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Since(checked) > 500*time.Millisecond {
			if states, _ := c.runtime.States(ctx); states[service].Phase != runtime.Running {
				failures++
			}
			checked = time.Now()
		}
		if failures >= 3 || time.Since(began) > startTimeout {
			reason := cmp.Or(inspect.LastWords(ctx, c.runtime, service), err.Error())
			return fmt.Errorf("the %s did not start: %s; see `speedwave logs %[1]s -p %[3]s`", service, reason, c.project.Name)
		}
		time.Sleep(pollInterval)
	}
}

// A refresher has the hub try a worker once.
type refresher func(ctx context.Context, name string) (control.WorkerStatus, error)

// awaitRequired waits for a worker that has to come up. While its program is starting, that gets its full time.
func (c *change) awaitRequired(ctx context.Context, refresh refresher, name string) error {
	err := awaitWorker(ctx, refresh, name, startTimeout)
	isStarting := func() bool {
		down, ok := errors.AsType[notUp](err)
		return ok && ctx.Err() == nil && down.starting
	}
	if isStarting() {
		c.say.Step("Waiting up to %.0f minutes, or until Ctrl-C, as %v", wrapper.StartTimeout.Minutes(), errors.Unwrap(err))
	}
	for began := time.Now(); isStarting() && time.Since(began) < wrapper.StartTimeout; {
		err = awaitWorker(ctx, refresh, name, startTimeout)
	}
	return cmp.Or(ctx.Err(), err)
}

// awaitWorker has the hub try a worker until it is up, or has given the same answer for a few seconds.
func awaitWorker(ctx context.Context, refresh refresher, name string, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	down, since := notUp{reason: "it does not answer"}, time.Now()
	for ctx.Err() == nil && time.Since(since) < sameAnswerPatience {
		status, err := refresh(ctx, name)
		if status.State == control.Up {
			return nil
		}
		if err == nil && status.Error != down.reason {
			down, since = notUp{status.Error, status.Starting}, time.Now()
		}
		if status.Lasting && time.Since(since) > lastingPatience {
			break
		}
		time.Sleep(2 * pollInterval)
	}
	return fmt.Errorf("worker %s did not come up: %w", name, down)
}

// notUp is the hub's reason why a worker does not work.
type notUp struct {
	reason   string
	starting bool
}

func (n notUp) Error() string { return n.reason }

func proxyHealth(ctx context.Context, state project.State) error {
	if (control.Client{URL: "http://" + runtime.Loopback(state.ProxyPort)}).Health(ctx) != nil {
		return errors.New("it does not answer")
	}
	return nil
}
