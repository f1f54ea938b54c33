package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"speedwave/compose"
	"speedwave/compose/clients"
	"speedwave/compose/project"
)

func connectCommand() command {
	return command{
		name: "connect", args: "<client>", minArgs: 1, maxArgs: 1,
		suggest: func(string) []string { return clients.IDs() },
		summary: "set up an AI client to use a project",
		about: "The clients are " + strings.Join(clients.IDs(), ", ") + ".\n" +
			"The client starts `speedwave mcp`, so no credential enters its config. Its other settings stay, and a backup is made.\n" +
			"The first project is connected for all your work, and a further one for the working folder, in place of the first.",
		examples: []string{
			"speedwave connect cursor -p acme",
			"speedwave connect claude-code -p crm --here",
			"speedwave connect codex --print",
			"speedwave connect vscode --remove",
		},
		flags: []cli.Flag{
			projectFlag(),
			switchFlag("print", "only print what would be added"),
			switchFlag("remove", "take the project out of the client's config"),
			&cli.StringFlag{Name: "file", Usage: "edit `FILE` instead of the config for all your work"},
			switchFlag("here", "connect the working folder only"),
			&cli.BoolFlag{Name: "proxy", Value: true, Usage: "for claude-code and codex: mask files and prompts in the model proxy; --proxy=false declines"},
			&cli.BoolFlag{Name: "deny-rules", Value: true, Usage: "for claude-code: keep the agent from Speedwave's files, and from the commands that speak for you"},
			switchFlag("hook", "what Claude Code runs before a prompt: start the project, or exit 2 if the session is not masked"),
		},
		run: connect,
	}
}

func connect(c *call) error {
	client, err := clients.Find(c.arg(0))
	asked := func(flag string) bool { return c.flags.IsSet(flag) && c.flags.Bool(flag) }
	remove, extras := asked("remove"), asked("proxy") || asked("deny-rules")
	hasProxy := client.ID == clients.ClaudeCode || client.ID == clients.Codex
	switch {
	case err != nil:
		return c.usage("%v", err)
	case remove && (extras || c.flags.Bool("print")):
		return c.usage("--remove takes out all that was added, and does not go with --print, --proxy or --deny-rules")
	case asked("proxy") && !hasProxy || asked("deny-rules") && client.ID != clients.ClaudeCode:
		return c.usage("--deny-rules is only for %s, and --proxy for that and %s", clients.ClaudeCode, clients.Codex)
	case asked("here") && c.flags.String("file") != "":
		return c.usage("--here and --file each say where to connect; give one of them")
	case asked("hook"):
		return c.hook()
	}
	// A project that was deleted can still be removed from a client.
	p, err := c.namedProject(c.projectName(), remove)
	if err != nil {
		return err
	}
	machine, err := clients.ThisMachine()
	if err != nil {
		return err
	}
	proxy := hasProxy && c.flags.Bool("proxy") && !remove
	if proxy {
		if err := compose.ReservePorts(c.ctx, p, c); err != nil {
			return err
		}
	}
	unlock, err := p.Home.Lock(c.ctx, "_clients", func() {}) // all projects edit the same files
	if err != nil {
		return err
	}
	defer unlock()
	connection, err := clients.NewConnection(p)
	if err != nil {
		return err
	}
	connection.File, connection.Here = c.flags.String("file"), asked("here")
	connection.Proxy, connection.Guard = proxy, c.flags.Bool("deny-rules")
	if remove {
		changes, err := client.Disconnect(machine, connection)
		if err != nil {
			return err
		}
		return c.applyChanges(client, changes, "%s was not connected to %s in this folder", connection)
	}
	if connection.Binary, err = clients.Binary(); err != nil {
		return err
	}
	if c.flags.Bool("print") {
		snippets, err := client.Snippets(machine, connection)
		for _, snippet := range snippets {
			c.notef("Merge this into %s:", snippet.Path)
			c.printData(strings.TrimSpace(snippet.Text))
		}
		return err
	}
	changes, err := client.Connect(machine, connection)
	if err != nil {
		return err
	}
	if err := c.applyChanges(client, changes, "%s is already connected to %s", connection); err != nil {
		return err
	}
	if !proxy {
		c.notef("Only the hub's results are masked: %s sends files and prompts as they are, "+
			"and shows and writes tokens in place of people's names and other values.\n"+
			"To read them, paste the text into `speedwave pii reveal -p %s`. "+
			"To let names pass, put `pii: {categories: {person: off}}` into %s.", client.Name, p.Name, p.ConfigFile())
	}
	for _, advice := range clients.ReviewFolder(machine, connection).Advice {
		c.Warn("%s", advice)
	}
	return nil
}

// hook ends with 2 on any failure, as only that makes Claude Code hold the prompt back.
func (c *call) hook() error {
	var p project.Project
	var err error
	if p.Home, err = project.FindHome(); err == nil {
		p.Name, err = clients.SessionProject(p.Home)
	}
	if err == nil && p.Name != "" {
		_, err = compose.Ensure(c.ctx, p, c)
	}
	if err != nil {
		c.fail(err)
		return exitCode(2)
	}
	return nil
}

// applyChanges writes a client's files, or prints unchanged if there is nothing to write.
func (c *call) applyChanges(client clients.Client, changes []clients.Change, unchanged string, connection clients.Connection) error {
	if len(changes) == 0 {
		c.printf(unchanged, client.Name, connection.Project)
		return nil
	}
	for _, change := range changes {
		backup, err := change.Apply(connection.Home)
		if err != nil {
			return fmt.Errorf("%s was not changed: %w", change.Path, err)
		}
		c.printf("%s: %s", change.Path, strings.Join(change.Steps, ", "))
		if backup != "" {
			c.notef("The old file is in %s.", backup)
		}
	}
	c.notef("%s", client.Reload)
	return nil
}
