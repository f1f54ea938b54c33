package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"speedwave/audit/render"
	"speedwave/compose"
	"speedwave/compose/clients"
	"speedwave/compose/project"
	"speedwave/compose/source"
)

func runtimeFlag(usage string) cli.Flag { return &cli.StringFlag{Name: "runtime", Usage: usage} }

func portFlag(name, usage string) cli.Flag {
	return &cli.IntFlag{Name: name, Usage: usage, Base: 10, DefaultText: "as last time"}
}

func upCommand() command {
	return command{
		name: "up", args: "[<project>]", maxArgs: 1, suggest: projectNames,
		summary: "start a project, or bring it in line with its config",
		about: "Creates the project if it is new, changes only what differs, and returns when the hub answers.\n" +
			"On a terminal it asks for trust and for missing secrets. A worker that cannot start is reported, and the rest run.\n" +
			"The runtime, the ports and the providers' URLs are remembered.",
		examples: []string{
			"speedwave up",
			"speedwave up acme",
			"speedwave up acme --runtime local --port 0 --json",
			"speedwave up acme --provider-url http://localhost:11434 --follow",
		},
		flags: []cli.Flag{
			projectFlag(),
			runtimeFlag("the `RUNTIME`: at first docker; local runs processes, without isolation"),
			portFlag("port", "the hub's port `N` on 127.0.0.1: at first 4000 or the next free one; 0 picks any"),
			portFlag("proxy-port", "the model proxy's port `N`: at first any free one"),
			&cli.StringFlag{Name: "provider-url", Usage: "the `URL` that the model proxy sends requests to: at first " + project.DefaultProviderURL},
			&cli.StringFlag{Name: "openai-url", Usage: "the `URL` for requests in OpenAI's formats: at first " + project.DefaultOpenAIURL},
			switchFlag("follow", "go on to show the audit log", "f"),
			jsonFlag(),
		},
		run: up,
	}
}

func up(c *call) error {
	options, err := c.upOptions()
	if err != nil {
		return err
	}
	p, err := c.projectFromArg(true)
	if err != nil {
		return err
	}
	state, _ := p.State() // up reports the error
	if c.interactive() {
		if _, err := compose.Trust(c.ctx, p, c, false, c.reviewTrust); err != nil {
			return err
		}
		options.Ask = c.askForMissing
	}
	endpoints, err := compose.Up(c.ctx, p, c, options)
	if err != nil {
		return c.halfway(p, err)
	}
	if c.flags.Bool("json") {
		err = c.printJSON(endpoints)
	} else {
		c.printf("%s is up (%s runtime)", endpoints.Project, endpoints.Runtime)
		c.table([][]string{{"  hub", endpoints.HubURL}, {"  token in", endpoints.TokenFile}, {"  model proxy", endpoints.ProxyURL}})
	}
	review := clients.ReviewHere(p)
	for _, advice := range append(review.Warnings(), clients.StrayBackups()...) {
		c.Warn("%s", advice)
	}
	if !review.Connected && !c.flags.Bool("json") {
		err = c.offerClient(p, p.Found != "" && state.Port == 0)
	}
	if err != nil || !c.flags.Bool("follow") {
		return err
	}
	c.notef("Showing the audit log. Ctrl-C leaves the project running.")
	return render.Follow(c.ctx, c.out, p.AuditDir(), render.TailOptions{JSON: c.flags.Bool("json"), Color: hasColor(c.out)})
}

func (c *call) askForMissing(w source.Worker, secret, help string) (string, error) {
	c.notef("Worker %s, from %s, needs a secret. Enter alone leaves the worker stopped.", w.Name, strings.Join(append([]string{w.Origin()}, w.Origins()...), ", "))
	if help != "" {
		secret += " (" + help + ")"
	}
	return c.ask(c.ctx, secret+":", true)
}

// offerClient says how to connect a client, or with ask offers to do it for this folder.
func (c *call) offerClient(p project.Project, ask bool) error {
	for ask && c.interactive() {
		answer, err := c.ask(c.ctx, "Connect Claude Code in this folder? For another client, type one of "+strings.Join(clients.IDs(), ", ")+". [y/N]", false)
		if answer = strings.ToLower(answer); answer == "y" || answer == "yes" {
			answer = clients.ClaudeCode
		} else if err != nil || answer == "" || answer == "n" || answer == "no" {
			break
		}
		if client, err := clients.Find(answer); err == nil {
			args := []string{"connect", client.ID, "-p", p.Name}
			if client.HasFolders() {
				args = append(args, "--here")
			}
			return dispatch(c.ctx, func() {}, c.terminal, args)
		}
	}
	c.notef("Connect a client with `speedwave connect claude-code -p %s`.", p.Name)
	return nil
}

// halfway explains an interrupted start or stop, and passes any other error on.
func (c *call) halfway(p project.Project, err error) error {
	if c.ctx.Err() == nil || !p.Exists() {
		return err
	}
	return fmt.Errorf("interrupted, so %s may be running in part; `speedwave up %[1]s` or `speedwave down %[1]s` settles that", p.Name)
}

func (c *call) upOptions() (options compose.UpOptions, err error) {
	if options.Runtime, err = c.runtime(); err != nil {
		return options, err
	}
	for name, port := range map[string]**int{"port": &options.Port, "proxy-port": &options.ProxyPort} {
		if c.flags.IsSet(name) {
			if *port = new(c.flags.Int(name)); **port < 0 || **port > 65535 {
				return options, c.usage("--%s must be a number from 0 to 65535", name)
			}
		}
	}
	for name, url := range map[string]*string{"provider-url": &options.ProviderURL, "openai-url": &options.OpenAIURL} {
		if *url, err = compose.ParseProviderURL(c.flags.String(name)); err != nil && c.flags.IsSet(name) {
			return options, c.usage("--%s %v", name, err)
		}
	}
	return options, nil
}

// runtime returns "" if the flag was not given.
func (c *call) runtime() (string, error) {
	name := strings.ToLower(strings.TrimSpace(c.flags.String("runtime")))
	if name != "" && !slices.Contains(compose.Runtimes(), name) {
		return "", c.usage("--runtime: %q is no runtime; use %s", name, strings.Join(compose.Runtimes(), " or "))
	}
	return name, nil
}

func downCommand() command {
	return command{
		name: "down", args: "[<project>]", maxArgs: 1, suggest: projectNames,
		summary:  "stop a project",
		about:    "Its config, credentials, keys and audit log stay.",
		examples: []string{"speedwave down acme"},
		flags:    []cli.Flag{projectFlag()},
		run: func(c *call) error {
			p, err := c.projectFromArg(true)
			if err != nil {
				return err
			}
			if err := compose.Down(c.ctx, p, c); err != nil {
				return c.halfway(p, err)
			}
			c.printf("%s is down", p.Name)
			return nil
		},
	}
}
