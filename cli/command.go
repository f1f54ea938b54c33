package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/urfave/cli/v2"

	"speedwave/compose/inspect"
	"speedwave/compose/project"
)

// command declares a command: with run, or with subcommands.
type command struct {
	name, summary, about string
	// args shows the arguments in the help. There are from minArgs to maxArgs of them; -1 is any number.
	args             string
	minArgs, maxArgs int
	// takesProgram allows another program's command line after --.
	takesProgram bool
	examples     []string
	flags        []cli.Flag
	run          func(*call) error
	subcommands  []command
	// suggest gives the values that a shell offers for the first argument.
	suggest func(projectName string) []string
	// types are those that it offers for --type.
	types []string
}

// call is one use of a command.
type call struct {
	*terminal
	ctx   context.Context
	flags *cli.Context
	// args are the command's own, and program what follows --.
	args, program []string
	path          string
}

func (c command) build(ui *terminal, parent string) *cli.Command {
	path := strings.TrimSpace(parent + " " + c.name)
	built := &cli.Command{
		Name: c.name, Usage: c.summary, Flags: c.flags, HideHelpCommand: true,
		UsageText:   strings.Join(strings.Fields(path+" "+c.args+" [options]"), " "),
		Description: strings.TrimSpace(c.about + "\n\nExamples:\n  " + strings.Join(c.examples, "\n  ")),
		OnUsageError: func(_ *cli.Context, err error, _ bool) error {
			return (&call{path: path}).usage("%s", strings.Replace(err.Error(), "flag provided but not defined: ", "there is no flag ", 1))
		},
		Action: func(flags *cli.Context) error {
			return c.invoke(&call{terminal: ui, ctx: flags.Context, flags: flags, args: flags.Args().Slice(), path: path})
		},
	}
	for _, sub := range c.subcommands {
		built.UsageText = path + " <command> [options]"
		built.Subcommands = append(built.Subcommands, sub.build(ui, path))
	}
	return built
}

func (c command) invoke(call *call) error {
	if at := slices.Index(call.args, "--"); at >= 0 && c.takesProgram {
		call.args, call.program = call.args[:at], call.args[at+1:]
	}
	switch {
	case c.run == nil && len(call.args) == 0:
		call.flags.App.Writer = call.err
		show := cli.ShowSubcommandHelp
		if call.path == c.name {
			show = cli.ShowAppHelp
		}
		_ = show(call.flags)
		return exitCode(2)
	case c.run == nil:
		nearest := slices.MinFunc(c.subcommands, func(a, b command) int {
			return levenshtein.ComputeDistance(a.name, call.args[0]) - levenshtein.ComputeDistance(b.name, call.args[0])
		})
		return call.usage("there is no command %q; the nearest is %s", call.args[0], nearest.name)
	case len(call.args) < c.minArgs:
		return call.usage("an argument is missing: %s %s", call.path, c.args)
	case c.maxArgs >= 0 && len(call.args) > c.maxArgs:
		return call.usage("too many arguments: %s", strings.TrimSpace(call.path+" "+c.args))
	}
	if name := c.emptyFlag(call.flags); name != "" {
		return call.usage("--%s is empty; give it a value, or leave it out", name)
	}
	return c.run(call)
}

// emptyFlag names a flag that was given no text, as by a shell variable that is not set.
// Taken for its default, it would mean another project, or lend the working folder.
func (c command) emptyFlag(given *cli.Context) string {
	for _, flag := range c.flags {
		name := flag.Names()[0]
		var values []string
		switch flag.(type) {
		case *cli.StringFlag:
			values = []string{given.String(name)}
		case *cli.StringSliceFlag:
			values = given.StringSlice(name)
		}
		if given.IsSet(name) && slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(value) == "" }) {
			return name
		}
	}
	return ""
}

