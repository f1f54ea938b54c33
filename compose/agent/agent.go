// Package agent runs a coding agent in a container that sees the working folder and has no network.
//
// All of the container's connections arrive at the command that started it. That is its door: it passes them to the
// hub, the model proxy or an allowed host, and adds the keys, which never enter the container. So whatever the agent
// was given ends with the command, and a project needs no change for an agent to come or go.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"speedwave/compose"
	"speedwave/compose/inspect"
	"speedwave/compose/internal/route"
	"speedwave/compose/internal/runtimes"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source/plugin"
	"speedwave/hub/control"
	"speedwave/hub/mcpwire"
)

// Terminal is the user's end of an agent.
type Terminal = runtime.Terminal

// Options are the flags of `agent`.
type Options struct {
	project.Agent
	// Client is one of [Clients], and Args follow its name. Without one, Args are a command of the image.
	Client  string
	Args    []string
	Upgrade bool
	Terminal
	// End is called when the terminal is the user's again.
	End func()
}

// homePath is the agent's home in its container. No folder of the user's is likely to have that path.
const homePath = "/home/speedwave-agent"

// checkEvery is how often the files are looked at that a mount cannot protect.
const checkEvery = 100 * time.Millisecond

var defaultLimits = plugin.Limits{Memory: "8g", CPUs: 8, Pids: 4096}

// Run runs an agent in the working folder until it ends, and returns its exit code. It starts the project if need be.
func Run(ctx context.Context, p project.Project, say runtime.Narrator, o Options) (int, error) {
	state, err := p.State()
	if err != nil {
		return 0, err
	}
	rt, err := runtimes.Open(p, state, say)
	if err != nil {
		return 0, err
	}
	defer rt.Close()
	if !rt.Isolates() {
		return 0, fmt.Errorf("project %s is in the %s runtime, where nothing would keep an agent from your keys; run "+
			"`speedwave up %[1]s --runtime %[3]s` first, or `speedwave run` for masking alone", p.Name, state.Runtime, runtimes.Names()[0])
	}
	config, err := inspect.Config(p)
	if err != nil {
		return 0, err
	}
	if o.Agent, err = merge(p, config.File.Agent, o.Agent); err != nil {
		return 0, err
	}
	view, err := lend(p, config, o.Mounts, say)
	if err != nil {
		return 0, err
	}
	if _, err := compose.Ensure(ctx, p, say); err != nil {
		return 0, err
	}
	door, err := newDoor(p, o.AllowHosts)
	if err != nil {
		return 0, err
	}
	session := runtime.Session{
		Dir: view.work, Mounts: view.mounts, Limits: plugin.Limits{Memory: o.Memory}.Or(defaultLimits), Serve: door.serve,
		Env: environment(door, view.gitSettings), Inside: runtime.Inside{Files: clientFiles(door)}, Terminal: o.Terminal,
	}
	for _, host := range o.AllowHosts {
		if route.Pattern(host).IsLoopback() {
			session.Inside.Loopback = append(session.Inside.Loopback, host)
		}
	}
	if session.Program, err = program(ctx, p, rt, o); err != nil {
		return 0, err
	}

	code, err := attach(ctx, rt, session, view)
	o.End()
	for _, refusal := range door.gate.Refusals() {
		say.Warn("the agent was refused a connection to %s", refusal.Detail())
	}
	return code, errors.Join(err, view.lastCheck())
}

// attach stops the agent as soon as it has changed what it must not.
func attach(ctx context.Context, rt runtime.Runtime, session runtime.Session, view *view) (int, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	found := make(chan error)
	go func() {
		var err error
		for err == nil && mcpwire.Pause(ctx, checkEvery) {
			err = view.check()
		}
		stop()
		found <- err
	}()
	code, err := rt.Attach(ctx, session)
	stop()
	if fault := <-found; fault != nil {
		err = fmt.Errorf("the agent was stopped: %w", fault)
	}
	return code, err
}

// merge adds the flags to what speedwave.yml has, and checks both.
func merge(p project.Project, saved, flags project.Agent) (all project.Agent, err error) {
	all = project.Agent{Image: cmp.Or(flags.Image, saved.Image), Mounts: slices.Concat(saved.Mounts, flags.Mounts), Memory: saved.Memory}
	if all.Memory != "" && (plugin.Limits{Memory: all.Memory}).MemoryBytes() < 64<<20 {
		return all, p.ConfigError(fmt.Errorf("agent.memory: %q is not a size of at least 64m; write it like 16g", all.Memory))
	}
	for _, mount := range saved.Mounts {
		if mount == "" || mount[0] != '/' && mount[0] != '~' {
			return all, p.ConfigError(fmt.Errorf("agent.mounts: %q must start with / or ~", mount))
		}
	}
	for i, host := range slices.Concat(saved.AllowHosts, flags.AllowHosts) {
		pattern, err := route.ParsePattern(host)
		if err != nil && i < len(saved.AllowHosts) {
			return all, p.ConfigError(fmt.Errorf("agent.allow_hosts: %w", err))
		} else if err != nil {
			return all, fmt.Errorf("--allow-host: %w", err)
		}
		all.AllowHosts = append(all.AllowHosts, string(pattern))
	}
	return all, nil
}

// environment takes nothing from the user's shell but what describes the terminal and its user.
func environment(d *door, gitSettings [][2]string) map[string]string {
	const inside = "localhost,127.0.0.1,::1"
	env := map[string]string{
		"HOME": homePath, "LANG": "C.UTF-8", "SPEEDWAVE_HUB_URL": hubURL, "SPEEDWAVE_HUB_TOKEN": d.token,
		"HTTP_PROXY": doorURL, "HTTPS_PROXY": doorURL, "NO_PROXY": inside, "NODE_USE_ENV_PROXY": "1",
		"http_proxy": doorURL, "https_proxy": doorURL, "no_proxy": inside,
		"TZ": d.state.TimeZone, "GIT_CONFIG_COUNT": fmt.Sprint(len(gitSettings)),
	}
	for _, name := range []string{"TERM", "COLORTERM", "TERM_PROGRAM", "NO_COLOR", "USER"} {
		env[name] = os.Getenv(name)
	}
	for i, setting := range gitSettings {
		env[fmt.Sprint("GIT_CONFIG_KEY_", i)], env[fmt.Sprint("GIT_CONFIG_VALUE_", i)] = setting[0], setting[1]
	}
	for name := range d.keys {
		env[name] = control.StandIn(name)
	}
	for _, c := range known {
		maps.Copy(env, c.env)
	}
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	return env
}
