// Package compose changes a project: it starts and stops it, and adds, changes and removes its workers.
//
// Every change takes the road that [change.converge] shows. The config (packages project and source) becomes a plan
// (plan), which a runtime applies (runtime). A command holds the project's lock while it works, and one that fails
// leaves config and credentials as they were.
package compose

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"speedwave/audit"
	"speedwave/compose/internal/runtimes"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/hub/pii"
)

// A Narrator tells the user what goes on while a command runs.
type Narrator = runtime.Narrator

// Runtimes returns the values of --runtime.
func Runtimes() []string { return runtimes.Names() }

// A change is one command's hold on a project.
type change struct {
	project project.Project
	say     Narrator
	state   project.State
	runtime runtime.Runtime
	// opened are all the runtimes that it has used.
	opened []runtime.Runtime
	// inStep says that the repository held what was trusted, so the command's own edits are trusted and published.
	inStep bool
	// noted are records of the set-up that have yet to be written.
	noted []audit.Record
}

// locked runs do while no other command changes the project.
func locked(ctx context.Context, p project.Project, say Narrator, do func(*change) error) error {
	unlock, err := p.Home.Lock(ctx, p.Name, func() { say.Step("Waiting for another command that is changing %s", p.Name) })
	if err != nil {
		return err
	}
	defer unlock()
	// A reader that stops listening, as `| head` does, must not cut a change short.
	closedPipe := make(chan os.Signal, 1)
	signal.Notify(closedPipe, syscall.SIGPIPE)
	defer signal.Stop(closedPipe)

	c := &change{project: p, say: say}
	state, err := p.State()
	if err := cmp.Or(err, c.use(state)); err != nil {
		return err
	}
	defer func() {
		for _, rt := range c.opened {
			rt.Close()
		}
	}()
	trusted, _ := p.Trusted() // whatever needs them reports the error
	c.recordSetup(true)
	err = errors.Join(do(c), c.publish(trusted))
	c.recordSetup(false)
	return err
}

// RotateKey gives the project a new tokenization key. A running hub and proxy read it before their next request.
func RotateKey(ctx context.Context, p project.Project, say Narrator) error {
	return locked(ctx, p, say, func(*change) error { return pii.RotateKeys(p.KeyDir(), project.WriteFile) })
}

// use goes on with another state, and with the runtime that it names.
func (c *change) use(state project.State) error {
	rt, err := runtimes.Open(c.project, state, c.say)
	if err != nil {
		return err
	}
	c.state, c.runtime, c.opened = state, rt, append(c.opened, rt)
	return nil
}

// quietly returns the change without its narration.
func (c change) quietly() *change {
	c.say = runtime.Silence{}
	return &c
}

// Down stops everything. Config, credentials, keys, logs and the audit log stay.
func Down(ctx context.Context, p project.Project, say Narrator) error {
	if _, err := p.State(); err != nil { // what runs must be stoppable all the same
		rt, _ := runtimes.Open(p, project.State{Runtime: project.DefaultRuntime}, say)
		defer rt.Close()
		return errors.Join(err, rt.Stop(ctx))
	}
	return locked(ctx, p, say, func(c *change) error {
		if !p.Exists() { // its files may have been deleted while it ran
			if states, _ := c.runtime.States(ctx); len(states) == 0 {
				_, err := p.Home.Existing(p.Name)
				return err
			}
		}
		say.Step("Stopping %s", p.Name)
		if err := c.runtime.Stop(ctx); err != nil || !c.state.Started {
			return err
		}
		c.state.Started = false
		return p.SaveState(c.state)
	})
}
