package compose

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"speedwave/compose/inspect"
	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
)

// converge makes what runs match the config, and changes only what differs.
// If required names a worker, it has to come up.
func (c *change) converge(ctx context.Context, config source.Config, required string) error {
	programs, err := c.prepare(ctx, config)
	if err != nil {
		return err
	}
	return c.deploy(ctx, config, programs, required)
}

// deploy is the part of converge that touches what runs. programs come from [change.prepare].
func (c *change) deploy(ctx context.Context, config source.Config, programs map[string]runtime.Program, required string) error {
	d := runtime.Deployment{Project: c.project, State: c.state, Plan: plan.Build(config, c.state.ProviderURL, c.state.OpenAIURL), Programs: programs}
	if c.state.IsDemo() {
		d.Plan.Services = append(d.Plan.Services, sampleTracker)
	}
	roles, err := c.runtime.Apply(ctx, d)
	if err != nil {
		return err
	}
	if err := errors.Join(roles.Prune(), project.WriteFile(inspect.AppliedFile(c.project), inspect.Fingerprint(config))); err != nil {
		return err
	}
	return c.settle(ctx, config, roles, required)
}

// prepare makes sure that each worker has what it needs, and returns the programs of those that have a build.
func (c *change) prepare(ctx context.Context, config source.Config) (map[string]runtime.Program, error) {
	programs := map[string]runtime.Program{}
	for _, name := range config.Names() {
		w := config.Workers[name]
		err := w.CheckNeeds(c.project)
		if build := w.Build(); build != nil && err == nil {
			programs[name], err = c.runtime.Build(ctx, name, build)
		}
		if err == nil {
			err = c.project.RecordHosts(name, w.Origins(), nil)
		}
		if err != nil {
			return nil, fmt.Errorf("worker %s: %w", name, err)
		}
	}
	return programs, nil
}

// startable leaves out the workers, changed aside, that have lost a secret, a folder or a file.
// Otherwise two such workers would each block the command that mends the other.
func startable(p project.Project, say Narrator, config source.Config, changed string) source.Config {
	config.Workers = maps.Clone(config.Workers)
	for _, name := range config.Names() {
		if err := config.Workers[name].CheckNeeds(p); err != nil && name != changed {
			say.Warn("worker %s is left stopped: %v", name, err)
			delete(config.Workers, name)
		}
	}
	return config
}
