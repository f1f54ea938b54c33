package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"speedwave/compose/docker"
	"speedwave/compose/project"
	"speedwave/compose/route"
	"speedwave/hub/control"
	"speedwave/hub/timezone"
)

// UpOptions are the flags of `up`. A field that is not set keeps its last value.
type UpOptions struct {
	Runtime project.Runtime
	// Port and ProxyPort are 0 for any free one.
	Port, ProxyPort *int
	ProviderURL     string
}

// Endpoints say how to reach a running project.
type Endpoints struct {
	Project string          `json:"project"`
	Runtime project.Runtime `json:"runtime"`
	HubURL  string          `json:"hub_url"`
	// TokenFile holds the bearer token for HubURL.
	TokenFile string `json:"token_file"`
	ProxyURL  string `json:"proxy_url"`
}

// ParseProviderURL reads the value of --provider-url.
func ParseProviderURL(text string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("must be an http:// or https:// URL without a user or a query, such as " + project.DefaultProviderURL)
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// Up creates the project if need be, makes its stack match its config, and returns when the hub answers.
func (s Stack) Up(ctx context.Context, options UpOptions) (Endpoints, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return Endpoints{}, err
	}
	defer unlock()
	return s.up(ctx, options)
}

func (s Stack) up(ctx context.Context, options UpOptions) (Endpoints, error) {
	state, err := s.start(ctx, options, true)
	if err != nil {
		return Endpoints{}, orLocal(err)
	}
	if state.Runtime == project.Local {
		s.Say.Warn(NotIsolated)
	}
	if _, status, _ := s.hubStatus(ctx); len(status.VoidRules) > 0 {
		return Endpoints{}, errors.New(strings.Join(s.voidRules(status), "\n"))
	}
	return s.endpoints(state)
}

func (s Stack) rememberOutbound() error {
	outbound, err := route.ProxyFromEnvironment()
	if err != nil {
		return err
	}
	return s.Project.SaveOutbound(outbound)
}

// Ensure is [Stack.CurrentHub], but first starts the project if the hub or the processes on the host are down.
// A client's environment is not the user's shell, so nothing is taken from it.
func (s Stack) Ensure(ctx context.Context) (control.Client, error) {
	return s.ensure(ctx, func() bool { return true })
}

// ensure is [Stack.Ensure] for a caller that needs more than the hub, which ready asks for once the hub has answered.
func (s Stack) ensure(ctx context.Context, ready func() bool) (control.Client, error) {
	isUp := func() bool {
		_, err := s.Hub(ctx)
		return err == nil && !s.host().Abandoned() && ready()
	}
	if !isUp() {
		unlock, err := s.lock(ctx)
		if err != nil {
			return control.Client{}, err
		}
		if !isUp() { // or another client was quicker
			_, err = s.start(ctx, UpOptions{}, false)
		}
		if unlock(); err != nil {
			return control.Client{}, fmt.Errorf("starting project %s: %w", s.Project.Name, err)
		}
	}
	return s.CurrentHub(ctx)
}

// start checks all that it can before it changes anything.
// fromShell says that the environment is the user's own, and replaces what was remembered of it.
func (s Stack) start(ctx context.Context, options UpOptions, fromShell bool) (project.State, error) {
	config, err := s.Project.Config()
	if err != nil {
		return project.State{}, err
	}
	before, err := s.Project.State()
	if err != nil {
		return before, err
	}
	wanted := project.State{Runtime: cmp.Or(options.Runtime, before.Runtime)}
	if !fromShell {
		wanted.Engine = before.Engine
	}
	engine, release, err := connect(ctx, wanted)
	defer release()
	if err != nil {
		return before, err
	}
	if err := s.preflight(ctx, engine, config); err != nil {
		return before, err
	}
	if before.Port != 0 {
		s.warnOfLosses()
	}
	state := before
	if err := s.claimPorts(ctx, &state, options, s.holdsPorts(ctx, before)); err != nil {
		return before, err
	}
	if before.Started && before.Runtime != wanted.Runtime {
		if err := s.leaveRuntime(ctx, before); err != nil {
			return before, errors.Join(err, s.Project.SaveState(before))
		}
	}
	state.Runtime, state.ProviderURL = wanted.Runtime, cmp.Or(options.ProviderURL, before.ProviderURL)
	if engine != nil {
		state.Engine = engine.Host
	}
	if fromShell {
		if err := s.rememberOutbound(); err != nil {
			return state, err
		}
	}
	if state.Started = true; fromShell || state.Env == nil {
		state.Env = project.HostEnv()
	}
	state.TimeZone = timezone.Host(state.Env)
	if err := s.Project.SaveState(state); err != nil {
		return state, err
	}
	return state, s.converge(ctx, engine, config, state, "")
}

// preflight finds what would keep the config from starting, while a stack that runs is still untouched.
func (s Stack) preflight(ctx context.Context, engine *docker.Engine, config project.Config) error {
	if engine != nil {
		if _, err := engine.Stack(s.Project).States(ctx); err != nil {
			return err
		}
	}
	if err := s.Project.CheckAudit(); err != nil {
		return err
	}
	for _, name := range config.WorkerNames() {
		if err := s.checkNeeds(config, name); err != nil {
			return fmt.Errorf("worker %s: %w", name, err)
		}
	}
	_, err := s.maker(engine).All(ctx, config)
	return err
}

// warnOfLosses names what a project that ran before has lost, as the start makes it anew.
func (s Stack) warnOfLosses() {
	if !s.Project.Exists() {
		s.Say.Warn("%s is gone, so the project starts without workers; put the file back and run `speedwave up %s` to have them again", s.Project.ConfigFile(), s.Project.Name)
	}
	if keys, _ := os.ReadDir(s.Project.KeyDir()); len(keys) == 0 {
		s.Say.Warn("the tokenization key is gone, so a new one is made; earlier tokens can be read only if you put %s back", s.Project.KeyDir())
	}
}

// leaveRuntime stops the stack for a switch. An engine that is gone must not keep the user from the local runtime.
func (s Stack) leaveRuntime(ctx context.Context, state project.State) error {
	s.Say.Step("Stopping %s in the %s runtime", s.Project.Name, state.Runtime)
	err := s.stop(ctx, state)
	if _, away := errors.AsType[*docker.UnavailableError](err); away {
		s.Say.Warn("the engine is away, so the old containers stay; when it is back, run `docker compose -f %s down`", s.Project.ComposeFile())
		return nil
	}
	return err
}

func (s Stack) endpoints(state project.State) (Endpoints, error) {
	proxyURL, err := s.Project.ProxyURL()
	return Endpoints{
		Project: s.Project.Name, Runtime: state.Runtime, HubURL: state.HubURL(), TokenFile: s.Project.KeyFile(project.ClientToken), ProxyURL: proxyURL,
	}, err
}
