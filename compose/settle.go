package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/hub/control"
	"speedwave/workers/wrapper"
)

const (
	// answerTimeout bounds one question to a running role.
	answerTimeout = 5 * time.Second
	// startTimeout is for the hub and the proxy, and for a worker that has to come up.
	startTimeout = 40 * time.Second
	// No other worker holds a command up for longer: one that it started, and one that runs elsewhere.
	ownWorkerPatience   = 20 * time.Second
	otherWorkerPatience = 1500 * time.Millisecond
	// A worker that fails in the same way for this long is not merely slow.
	sameAnswerPatience = 8 * time.Second
	pollInterval       = 15 * time.Millisecond
)

// settle waits for a stack that was just applied, pins the tools that it sees for the first time, and reports what is amiss.
func (s Stack) settle(ctx context.Context, in plan.Input, started []string, required string) error {
	hub, err := s.Project.Hub(project.ClientToken)
	if err != nil {
		return err
	}
	if _, err := s.announce(ctx, hub, in); err != nil {
		return err
	}
	if err := s.await(ctx, in.State, plan.Proxy, func(ctx context.Context) error { return proxyHealth(ctx, in.State) }); err != nil {
		return err
	}

	var workers errgroup.Group
	workers.SetLimit(32)
	// The bridge may need a moment to find a gate that is new.
	newWayOut, patience := slices.Contains(started, plan.Gate) || slices.Contains(started, plan.Bridge), otherWorkerPatience
	if newWayOut {
		patience *= 2
	}
	elsewhere, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, name := range in.Config.WorkerNames() {
		workers.Go(func() error {
			switch {
			case name == required:
				return s.awaitRequired(ctx, hub.Refresh, name)
			case slices.Contains(started, plan.WorkerService(name)):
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
	if pinned, err := s.pinFirstSight(ctx, hub, in.Config, status); err != nil {
		return err
	} else if pinned {
		if status, err = s.announce(ctx, hub, in); err != nil {
			return err
		}
	}
	for _, warning := range s.warnings(in.Config, status) {
		s.Say.Warn("%s", warning)
	}
	for _, worker := range status.Workers {
		for _, problem := range s.problems(worker) {
			s.Say.Warn("worker %s %s", worker.Name, problem)
		}
	}
	return nil
}

// announce writes the roles' config as it is now, and waits until the hub has taken it in.
func (s Stack) announce(ctx context.Context, hub control.Client, in plan.Input) (status control.Status, err error) {
	p, err := plan.Build(in)
	if err != nil {
		return status, err
	}
	if err := p.Write(); err != nil {
		return status, err
	}
	err = s.await(ctx, in.State, plan.Hub, func(ctx context.Context) error {
		if status, err = hub.Status(ctx); err == nil && status.Revision != p.Revision {
			return errors.New(cmp.Or(status.ConfigError, "it does not see its new config"))
		}
		return err
	})
	return status, err
}

// await polls until a service is ready. It gives up early if the service keeps ending.
func (s Stack) await(ctx context.Context, state project.State, service string, ready func(context.Context) error) error {
	began, checked, failures := time.Now(), time.Now(), 0
	for {
		attempt, cancel := context.WithTimeout(ctx, answerTimeout)
		err := ready(attempt)
		cancel()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Since(checked) > 500*time.Millisecond {
			if states, _ := s.serviceStates(ctx, state); states[service] != running {
				failures++
			}
			checked = time.Now()
		}
		if failures >= 3 || time.Since(began) > startTimeout {
			reason := cmp.Or(s.lastWords(ctx, state, service), err.Error())
			return fmt.Errorf("the %s did not start: %s; see `speedwave logs %[1]s -p %[3]s`", service, reason, s.Project.Name)
		}
		time.Sleep(pollInterval)
	}
}

// A refresher has the hub try a worker once.
type refresher func(ctx context.Context, name string) (control.WorkerStatus, error)

// awaitRequired waits for a worker that has to come up, and so for all the time that its program has to start.
func (s Stack) awaitRequired(ctx context.Context, refresh refresher, name string) error {
	err := awaitWorker(ctx, refresh, name, startTimeout)
	isStarting := func() bool {
		down, ok := errors.AsType[notUp](err)
		return ok && ctx.Err() == nil && down.starting
	}
	if isStarting() {
		s.Say.Step("Waiting up to %.0f minutes, or until Ctrl-C, as %v", wrapper.StartTimeout.Minutes(), errors.Unwrap(err))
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
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/healthz", state.ProxyPort), nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
