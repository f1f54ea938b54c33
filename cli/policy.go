package cli

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"go.yaml.in/yaml/v3"

	"speedwave/compose"
	"speedwave/compose/project"
	"speedwave/hub/mcpwire"
)

func policyCommand() command {
	return command{
		name: "policy", summary: "ask what the policy would decide",
		examples: []string{"speedwave policy explain gitlab.mergeMr"},
		subcommands: []command{{
			name: "explain", args: "<tool> [<arguments>]", minArgs: 1, maxArgs: 2,
			summary:  "say which rule decides about a call, and send nothing",
			about:    "The arguments are a JSON object, or one as a script would write it. Tokens in them stand for their values.",
			examples: []string{"speedwave policy explain redmine.deleteWikiPage", `speedwave policy explain mail.send '{to: "kim@acme.example"}'`},
			flags:    []cli.Flag{projectFlag(), jsonFlag()},
			run:      inProject(explainPolicy),
		}},
	}
}

func explainPolicy(c *call, p project.Project) error {
	arguments := []byte(c.arg(1))
	var object map[string]any
	if len(c.args) < 2 {
		arguments = nil
	} else if json.Unmarshal(arguments, &object) != nil || object == nil {
		// YAML's braces take names without quotes, and texts in single ones.
		if yaml.Unmarshal(arguments, &object) != nil || !bytes.HasPrefix(bytes.TrimSpace(arguments), []byte("{")) ||
			slices.ContainsFunc(slices.Collect(maps.Keys(object)), func(name string) bool { return strings.Contains(name, ":") }) {
			return c.usage(`the arguments must be an object, such as '{to: "kim@acme.example"}', with a space after each colon`)
		}
		arguments, _ = json.Marshal(object)
	}
	e, err := compose.Explain(c.ctx, p, c.arg(0), arguments)
	if err != nil {
		return err
	} else if c.flags.Bool("json") {
		return c.printJSON(e)
	}
	c.printf("%s: %s (%s), because %s", e.Action, e.Tool, e.Type, e.Reason)
	if e.Rule != nil {
		c.printf("  %s", mcpwire.JSON(e.Rule))
	}
	for _, remark := range e.Remarks {
		c.notef("%s", remark)
	}
	return nil
}
