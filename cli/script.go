package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"speedwave/compose"
	"speedwave/compose/inspect"
	"speedwave/compose/project"
	"speedwave/hub/catalog"
	"speedwave/hub/saved"
	"speedwave/hub/signature"
	"speedwave/hub/text"
)

func scriptCommand() command {
	sub := func(name, summary string, run func(*call, project.Project) error, flags ...cli.Flag) command {
		return command{
			name: name, args: "<name>", minArgs: 1, maxArgs: 1, summary: summary, suggest: scriptNames,
			examples: []string{"speedwave script " + name + " weekly-report"}, flags: append(flags, projectFlag()), run: inProject(run),
		}
	}
	save := sub("save", "make a script the method saved.<name>, which search finds", saveScript,
		&cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "take the script from `FILE`, or from stdin for -"},
		&cli.StringFlag{Name: "execution", Usage: "take the script whose `ID` the audit log shows"},
		&cli.StringFlag{Name: "description", Usage: "the `TEXT` that search shows, for a script without JSDoc"})
	save.about = "The JSDoc comment at its start gives the description, and with @param the types of args."
	save.examples = []string{"speedwave script save weekly-report -f report.js", "speedwave script save overdue --execution 5f2c81 --description 'Lists overdue issues.'"}
	run := sub("run", "run a saved script as `exec` would, and start the project if it is down", runScript, scriptFlags()...)
	run.examples = []string{"speedwave script run weekly-report -p acme --arg week=21 --reveal"}
	return command{
		name: "script", summary: "save scripts that have worked, and run them again",
		examples: []string{save.examples[0], run.examples[0]},
		subcommands: []command{
			save, run,
			{
				name: "list", summary: "list the saved scripts", examples: []string{"speedwave script list"},
				flags: []cli.Flag{projectFlag()}, run: inProject(listScripts),
			},
			sub("show", "print a saved script", func(c *call, p project.Project) error {
				code, err := savedCode(p, c.arg(0))
				if err == nil {
					c.printData(strings.TrimSuffix(code, "\n"))
				}
				return err
			}),
			sub("remove", "delete a saved script", func(c *call, p project.Project) error {
				return compose.SaveScript(c.ctx, p, c, c.arg(0), "")
			}),
		},
	}
}

func scriptNames(projectName string) []string {
	p, err := new(call).namedProject(projectName, false)
	if err != nil {
		return nil
	}
	scripts, _ := p.Scripts()
	return slices.Sorted(maps.Keys(scripts))
}

func trustedScripts(p project.Project) (map[string]string, error) {
	scripts, err := p.Scripts()
	return scripts, cmp.Or(inspect.CheckTrust(p), err)
}

func savedCode(p project.Project, name string) (string, error) {
	scripts, err := trustedScripts(p)
	if err == nil && scripts[name] == "" {
		err = fmt.Errorf("project %s has no saved script %q, which would be scripts/%s.js; `speedwave script list` shows them", p.Name, name, name)
	}
	return scripts[name], err
}

func methodOf(script string) string {
	return saved.Service + "." + catalog.MethodNames([]string{script})[0]
}

func saveScript(c *call, p project.Project) (err error) {
	name, code := c.arg(0), ""
	switch c.args = nil; {
	case c.flags.IsSet("file") == c.flags.IsSet("execution"):
		return c.usage("give either -f FILE or --execution ID")
	case c.flags.IsSet("file"):
		code, err = c.script()
	default:
		code, err = compose.ExecutedCode(p, c.flags.String("execution"))
	}
	if err != nil || strings.TrimSpace(code) == "" {
		return cmp.Or(err, errors.New("the script is empty"))
	}
	if description := c.flags.String("description"); description != "" {
		code = saved.Described(code, description)
	}
	if err := compose.SaveScript(c.ctx, p, c, name, code); err != nil {
		return err
	}
	c.printf("Saved %s as %s", name, methodOf(name))
	return nil
}

func runScript(c *call, p project.Project) error {
	code, err := savedCode(p, c.arg(0))
	if err == nil {
		_, err = compose.Ensure(c.ctx, p, c)
	}
	if err != nil {
		return err
	}
	script, _ := saved.Parse(code) // savedCode has reported its error
	return c.execute(p, fmt.Sprintf("return await %s[%q](args)", saved.Service, c.arg(0)), script)
}

func listScripts(c *call, p project.Project) error {
	scripts, err := trustedScripts(p)
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		script, _ := saved.Parse(scripts[name]) // its error is among those of Scripts
		rows = append(rows, []string{name, methodOf(name) + strings.TrimSuffix(signature.Brief(script.Input), " => …"), text.Abridge(script.Description, 80)})
	}
	if c.table(rows); rows == nil && err == nil {
		c.notef("Project %s has no saved scripts; `speedwave script save` makes one.", p.Name)
	}
	return err
}
