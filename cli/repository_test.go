package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"speedwave/compose/project"
	"speedwave/workers/redmine/sample"
)

func TestOneCommandTakesAColleagueFromACloneToWorking(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		clone, tracker := r.TempDir(), r.serve(sample.Handler(sampleKey))
		r.writeFile(filepath.Join(clone, project.FileName), fmt.Sprintf("project: %s\nworkers:\n"+
			"  redmine: {settings: {host_url: %q}}\n  gitlab: {settings: {host_url: %[2]q}}\n", r.Name, tracker.URL))
		up := r.command(r.upArgs()...)
		up.Args = slices.DeleteFunc(up.Args, func(arg string) bool { return arg == "--json" })
		up.Dir = clone
		await, press := r.onTerminal(up)
		r.mentions(await("[y/N]"), "worker redmine", tracker.URL, "api_key")
		press("y\n")
		await("token (")
		press("\r")
		await("api_key (")
		press(sampleKey + "\r")
		r.mentions(await("Connect Claude Code"), "worker set gitlab")
		press("cursor\n")
		await("added the server")
		if err := up.Wait(); err != nil {
			r.Fatal(err)
		}
		r.returns("1", "return (await redmine.getIssue({id: 1})).id")
		written, _ := os.ReadFile(filepath.Join(clone, ".cursor", "mcp.json"))
		r.mentions(string(written), `"command": "speedwave"`)
		if r.runtime == "docker" {
			r.mentions(r.run("audit", "tail", "--worker", "redmine", "-n", "100"), "reached   redmine  127.0.0.1:")
		}
	})
}

func TestTheSchemaAcceptsTheManualsConfigAndNoUnknownField(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../docs/speedwave.schema.json")
	manual, readErr := os.ReadFile("../docs/configuration.md")
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	for config, valid := range map[string]bool{
		example: true, "workers: {os: }": true, "workers: {redmine: {settings: {projects: [a, b], private_notes: false}}}": true,
		"worker: {}": false, "workers: {a: {uri: x}}": false, "policy: {rules: [{action: alow}]}": false, "policy: {max_writes: many}": false,
	} {
		var value any
		if err := cmp.Or(yaml.Unmarshal([]byte(config), &value), schema.Validate(value)); (err == nil) != valid {
			t.Errorf("%s: %v", config, err)
		}
	}
}
