package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestEveryCommandHasAnExampleOfItself(t *testing.T) {
	var check func(c command, path string)
	check = func(c command, path string) {
		path = strings.TrimSpace(path + " " + c.name)
		if c.summary == "" || !slices.ContainsFunc(c.examples, func(example string) bool { return strings.Contains(example, path) }) {
			t.Errorf("%s lacks a summary or an example", path)
		}
		for _, sub := range c.subcommands {
			check(sub, path)
		}
	}
	check(rootCommand(), "")
}

func TestFlagsWorkBeforeAndAfterArguments(t *testing.T) {
	for line, want := range map[string]string{
		"up acme --port 7 --json":              "up --port 7 --json -- acme",
		"-p acme worker add x --no-check":      "worker add -p acme --no-check -- x",
		"worker add x -p up -- node a.js -p 1": "worker add -p up -- x -- node a.js -p 1",
		"run -p acme claude --help":            "run -p acme -- -- claude --help",
		"audit tail -n20":                      "audit tail -n 20 --",
		"search up down":                       "search -- up down",
		"exec -- -1":                           "exec -- -1",
		"exec -":                               "exec -- -",
	} {
		if got := strings.Join(rootCommand().arrange(strings.Fields(line)), " "); got != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}
