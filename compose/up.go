package compose

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
	"time"

	"speedwave/compose/inspect"
	"speedwave/compose/internal/route"
	"speedwave/compose/internal/runtimes"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
	"speedwave/hub/timezone"
)

// UpOptions are the flags of `up`. A field that is not set keeps its last value.
type UpOptions struct {
	Runtime string
	// Port and ProxyPort are 0 for any free one.
	Port, ProxyPort        *int
	ProviderURL, OpenAIURL string
	// Ask, if set, gets a missing secret from the user, or "" if they have none.
	Ask func(worker source.Worker, secret, help string) (string, error)
}

// Running says how to reach a project that is up.
type Running struct {
	Project string `json:"project"`
	Runtime string `json:"runtime"`
	inspect.Endpoints
}

// ParseProviderURL reads the value of --provider-url or --openai-url.
func ParseProviderURL(text string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("must be an http:// or https:// URL without a user or a query, such as http://localhost")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// Up creates the project if need be, makes what runs match its config, and returns when the hub answers.
func Up(ctx context.Context, p project.Project, say Narrator, options UpOptions) (running Running, err error) {
	err = locked(ctx, p, say, func(c *change) (err error) {
		running, err = c.up(ctx, options)
		return err
	})
	return running, err
}

func (c *change) up(ctx context.Context, options UpOptions) (Running, error) {
	if err := c.start(ctx, options, true); err != nil {
		return Running{}, runtimes.OrLocal(err)
	}
	if !c.runtime.Isolates() {
		c.say.Warn("%s", inspect.NotIsolated(c.state))
	}
	_, hub, _ := inspect.Hub(ctx, c.project)
	endpoints, err := inspect.EndpointsOf(c.project, c.state)
	return Running{Project: c.project.Name, Runtime: c.state.Runtime, Endpoints: endpoints}, cmp.Or(refuseVoidRules(c.project, hub), err)
}

func (c *change) rememberOutbound() error {
	outbound, err := route.ProxyFromEnvironment()
	if err != nil {
		return err
	}
	return c.project.SaveOutbound(outbound)
}

// start checks all that it can before it changes anything.
// fromShell says that the environment is the user's own, and replaces what was remembered of it.
func (c *change) start(ctx context.Context, options UpOptions, fromShell bool) error {
	trustErr := c.checkTrust()
	config, err := inspect.Config(c.project)
	if err := cmp.Or(trustErr, err); err != nil {
		return err
	}
	next := c.state
	next.Runtime, next.ProviderURL = cmp.Or(options.Runtime, next.Runtime), cmp.Or(options.ProviderURL, next.ProviderURL)
	next.OpenAIURL = cmp.Or(options.OpenAIURL, next.OpenAIURL)
	if fromShell {
		next.Engine = ""
	}
	before := *c
	if err := c.use(next); err != nil {
		return err
	}
	engine, err := c.runtime.Check(ctx)
	if err != nil {
		return err
	}
	if err := c.project.CheckAudit(); err != nil {
		return err
	}
	if err := c.askForSecrets(config, options.Ask); err != nil {
		return err
	}
	config = inspect.Startable(c.project, config)
	programs, err := c.prepare(ctx, config, "")
	if err != nil {
		return err
	}
	if before.state.Port != 0 {
		c.warnOfLosses()
	}
	// The ports are stored under the old runtime, which still holds them if it cannot be left.
	ports := before.state
	if err := c.claimPorts(ctx, &ports, options, inspect.HeldPorts(ctx, before.runtime, before.state)); err != nil {
		return err
	}
	if before.state.Started && before.state.Runtime != next.Runtime {
		if err := before.leaveRuntime(ctx); err != nil {
			return errors.Join(err, c.project.SaveState(before.state))
		}
	}
	c.state.Port, c.state.ProxyPort, c.state.BridgePort = ports.Port, ports.ProxyPort, ports.BridgePort
	if !c.state.Started {
		c.state.StartedAt = time.Now()
	}
	c.state.Started, c.state.Engine = true, cmp.Or(engine.Address, before.state.Engine)
	if fromShell {
		if err := c.rememberOutbound(); err != nil {
			return err
		}
	}
	if fromShell || c.state.Env == nil {
		c.state.Env = project.HostEnv()
	}
	c.state.TimeZone = timezone.Host(c.state.Env)
	if err := c.project.SaveState(c.state); err != nil {
		return err
	}
	return c.deploy(ctx, config, programs, "")
}

func (c *change) askForSecrets(config source.Config, ask func(w source.Worker, secret, help string) (string, error)) error {
	p := c.project
	for _, name := range config.Names() {
		w := config.Workers[name]
		for _, secret := range w.MissingSecrets(p) {
			if ask == nil || p.Disabled(name) {
				break
			}
			value, err := ask(w, secret, w.Role().Help[secret])
			if err != nil {
				return err
			} else if value == "" {
				break
			}
			if err := cmp.Or(p.StoreSecret(name, secret, []byte(value)), p.RecordHosts(name, w.Origins(), []string{secret})); err != nil {
				return err
			}
		}
	}
	return nil
}

// warnOfLosses names what a project that ran before has lost, as the start makes it anew.
func (c *change) warnOfLosses() {
	p := c.project
	if !p.Exists() {
		c.say.Warn("%s is gone, so the project starts without workers; put the file back and run `speedwave up %s` to have them again",
			p.ConfigFile(), p.Name)
	}
	if keys, _ := os.ReadDir(p.KeyDir()); len(keys) == 0 {
		c.say.Warn("the tokenization key is gone, so a new one is made; earlier tokens can be read only if you put %s back", p.KeyDir())
	}
}

// leaveRuntime stops the project for a switch. An engine that is gone must not keep the user from another runtime.
func (c *change) leaveRuntime(ctx context.Context) error {
	c.say.Step("Stopping %s in the %s runtime", c.project.Name, c.state.Runtime)
	err := c.runtime.Stop(ctx)
	if _, away := errors.AsType[*runtime.UnavailableError](err); away {
		c.say.Warn("the engine is away, so the old containers stay; when it is back, run `docker compose -f %s down`", c.project.ComposeFile())
		return nil
	}
	return err
}
