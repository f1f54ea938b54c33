package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"speedwave/compose"
	"speedwave/compose/clients"
	"speedwave/compose/inspect"
	"speedwave/compose/project"
	"speedwave/compose/source"
	"speedwave/hub/text"
)

func workerImportCommand() command {
	return command{
		name: "import", args: "[<client> | <file>]", maxArgs: 1,
		suggest: func(string) []string { return clients.IDs() },
		summary: "turn the MCP servers of a client into workers",
		about: "The clients are " + strings.Join(clients.IDs(), ", ") + "; without one, all are read.\n" +
			"It shows its plan and asks. Secrets are copied to tokens/, and the client's files stay as they are.",
		examples: []string{
			"speedwave worker import claude-code -p acme --dry-run",
			"speedwave worker import cursor --only wiki --yes",
			"speedwave worker import ./mcp.json",
		},
		flags: []cli.Flag{
			projectFlag(),
			&cli.StringSliceFlag{Name: "only", Usage: "import only the server `NAME`, even if it is disabled"},
			switchFlag("dry-run", "only show the plan"),
			switchFlag("yes", "import without asking", "y"),
			switchFlag("no-check", "save the workers without trying them"),
			runtimeFlag("the `RUNTIME`, docker or local, of a project that is not running"),
		},
		run: workerImport,
	}
}

func workerImport(c *call) error {
	runtime, err := c.runtime()
	if err != nil {
		return err
	}
	p, err := c.namedProject(c.projectName(), true)
	if err != nil {
		return err
	}
	plan, err := c.planImports(p)
	if err != nil {
		return err
	}
	for _, im := range plan {
		c.printImport(im)
	}
	plan = slices.DeleteFunc(plan, func(im clients.Import) bool { return im.Skip != "" })
	if len(plan) == 0 || c.flags.Bool("dry-run") {
		c.notef("Nothing was imported.")
		return nil
	}
	if err := c.confirm(fmt.Sprintf("Add %s to project %s?", count(len(plan), "worker"), p.Name)); err != nil {
		return err
	}
	var failed []string
	for _, im := range plan {
		request := compose.WorkerRequest{Request: im.Request, Rules: im.Rules, Runtime: runtime, NoCheck: c.flags.Bool("no-check")}
		switch err := c.addWorker(p, request); {
		case err == nil:
		case c.ctx.Err() != nil:
			return err
		default:
			c.fail(err)
			failed = append(failed, im.Server.Name)
		}
	}
	if len(failed) < len(plan) {
		c.notef("The client still has these servers and their secrets. Remove them there, or the model can go around the hub.")
	}
	if len(failed) > 0 {
		return fmt.Errorf("not imported: %s; correct the cause and import again", strings.Join(failed, ", "))
	}
	return nil
}

func (c *call) planImports(p project.Project) ([]clients.Import, error) {
	config, err := inspect.Config(p)
	if err != nil {
		return nil, err
	}
	machine, err := clients.ThisMachine()
	if err != nil {
		return nil, err
	}
	reader := clients.Reader{Machine: machine, Only: c.flags.StringSlice("only")}
	if c.interactive() {
		reader.Ask = func(input clients.Input) (string, error) {
			return c.ask(c.ctx, strings.TrimSpace(input.Description+" ("+input.ID+"):"), true)
		}
	}
	servers, err := reader.Source(c.arg(0))
	if err != nil {
		return nil, err
	}
	return clients.PlanImports(servers, config, p.Name, machine.Dir), c.ctx.Err()
}

// printImport shows all that would enter speedwave.yml, and so no secret's value.
func (c *call) printImport(im clients.Import) {
	fmt.Fprintln(c.out, paint(c.out, text.Bold, text.EscapeLines(im.Server.Name)), paint(c.out, text.Faint, text.EscapeLines("in "+im.Server.File)))
	if im.Skip != "" {
		c.table([][]string{{"  skipped ", im.Skip}})
		return
	}
	w, origin := im.Grants, "command "+strings.Join(im.Command, " ")
	for _, flag := range source.Flags() {
		if flag.Chooses && im.Fields[flag.Name] != "" {
			origin = strings.Join(append([]string{flag.Name, im.Fields[flag.Name]}, im.Command...), " ")
		}
	}
	rows := [][]string{{"  worker  ", im.Name + ", from " + origin}}
	add := func(label string, values ...string) {
		if text := strings.Join(values, " "); text != "" {
			rows = append(rows, []string{"  " + label, text})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.Settings)) {
		add("setting", name+"="+w.Settings[name])
	}
	add("folder", im.Fields["dir"])
	add("secrets", slices.Sorted(maps.Keys(im.Secrets))...)
	add("reaches", w.AllowHosts...)
	add("reads", w.Mounts...)
	for _, rule := range im.Rules {
		tools := strings.TrimSpace(cmp.Or(rule.Tool, "every tool") + " " + strings.Replace(rule.Type, "write", "that writes", 1))
		if len(rule.Except) > 0 {
			tools += " but " + strings.Join(rule.Except, ", ")
		}
		add(string(rule.Action), tools)
	}
	for _, note := range im.Notes {
		add("note", note)
	}
	c.table(rows)
}
