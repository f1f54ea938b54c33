package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"speedwave/compose"
	"speedwave/compose/project"
	"speedwave/compose/source"
	"speedwave/hub/text"
	"speedwave/workers"
	"speedwave/workers/kit"
)

func initCommand() command {
	return command{
		name: "init", args: "[<project>]", maxArgs: 1, suggest: projectNames,
		summary: "put a project, new or existing, into this repository",
		about: "It writes speedwave.yml and .speedwave/ at the top of the repository, with the workers, policy and pins, and no secret.\n" +
			"Without a name, a new project is called after the folder.",
		examples: []string{"speedwave init", "speedwave init acme"},
		flags:    []cli.Flag{projectFlag()},
		run:      initProject,
	}
}

func initProject(c *call) error {
	home, err := project.FindHome()
	dir, dirErr := os.Getwd()
	if err := cmp.Or(err, dirErr); err != nil {
		return err
	}
	dir = project.Resolved(dir)
	user, _ := os.UserHomeDir()
	if top := project.Checkout(dir); top != "" && top != project.Resolved(user) && !project.Present(filepath.Join(top, project.FileName)) {
		dir = top
	}
	if project.Within(filepath.Join(dir, project.SharedDir), project.Resolved(string(home))) {
		return fmt.Errorf("%s would overlap Speedwave's own files; run this in a repository", dir)
	}
	named := cmp.Or(c.arg(0), c.projectName())
	words := strings.FieldsFunc(text.Fold(filepath.Base(dir)), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	p, err := home.Project(cmp.Or(named, strings.Join(words, "-")))
	if p.Found = filepath.Join(dir, project.FileName); err != nil {
		return err
	} else if named == "" && p.Exists() && !project.Present(p.Found) {
		return c.usage("you have a project %s; to put that here, run `speedwave init %[1]s`, or give a new name", p.Name)
	}
	if err := compose.Init(c.ctx, p, c); err != nil {
		return err
	}
	c.printf("Project %s lives in %s", p.Name, p.Found)
	c.notef("Commit it with %s/. A colleague then runs `speedwave up` in a clone.", project.SharedDir)
	return nil
}

func trustCommand() command {
	return command{
		name: "trust", summary: "show what is new in a repository's project, and let it take effect",
		about:    "What runs is the copy that you trusted last. Until you trust a change, commands that start work refuse.",
		examples: []string{"speedwave trust", "speedwave trust --yes"},
		flags: []cli.Flag{
			projectFlag(), switchFlag("yes", "trust it without asking", "y"),
			switchFlag("take-over", "give this repository the project of that name which is not its own, with its credentials"),
		},
		run: func(c *call) error {
			p, err := findProject(c.projectName())
			if err == nil && p.Found == "" {
				p, err = c.project()
			}
			if err != nil {
				return err
			}
			switch trusted, err := compose.Trust(c.ctx, p, c, c.flags.Bool("take-over"), c.reviewTrust); {
			case err != nil:
				return err
			case trusted:
				c.printf("Trusted %s; `speedwave up %s` applies it", p.ConfigFile(), p.Name)
			default:
				c.printf("There is nothing new to trust in %s", p.ConfigFile())
			}
			return nil
		},
	}
}

// reviewTrust shows the files first and what they grant last, so that a long file cannot push that out of view.
func (c *call) reviewTrust(review compose.Review) error {
	out := c.terminal
	if c.flags.Bool("json") {
		out = &terminal{out: c.err, err: c.err}
	}
	for _, change := range review.Diffs {
		out.printDiff(change.Name, change.Diff)
	}
	for _, item := range review.Items {
		fmt.Fprintln(out.out, paint(out.out, text.Bold, "\n"+item.Title))
		out.table(kit.Each(item.Rows, func(row []string) []string { return []string{"  " + row[0], row[1]} }))
	}
	for _, remark := range review.Remarks {
		c.Warn("%s", remark)
	}
	return c.confirm("Trust " + review.File + "?")
}

func schemaCommand() command {
	return command{
		name: "schema", summary: "print the JSON Schema of speedwave.yml, for editors",
		examples: []string{"speedwave schema > " + project.SchemaFile},
		run: func(c *call) error {
			schema, err := source.Schema(workers.Builtins())
			if err == nil {
				_, err = c.out.Write(schema)
			}
			return err
		},
	}
}
