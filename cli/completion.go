package cli

import (
	"maps"
	"os"
	"slices"
	"strings"

	"speedwave/compose"
	"speedwave/compose/project"
)

// completeCommand is what the shells' scripts run, with the words before the cursor and the one under it.
const completeCommand = "__complete"

var completionScripts = map[string]string{
	"bash": `_speedwave() {
  COMPREPLY=($(speedwave __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _speedwave speedwave`,
	"zsh": `#compdef speedwave
_speedwave() {
  local -a found
  found=(${(f)"$(speedwave __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( ${#found} )); then compadd -a found; else _files; fi
}
compdef _speedwave speedwave`,
	"fish": `complete -c speedwave -a '(speedwave __complete (commandline -opc)[2..] (commandline -ct | string collect --allow-empty) 2>/dev/null)'`,
}

func completionCommand() command {
	return command{
		name: "completion", args: "bash|zsh|fish", minArgs: 1, maxArgs: 1,
		suggest:  func(string) []string { return []string{"bash", "zsh", "fish"} },
		summary:  "print a script that completes commands, flags, projects and workers",
		examples: []string{"source <(speedwave completion bash)", "source <(speedwave completion zsh)", "speedwave completion fish | source"},
		run: func(c *call) error {
			script, known := completionScripts[strings.ToLower(c.arg(0))]
			if !known {
				return c.usage("there is no completion for %q; use bash, zsh or fish", c.arg(0))
			}
			c.printData(script)
			return nil
		},
	}
}

// complete prints the candidates for the last word. With none, the shell offers files.
func complete(ui *terminal, c command, words []string) error {
	if len(words) == 0 {
		return nil
	}
	partial, projectName, flag, args := words[len(words)-1], os.Getenv("SPEEDWAVE_PROJECT"), "", 0
	for _, word := range words[:len(words)-1] {
		sub, isCommand := c.subcommand(word)
		switch {
		case word == "--":
			return nil
		case flag != "":
			if flag == "p" || flag == "project" {
				projectName = word
			}
			flag = ""
		case strings.HasPrefix(word, "-"):
			if c.takesValue(word) {
				flag = strings.TrimLeft(word, "-")
			}
		case isCommand:
			c = sub
		default:
			args++
		}
	}

	var candidates []string
	switch {
	case flag == "p" || flag == "project":
		candidates = projectNames("")
	case flag != "":
		candidates = map[string][]string{"runtime": compose.Runtimes(), "type": c.types}[flag]
	case strings.HasPrefix(partial, "-"):
		for _, flag := range c.flags {
			candidates = append(candidates, "--"+flag.Names()[0])
		}
		candidates = append(candidates, "--help")
	case c.suggest != nil && args == 0:
		candidates = c.suggest(projectName)
	default:
		for _, sub := range c.subcommands {
			candidates = append(candidates, sub.name)
		}
	}
	for _, candidate := range candidates {
		if strings.HasPrefix(candidate, partial) {
			ui.printf("%s", candidate)
		}
	}
	return nil
}

// projectNames and workerNames offer nothing where they cannot read: an error would land in the user's half-typed line.
func projectNames(string) []string {
	home, _ := project.FindHome()
	projects, _ := home.Projects()
	var names []string
	for _, p := range projects {
		names = append(names, p.Name)
	}
	return names
}

func workerNames(projectName string) []string {
	p, err := new(call).namedProject(projectName, false)
	if err != nil {
		return nil
	}
	config, _ := p.Config()
	return slices.Sorted(maps.Keys(config.Workers))
}