// arrange puts a command line in the only order that urfave/cli reads in full: commands, flags, arguments.
func (c command) arrange(line []string) []string {
	var path, flags, args []string
	if len(line) > 0 && line[0] == "help" {
		line = append(slices.Clone(line[1:]), "--help")
	}
	for i := 0; i < len(line); i++ {
		word := line[i]
		isFlag := len(word) > 1 && word[0] == '-'
		sub, isCommand := c.subcommand(word)
		switch {
		case word == "--" || (!isFlag && c.takesProgram && c.maxArgs == 0):
			if c.takesProgram {
				args = append(args, "--")
			}
			if word == "--" {
				i++
			}
			args, i = append(args, line[i:]...), len(line)
		case isFlag && c.takesValue(word) && i+1 < len(line):
			flags, i = append(flags, word, line[i+1]), i+1
		case isFlag && c.takesValue(word):
			return slices.Concat(path, flags, []string{word}) // nothing may follow, or it would pass for the value
		case isFlag && len(word) > 2 && c.takesValue(word[:2]) && strings.Trim(word[2:], "0123456789") == "":
			flags = append(flags, word[:2], word[2:]) // -n20, as for tail
		case isFlag:
			flags = append(flags, word)
		case isCommand && len(args) == 0:
			c, path = sub, append(path, word)
		default:
			args = append(args, word)
		}
	}
	switch {
	case c.run == nil && len(args) > 0:
		flags = nil // the unknown command is the mistake to report
	case slices.Contains(flags, "-h") || slices.Contains(flags, "--help"):
		return append(path, "--help")
	}
	return slices.Concat(path, flags, []string{"--"}, args)
}

func (c command) subcommand(name string) (command, bool) {
	if at := slices.IndexFunc(c.subcommands, func(sub command) bool { return sub.name == name }); at >= 0 {
		return c.subcommands[at], true
	}
	return command{}, false
}

func (c command) takesValue(word string) bool {
	for _, flag := range append(slices.Clip(c.flags), projectFlag()) {
		if slices.Contains(flag.Names(), strings.TrimLeft(word, "-")) {
			return flag.(cli.DocGenerationFlag).TakesValue()
		}
	}
	return false
}

func (c *call) usage(format string, args ...any) error {
	return usageError{fmt.Errorf("%s; see `%s --help`", fmt.Sprintf(format, args...), c.path)}
}

// arg returns an argument, or "" if it was left out.
func (c *call) arg(index int) string {
	if index < len(c.args) {
		return c.args[index]
	}
	return ""
}

func projectFlag() cli.Flag {
	return &cli.StringFlag{Name: "project", Aliases: []string{"p"}, Usage: "the `PROJECT`; else $SPEEDWAVE_PROJECT, else that of the nearest speedwave.yml, else the only one there is"}
}

func switchFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

func jsonFlag() cli.Flag { return switchFlag("json", "print JSON") }

// projectName is the project that the flag or the environment names, if one does.
func (c *call) projectName() string {
	if c.flags.IsSet("project") {
		return c.flags.String("project")
	}
	return os.Getenv("SPEEDWAVE_PROJECT")
}

// project returns the existing project that the command is about.
func (c *call) project() (project.Project, error) { return c.namedProject(c.projectName(), false) }

// inProject makes the run of a command that is about an existing project.
func inProject(run func(*call, project.Project) error) func(*call) error {
	return func(c *call) error {
		p, err := c.project()
		if err != nil {
			return err
		}
		return run(c, p)
	}
}

// namedProject returns a project, or for "" that of the working folder, or else the only one there is.
// With mayCreate, a named one need not exist.
func (c *call) namedProject(name string, mayCreate bool) (project.Project, error) {
	p, err := findProject(name)
	switch {
	case err != nil:
		return p, err
	case p.Found != "": // it must not pass for a project that has the same name
		if offer, err := inspect.OfferOf(p); offer != nil && offer.Foreign || !p.Exists() && !mayCreate {
			return p, cmp.Or(err, offer.Check(p))
		} else if own := (project.Project{Home: p.Home, Name: p.Name}); err != nil && own.Source() != p.Found {
			return p, err
		}
		return p, nil
	case mayCreate && name != "":
		return p.Home.Project(name)
	}
	return p.Home.Existing(name)
}

// findProject returns the project of the working folder's config, unless another is named. Otherwise it has only a Home.
func findProject(name string) (project.Project, error) {
	home, err := project.FindHome()
	if err != nil {
		return project.Project{}, err
	}
	dir, _ := os.Getwd() // a folder that is gone has no config
	found, err := home.Find(cmp.Or(dir, "/"))
	if name != "" && name != found.Name {
		found, err = project.Project{}, nil
	}
	found.Home = home
	return found, err
}

// projectFromArg is for commands that take the project as their argument.
func (c *call) projectFromArg(mayCreate bool) (project.Project, error) {
	if len(c.args) == 0 {
		return c.namedProject(c.projectName(), mayCreate)
	}
	if err := project.CheckName("project", c.args[0]); err != nil {
		return project.Project{}, err
	}
	if c.flags.IsSet("project") && c.projectName() != c.args[0] {
		return project.Project{}, c.usage("two projects are named, %s and %s", c.args[0], c.projectName())
	}
	return c.namedProject(c.args[0], mayCreate)
}
