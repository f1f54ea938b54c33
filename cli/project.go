package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"speedwave/compose"
	"speedwave/compose/inspect"
	"speedwave/compose/project"
)

func projectCommand() command {
	return command{
		name: "project", summary: "list and remove projects",
		examples: []string{"speedwave project list", "speedwave project remove acme"},
		subcommands: []command{{
			name: "list", summary: "list the projects, and where each one's config is",
			examples: []string{"speedwave project list"},
			flags:    []cli.Flag{jsonFlag()},
			run:      listProjects,
		}, {
			name: "remove", args: "<project>", minArgs: 1, maxArgs: 1, suggest: projectNames,
			summary:  "stop a project, and delete its credentials, key, data and audit log",
			about:    "It says what would be lost, and asks. The files in a repository stay.",
			examples: []string{"speedwave project remove acme"},
			flags:    []cli.Flag{switchFlag("yes", "remove it without asking", "y")},
			run:      removeProject,
		}},
	}
}

type projectEntry struct {
	Project string   `json:"project"`
	Running bool     `json:"running"`
	Runtime string   `json:"runtime"`
	Workers []string `json:"workers"`
	File    string   `json:"file"`
	// Problem says why it would not start.
	Problem string `json:"problem,omitempty"`
}

func listProjects(c *call) error {
	home, err := project.FindHome()
	projects, listErr := home.Projects()
	if err := cmp.Or(err, listErr); err != nil {
		return err
	}
	entries, rows := []projectEntry{}, [][]string{{"PROJECT", "STATE", "RUNTIME", "WORKERS", "CONFIG"}}
	for _, p := range projects {
		state, stateErr := p.State()
		config, configErr := inspect.Config(p)
		_, _, down := inspect.Hub(c.ctx, p)
		e := projectEntry{Project: p.Name, Running: down == nil, Runtime: state.Runtime, Workers: append([]string{}, config.Names()...), File: p.ConfigFile()}
		if err := cmp.Or(stateErr, configErr, inspect.CheckTrust(p)); err != nil {
			e.Problem = err.Error()
			defer c.Warn("%s", e.Problem)
		}
		entries = append(entries, e)
		rows = append(rows, []string{e.Project, map[bool]string{true: "up", false: "down"}[e.Running], e.Runtime, strconv.Itoa(len(e.Workers)), e.File})
	}
	switch {
	case c.flags.Bool("json"):
		return c.printJSON(entries)
	case len(projects) == 0:
		c.notef("There is no project yet. `speedwave init` makes one in this repository.")
	default:
		c.table(rows)
	}
	return nil
}

func removeProject(c *call) error {
	home, err := project.FindHome()
	if err != nil {
		return err
	}
	p, err := home.Project(c.arg(0))
	if err == nil && !slices.ContainsFunc(p.Folders(), project.Present) {
		_, err = home.Existing(p.Name)
	}
	if err != nil {
		return err
	}
	c.printf("Removing %s deletes for good:\n  %s", p.Name, strings.Join(compose.Losses(p), "\n  "))
	if source := p.Source(); source != "" {
		c.printf("%s stays.", source)
	}
	c.notef("A client that is connected to it stops working; first run `speedwave connect CLIENT -p %s --remove` there.", p.Name)
	if err := c.confirm("Remove project " + p.Name + "?"); err != nil {
		return err
	}
	if err := compose.Remove(c.ctx, p, c); err != nil {
		return err
	}
	c.printf("Removed %s", p.Name)
	return nil
}
