package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"speedwave/compose/clients"
)

func connectCommand() command {
	return command{
		name: "connect", args: "<client>", minArgs: 1, maxArgs: 1,
		suggest: func(string) []string { return clients.IDs() },
		summary: "set up an AI client to use a project",
		about: "The clients are " + strings.Join(clients.IDs(), ", ") + ".\n" +
			"The client starts `speedwave mcp`, so no credential enters its config. Its other settings stay, and a backup is made.",
		examples: []string{
			"speedwave connect cursor -p acme",
			"speedwave connect claude-code --proxy --deny-rules",
			"speedwave connect codex --print",
			"speedwave connect vscode --remove",
		},
		flags: []cli.Flag{
			projectFlag(),
			switchFlag("print", "only print what would be added"),
			switchFlag("remove", "take the project out of the client's config"),
			&cli.StringFlag{Name: "file", Usage: "edit `FILE` instead of the config for all your work"},
			switchFlag("proxy", "for claude-code: send the model's traffic through the masking proxy"),
			switchFlag("deny-rules", "for claude-code: keep the agent from Speedwave's files, approve and pii reveal"),
		},
		run: connect,
	}
}

func connect(c *call) error {
	client, err := clients.Find(c.arg(0))
	remove, extras := c.flags.Bool("remove"), c.flags.Bool("proxy") || c.flags.Bool("deny-rules")
	switch {
	case err != nil:
		return c.usage("%v", err)
	case remove && (extras || c.flags.Bool("print")):
		return c.usage("--remove takes out all that was added, and does not go with --print, --proxy or --deny-rules")
	case extras && client.ID != clients.ClaudeCode:
		return c.usage("--proxy and --deny-rules are only for %s", clients.ClaudeCode)
	}
	// A project that was deleted can still be removed from a client.
	stack, err := c.namedStack(c.projectName(), remove)
	if err != nil {
		return err
	}
	machine, err := clients.ThisMachine()
	if err != nil {
		return err
	}
	connection, err := clients.NewConnection(stack.Project)
	if err != nil {
		return err
	}
	connection.File, connection.Proxy, connection.Guard = c.flags.String("file"), c.flags.Bool("proxy"), c.flags.Bool("deny-rules")
	if remove {
		changes, err := client.Disconnect(machine, connection)
		if err != nil {
			return err
		}
		return c.applyChanges(client, changes, "%s was not connected to %s", connection.Project)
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
	if client.ID == clients.ClaudeCode {
		if err := c.offerExtras(machine, &connection); err != nil {
			return err
		}
	}
	changes, err := client.Connect(machine, connection)
	if err != nil {
		return err
	}
	return c.applyChanges(client, changes, "%s is already connected to %s", connection.Project)
}

// offerExtras asks about each setting that Claude Code lacks and no flag decides.
func (c *call) offerExtras(machine clients.Machine, connection *clients.Connection) error {
	proxy, guard, err := clients.Offers(machine, *connection)
	if err != nil {
		return err
	}
	for _, offer := range []struct {
		flag, what    string
		open, canTake bool
		taken         *bool
	}{
		{"proxy", "mask all that Claude Code sends to the model (it then needs the project to be up)", proxy, connection.ProxyURL != "", &connection.Proxy},
		{"deny-rules", "keep the agent from Speedwave's files, `approve` and `pii reveal`", guard, true, &connection.Guard},
	} {
		switch {
		case !offer.open || c.flags.IsSet(offer.flag):
		case c.interactive() && offer.canTake:
			err := c.confirm("Also " + offer.what + "?")
			if err != nil && !errors.Is(err, errDeclined) {
				return err
			}
			*offer.taken = err == nil
		default:
			c.notef("Add --%s to %s.", offer.flag, offer.what)
		}
	}
	return nil
}

// applyChanges writes a client's files, or prints unchanged if there is nothing to write.
func (c *call) applyChanges(client clients.Client, changes []clients.Change, unchanged, project string) error {
	if len(changes) == 0 {
		c.printf(unchanged, client.Name, project)
		return nil
	}
	for _, change := range changes {
		backup, err := change.Apply()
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
