package compose

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"speedwave/compose/docker"
	"speedwave/compose/project"
)

// StartDemo starts the stack with a real Redmine worker that talks to the bundled
// sample tracker. Without a runtime it uses containers if there is an engine, and says so if there is none.
func (s Stack) StartDemo(ctx context.Context, options UpOptions) (Endpoints, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return Endpoints{}, err
	}
	defer unlock()
	state, err := s.Project.State()
	if err != nil {
		return Endpoints{}, err
	}
	if s.Project.Exists() && !state.IsDemo() {
		return Endpoints{}, fmt.Errorf("you have a project of your own named %s, which the demo would change; set SPEEDWAVE_HOME to an empty folder and try again", s.Project.Name)
	}
	if options.Runtime == "" {
		_, release, err := connect(ctx, project.State{Runtime: project.Docker})
		release()
		if options.Runtime = project.Docker; err != nil {
			if unavailable, ok := errors.AsType[*docker.UnavailableError](err); ok {
				err = errors.New(unavailable.Cause)
			}
			s.Say.Step("Using the local runtime, because %v", err)
			options.Runtime = project.Local
		}
	}

	chooser, err := s.newPortChooser(s.holdsPorts(ctx, state))
	if err != nil {
		return Endpoints{}, err
	}
	if !chooser.usable(state.SamplePort) {
		state.SamplePort = chooser.next(anyPort())
	}
	const name = "redmine"
	worker := project.Worker{Type: name, Settings: map[string]string{"host_url": fmt.Sprintf("http://localhost:%d", state.SamplePort), "default_project": "speedwave"}}
	secrets, err := s.Project.Secrets(name)
	if err == nil && secrets["api_key"] == "" {
		err = s.Project.StoreSecret(name, "api_key", []byte(rand.Text()))
	}
	if err := errors.Join(err, s.Project.SaveState(state), s.Project.Create(), s.Project.SaveSecretHosts(name, nil, worker)); err != nil {
		return Endpoints{}, err
	}
	config, err := s.Project.Config()
	if err == nil {
		_, err = s.Project.Apply(project.Edit{Name: name, Old: config.Entry(name), New: &worker})
	}
	if err != nil {
		return Endpoints{}, err
	}
	return s.up(ctx, options)
}
