package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"speedwave/compose/inspect"
	"speedwave/compose/project"
	"speedwave/hub/text"
)

func statusCommand() command {
	return command{
		name: "status", args: "[<project>]", maxArgs: 1, suggest: projectNames,
		summary:  "show what runs, and what needs attention",
		about:    "Without a name it shows the project of this folder, or else every project. --json prints one object per project, each on a line.",
		examples: []string{"speedwave status", "speedwave status acme --json"},
		flags:    []cli.Flag{projectFlag(), jsonFlag()},
		run:      status,
	}
}

// projects returns the project that is named, or else all.
func (c *call) projects() ([]project.Project, error) {
	if here, err := findProject(""); len(c.args) > 0 || c.projectName() != "" || here.Found != "" || err != nil {
		p, err := c.projectFromArg(false)
		return []project.Project{p}, err
	}
	home, err := project.FindHome()
	if err != nil {
		return nil, err
	}
	projects, err := home.Projects()
	if err == nil && len(projects) == 0 {
		c.notef("There is no project yet. Try `speedwave demo`, or start one with `speedwave up <project>`.")
	}
	return projects, err
}

func status(c *call) error {
	projects, err := c.projects()
	if err != nil {
		return err
	}
	var failures []error
	for i, p := range projects {
		status, err := inspect.StatusOf(c.ctx, p)
		if status.Running && status.Version != currentVersion() {
			status.Warnings = append(status.Warnings, fmt.Sprintf("it runs Speedwave %s; `speedwave up %s` moves it to %s", status.Version, status.Project, currentVersion()))
		}
		switch {
		case status.Project == "":
		case c.flags.Bool("json"):
			err = errors.Join(err, c.printJSON(status))
		default:
			if i > 0 {
				c.printf("")
			}
			c.printStatus(status)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (c *call) printStatus(status inspect.Status) {
	if !status.Running {
		c.printf("%s is down (%s runtime)", status.Project, status.Runtime)
	} else {
		c.printf("%s is up (%s runtime)", status.Project, status.Runtime)
		use := "unused"
		if !status.ProxyLastUsed.IsZero() {
			use = "last used " + status.ProxyLastUsed.Local().Format(time.DateTime)
		}
		if status.ProxyHoldsHere {
			use += "; Claude Code goes through it in this folder"
		} else {
			use += "; in this folder a plain `claude` is not masked by it"
		}
		c.table([][]string{
			{"  hub", status.HubURL}, {"  model proxy", use},
			{"  providers", status.ProviderURL + " (Anthropic's format), " + status.OpenAIURL + " (OpenAI's)"},
			{"  services", describeServices(status.Services)},
		})
	}
	if len(status.Workers) > 0 {
		c.printf("")
		c.printWorkers(status.Workers)
	}
	var notes []string
	for _, ending := range status.Endings {
		notes = append(notes, ending.Describe(status.Project))
	}
	for _, worker := range status.Workers {
		for _, problem := range worker.Problems {
			notes = append(notes, fmt.Sprintf("worker %s %s", worker.Name, problem))
		}
	}
	if len(status.Unmasked) > 0 {
		notes = append(notes, "pii.categories lets these reach the model in clear: "+strings.Join(status.Unmasked, ", "))
	}
	if len(status.Unscanned) > 0 {
		notes = append(notes, "pii.unscanned lets these reach the model unscanned: "+strings.Join(status.Unscanned, ", "))
	}
	if status.Approvals > 0 {
		notes = append(notes, fmt.Sprintf("waiting for approval: %s; run `speedwave approve -p %s`", count(status.Approvals, "call"), status.Project))
	}
	for i, note := range append(notes, status.Warnings...) {
		if i == 0 {
			c.printf("")
		}
		c.write(c.out, paint(c.out, text.Yellow, "! "), "%s", []any{note})
	}
}

func describeServices(states map[string]string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(states)) {
		if states[name] != "running" {
			name += " (" + states[name] + ")"
		}
		parts = append(parts, name)
	}
	return strings.Join(parts, ", ")
}

func (c *call) printWorkers(workers []inspect.WorkerStatus) {
	rows := [][]string{{"WORKER", "STATE", "TOOLS", "SOURCE", "MAY REACH"}}
	for _, worker := range workers {
		reach := strings.Join(worker.Hosts, ", ")
		switch {
		case worker.Source == "":
			worker.Source, reach = "?", "?"
		case !worker.Isolated:
			reach = "anything (not isolated)"
		case reach == "":
			reach = "nothing"
		}
		tools := strconv.Itoa(worker.Tools)
		if worker.ReadOnly {
			tools += " (read-only)"
		}
		rows = append(rows, []string{worker.Name, worker.State, tools, worker.Source, reach})
	}
	c.table(rows)
}

func logsCommand() command {
	return command{
		name: "logs", args: "[<worker>]", maxArgs: 1, suggest: workerNames,
		summary:  "show what the project's containers and processes have logged",
		about:    "Name a worker, or hub, proxy, gate or bridge. A worker's log includes the connections that it was refused.\nCalls are not here but in `speedwave audit tail`.",
		examples: []string{"speedwave logs", "speedwave logs redmine -f"},
		flags:    []cli.Flag{projectFlag(), switchFlag("follow", "go on to show new lines", "f")},
		run: inProject(func(c *call, p project.Project) error {
			return inspect.Logs(c.ctx, p, c.arg(0), c.flags.Bool("follow"), func(line inspect.LogLine) {
				when := strings.Repeat(" ", len(time.DateTime))
				if !line.Time.IsZero() {
					when = line.Time.Local().Format(time.DateTime)
				}
				c.write(c.out, paint(c.out, text.Faint, when)+" ", "%-8s %-5s %s", []any{line.Service, line.Level, line.Text})
			})
		}),
	}
}

func doctorCommand() command {
	return command{
		name: "doctor", args: "[<project>]", maxArgs: 1, suggest: projectNames,
		summary:  "check the engine, permissions, audit log, ports, credentials, clients and isolation",
		about:    "Each finding comes with its fix. It changes nothing, and exits with 1 if a check fails.",
		examples: []string{"speedwave doctor", "speedwave doctor acme"},
		flags:    []cli.Flag{projectFlag()},
		run:      doctor,
	}
}

func doctor(c *call) error {
	projects, err := c.projects()
	if err != nil {
		return err
	}
	failed := 0
	report := func(finding inspect.Finding) {
		color := map[inspect.Verdict]string{inspect.Good: text.Green, inspect.Note: text.Yellow, inspect.Bad: text.Red}[finding.Verdict]
		c.write(c.out, paint(c.out, color, fmt.Sprintf("  %-5s", finding.Verdict)), "%s: %s", []any{finding.Check, finding.Text})
		if finding.Verdict == inspect.Bad {
			failed++
		}
	}
	if len(projects) == 0 {
		report(inspect.CheckEngine(c.ctx, project.Project{}, project.State{}, false))
	}
	for _, p := range projects {
		c.printf("%s", p.Name)
		inspect.Doctor(c.ctx, p, report)
	}
	if failed > 0 {
		return fmt.Errorf("%s to fix", count(failed, "finding"))
	}
	return nil
}
