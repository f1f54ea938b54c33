package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"speedwave/audit/render"
	"speedwave/compose"
	"speedwave/compose/project"
	"speedwave/hub/text"
)

const demoScript = `const ids = await redmine.listIssueIds({ project: "speedwave" });
const { results } = await batch(ids.slice(0, 3).map((id) => redmine.getIssue({ id })));
return results.map((issue) => "#" + issue.id + " " + issue.description.split("\n")[0]).join("\n");`

func demoCommand() command {
	return command{
		name: "demo", summary: "see Speedwave work on sample data, with no account and no engine",
		about:    "Starts the project demo, whose real Redmine worker talks to a bundled tracker with invented data.\nIt uses containers if there is an engine, and processes if not.",
		examples: []string{"speedwave demo", "speedwave down demo"},
		flags: []cli.Flag{
			runtimeFlag("insist on the `RUNTIME` docker or local"),
			portFlag("port", "the hub's port `N`: at first 4000 or the next free one; 0 picks any"),
		},
		run: demo,
	}
}

func demo(c *call) error {
	options, err := c.upOptions()
	if err != nil {
		return err
	}
	p, err := c.namedProject(project.Demo, true)
	if err != nil {
		return err
	}
	endpoints, err := compose.StartDemo(c.ctx, p, c, options)
	if err != nil {
		return err
	}
	heading := func(title string) { fmt.Fprintf(c.out, "\n%s\n\n", paint(c.out, text.Bold, title)) }
	c.printf("Project demo is up at %s (%s runtime).\nIts Redmine worker talks to a bundled tracker: all that follows is sample data.", endpoints.HubURL, endpoints.Runtime)

	const query = "list open issues"
	heading(fmt.Sprintf("1. The model sees two tools. With search_tools it looks for %q:", query))
	if err := c.search(p, searchInput{Query: query, Limit: new(1)}, false); err != nil {
		return err
	}

	heading("2. With execute_code it runs a script in the sandbox:")
	c.printf("%s", demoScript)
	result, err := c.callTool(p, "execute_code", executeInput{Code: demoScript})
	if err != nil {
		return err
	}
	heading("3. It gets this back. Personal data has become tokens, which it can pass on but not read:")
	if err := c.printResult(result); err != nil {
		return err
	}

	heading("4. Every call is on record:")
	if _, err := render.Tail(c.out, p.AuditDir(), render.TailOptions{Last: 14, Color: hasColor(c.out)}); err != nil {
		return err
	}

	heading("The project keeps running. From here:")
	self := "speedwave"
	if path, _ := os.Executable(); strings.Contains(path, "go-build") {
		self = "go run ./cli/speedwave"
		c.printf("  go install ./cli/speedwave    (a client needs a binary that stays)")
	}
	c.table([][]string{
		{"  speedwave connect claude-code -p demo", "connect a client (or claude-desktop, cursor, vscode, codex)"},
		{"  " + self + " audit tail -f -p demo", "watch its calls"},
		{"  " + self + " down demo", "stop it"},
	})
	c.printf("Any other MCP client can use %s, with the bearer token in %s.", endpoints.HubURL, endpoints.TokenFile)
	return nil
}
