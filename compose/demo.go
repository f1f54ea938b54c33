package compose

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"speedwave/compose/inspect"
	"speedwave/compose/internal/runtimes"
	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
	"speedwave/workers"
)

const demoWorker = "redmine"

// sampleTracker stands in for the demo worker's Redmine, and takes that worker's key.
var sampleTracker = plan.Service{
	Name: runtime.Sample, Kind: runtime.Sample, Worker: demoWorker, OnHost: true, Stores: []plan.Store{plan.Tokens}, Caller: plan.Clients,
}

// StartDemo starts a project with a real Redmine worker that talks to the bundled sample tracker.
// Unless the options name a runtime, it takes the first that is available, and says why it passed another over.
func StartDemo(ctx context.Context, p project.Project, say Narrator, options UpOptions) (running Running, err error) {
	err = locked(ctx, p, say, func(c *change) (err error) {
		if p.Exists() && !c.state.IsDemo() {
			return fmt.Errorf("you have a project of your own named %s, which the demo would change; "+
				"set SPEEDWAVE_HOME to an empty folder and try again", p.Name)
		}
		if options.Runtime == "" {
			options.Runtime = c.availableRuntime(ctx)
		}
		if err = c.writeDemo(ctx); err == nil {
			running, err = c.up(ctx, options)
		}
		return err
	})
	return running, err
}

func (c *change) availableRuntime(ctx context.Context) (name string) {
	var passedOver *runtime.UnavailableError
	for _, name = range runtimes.Names() {
		rt, _ := runtimes.Open(c.project, project.State{Runtime: name}, c.say)
		_, err := rt.Check(ctx)
		if rt.Close(); !errors.As(err, &passedOver) {
			break
		}
	}
	if passedOver != nil {
		c.say.Step("Using the %s runtime, because %s", name, passedOver.Cause)
	}
	return name
}

func (c *change) writeDemo(ctx context.Context) error {
	p := c.project
	chooser, err := c.newPortChooser(inspect.HeldPorts(ctx, c.runtime, c.state))
	if err != nil {
		return err
	}
	if !chooser.usable(c.state.SamplePort) {
		c.state.SamplePort = chooser.next(anyPort())
	}
	secrets, err := p.Secrets(demoWorker)
	if err != nil {
		return err
	}
	settings := map[string]string{"host_url": fmt.Sprintf("http://localhost:%d", c.state.SamplePort), "default_project": "speedwave"}
	key := map[string]string{"api_key": cmp.Or(secrets["api_key"], rand.Text())}
	outcome, err := source.Request{Name: demoWorker, Grants: source.Grants{Settings: settings}, Secrets: key}.Apply(nil, nil, workers.Builtins())
	if err != nil {
		return err
	}
	err = errors.Join(p.SaveState(c.state), p.Create(), p.ReplaceSecrets(demoWorker, key),
		p.RecordHosts(demoWorker, outcome.Worker.Origins(), outcome.Given))
	config, readErr := p.Config()
	if err = cmp.Or(err, readErr); err == nil {
		_, err = p.Apply(project.Edit{Name: demoWorker, Old: config.Entry(demoWorker), New: outcome.Worker.Entry()})
	}
	return err
}
