package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"speedwave/compose/inspect"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
)

// An edit is a change to one worker.
type edit struct {
	*change
	config  source.Config
	running bool
	// write is what happens to speedwave.yml.
	write project.Edit
	// prove asks that the worker come up in the runtime, where the project is started for that if it is down.
	prove bool
}

// editWorker locks the project for an edit. A runtime, if one is named, becomes that of a project that is not running.
func editWorker(ctx context.Context, p project.Project, say Narrator, name, inRuntime string, do func(*edit) error) error {
	if err := project.CheckName("worker", name); err != nil {
		return err
	}
	return locked(ctx, p, say, func(c *change) error {
		e, err := c.beginEdit(ctx, inRuntime)
		if err != nil {
			return err
		}
		e.write.Name = name
		return do(e)
	})
}

func (c *change) beginEdit(ctx context.Context, inRuntime string) (e *edit, err error) {
	if err := c.checkTrust(); err != nil {
		return nil, err
	}
	e = &edit{change: c}
	if e.config, err = inspect.Config(c.project); err != nil {
		return nil, err
	}
	if state := c.state; inRuntime != "" && inRuntime != state.Runtime {
		if state.Started {
			return nil, fmt.Errorf("project %s was started in the %s runtime; switch it with `speedwave up %[1]s --runtime %[3]s`",
				c.project.Name, state.Runtime, inRuntime)
		}
		state.Runtime = inRuntime
		return e, c.use(state)
	}
	if c.state.Started { // any part counts: a worker that is removed must end, even while the hub is down
		states, err := c.runtime.States(ctx)
		for _, service := range states {
			e.running = e.running || service.Phase == runtime.Running
		}
		if e.running && err != nil {
			return nil, err
		}
	}
	return e, nil
}

// commit is the transaction of an edit. store saves all but the config, which is written next, and what runs follows.
// After any failure the edit is taken back, and nothing else.
func (e *edit) commit(ctx context.Context, store func() error) error {
	restore, err := e.project.Checkpoint(e.write.Name)
	if err != nil {
		return err
	}
	undo := nothing
	if err = store(); err == nil && !reflect.DeepEqual(e.write, project.Edit{Name: e.write.Name}) {
		undo, err = e.project.Apply(e.write)
	}
	if err != nil {
		return errors.Join(err, restore())
	}
	if err = e.follow(ctx); err == nil {
		return nil
	}
	if err = errors.Join(err, undo(), restore()); e.running {
		e.say.Step("Putting %s back as it was", e.project.Name)
		config, broken := inspect.Config(e.project)
		if broken != nil {
			config = e.config
		}
		err = errors.Join(err, e.quietly().converge(context.WithoutCancel(ctx), config, ""))
	}
	return err
}

// follow brings what runs in line with speedwave.yml.
func (e *edit) follow(ctx context.Context) error {
	config, err := inspect.Config(e.project)
	if err != nil || !e.running && !e.prove {
		return cmp.Or(err, e.project.SaveState(e.state))
	}
	required := ""
	if e.prove {
		required = e.write.Name
	}
	if e.running {
		return e.converge(ctx, config, required)
	}
	e.say.Step("Starting %s for a moment, to try the worker in its container", e.project.Name)
	trial := *e.change
	trial.state.Started = true
	if err = e.claimPorts(ctx, &trial.state, UpOptions{Port: new(0), ProxyPort: new(0)}, nil); err == nil {
		err = errors.Join(trial.converge(ctx, config, required), e.runtime.Stop(context.WithoutCancel(ctx)))
	}
	return errors.Join(err, e.project.SaveState(e.state))
}

func nothing() error { return nil }
