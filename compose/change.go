package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"speedwave/compose/docker"
	"speedwave/compose/plan"
	"speedwave/compose/project"
)

// edit is a change to one worker, in progress.
type edit struct {
	config  project.Config
	state   project.State
	running bool
	// engine is set if the project runs in containers, or once a step has needed it.
	engine *docker.Engine
	// prove asks that the worker come up in the stack, which is started for that if it is down.
	prove bool
	// write is what happens to speedwave.yml.
	write project.Edit
}

func (e *edit) connect(ctx context.Context) (err error) {
	if e.engine == nil {
		e.engine, _, err = connect(ctx, e.state)
	}
	return err
}

func (e *edit) close() {
	if e.engine != nil {
		e.engine.Close()
	}
}

// change is the transaction in which a worker is altered: do stores all but the config, which is
// written next, and a running stack follows. After any failure this change is taken back, and nothing else.
func (s Stack) change(ctx context.Context, name string, runtime project.Runtime, do func(*edit) error) error {
	if err := project.CheckName("worker", name); err != nil {
		return err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	e := &edit{write: project.Edit{Name: name}}
	defer e.close()
	if err := s.beginEdit(ctx, e, runtime); err != nil {
		return err
	}
	restore, err := s.Project.Checkpoint(name)
	if err != nil {
		return err
	}
	if err := do(e); err != nil {
		return errors.Join(err, restore())
	}
	undo := func() error { return nil }
	if !reflect.DeepEqual(e.write, project.Edit{Name: name}) {
		if undo, err = s.Project.Apply(e.write); err != nil {
			return errors.Join(err, restore())
		}
	}
	if err = s.follow(ctx, e, name); err == nil {
		return nil
	}
	err = errors.Join(err, undo(), restore())
	if e.running {
		s.Say.Step("Putting %s back as it was", s.Project.Name)
		config, broken := s.Project.Config()
		if broken != nil {
			config = e.config
		}
		err = errors.Join(err, s.quiet().converge(context.WithoutCancel(ctx), e.engine, s.quiet().startable(config, ""), e.state, ""))
	}
	return err
}

func (s Stack) beginEdit(ctx context.Context, e *edit, runtime project.Runtime) (err error) {
	if e.config, err = s.Project.Config(); err != nil {
		return err
	}
	if e.state, err = s.Project.State(); err != nil {
		return err
	}
	if e.state.Started { // any part counts: a worker that is removed must end, even while the hub is down
		states, _ := s.serviceStates(ctx, e.state)
		e.running = slices.Contains(slices.Collect(maps.Values(states)), running)
	}
	if runtime != "" && runtime != e.state.Runtime {
		if e.state.Started {
			return fmt.Errorf("project %s was started in the %s runtime; switch it with `speedwave up %[1]s --runtime %[3]s`", s.Project.Name, e.state.Runtime, runtime)
		}
		e.state.Runtime = runtime
	}
	if e.running {
		return e.connect(ctx)
	}
	return nil
}

// follow brings the stack in line with a change that has been written.
func (s Stack) follow(ctx context.Context, e *edit, name string) error {
	config, err := s.Project.Config()
	if err != nil {
		return err
	}
	if e.running || e.prove {
		config = s.startable(config, name)
	}
	if !e.prove {
		name = ""
	}
	if e.running {
		return s.converge(ctx, e.engine, config, e.state, name)
	}
	if e.prove {
		s.Say.Step("Starting %s for a moment, to try the worker in its container", s.Project.Name)
		trial := e.state
		trial.Started = true
		if err = s.claimPorts(ctx, &trial, UpOptions{Port: new(0), ProxyPort: new(0)}, nil); err == nil {
			err = errors.Join(s.converge(ctx, e.engine, config, trial, name), s.stop(context.WithoutCancel(ctx), trial))
		}
	}
	return errors.Join(err, s.Project.SaveState(e.state))
}

// startable leaves out the workers, changed aside, that have lost a secret, a folder or a file.
// Otherwise two such workers would each block the command that mends the other.
func (s Stack) startable(config project.Config, changed string) project.Config {
	all := config
	config.Workers = maps.Clone(all.Workers)
	for _, name := range all.WorkerNames() {
		if err := s.checkNeeds(all, name); err != nil && name != changed {
			s.Say.Warn("worker %s is left stopped: %v", name, err)
			delete(config.Workers, name)
		}
	}
	return config
}

// checkNeeds names the first secret, folder or file that a worker lacks on this machine.
func (s Stack) checkNeeds(config project.Config, name string) error {
	_, err := plan.Trial(plan.Input{Project: s.Project, Config: config}, name)
	return cmp.Or(plan.CheckSecrets(s.Project, name, config.Workers[name]), err)
}

func (s Stack) quiet() Stack { return Stack{Project: s.Project, Say: silence{}} }

type silence struct{}

func (silence) Step(string, ...any) {}
func (silence) Warn(string, ...any) {}
