package cli

import (
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/urfave/cli/v2"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/commands.md")

func TestTheReferenceSaysWhatTheHelpDoes(t *testing.T) {
	const page, marker = "../docs/commands.md", "<!-- The rest is generated: go test ./cli -run Reference -update -->\n"
	have, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	intro, _, _ := strings.Cut(string(have), marker)
	var want strings.Builder
	want.WriteString(intro + marker)
	for _, c := range rootCommand().subcommands {
		writeReference(&want, c, "")
	}
	if *update {
		if err := os.WriteFile(page, []byte(want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(have), want.String()); diff != "" {
		t.Errorf("%s is stale; run this test with -update:\n%s", page, diff)
	}
}

func writeReference(w io.Writer, c command, parent string) {
	path := strings.TrimSpace(parent + " " + c.name)
	for _, sub := range c.subcommands {
		writeReference(w, sub, path)
	}
	if c.run == nil {
		return
	}
	prose := strings.NewReplacer("*", `\*`, "<", "&lt;", "|", `\|`)
	fmt.Fprintf(w, "\n## %s\n\n`%s`: %s.\n", path, strings.TrimSpace("speedwave "+path+" "+c.args), c.summary)
	if c.about != "" {
		fmt.Fprintf(w, "%s\n", c.about)
	}
	header := "\n| Flag | Meaning |\n|---|---|\n"
	for _, f := range c.flags {
		if f.Names()[0] != "project" {
			// The help's own line is the names, a tab and the meaning.
			names, meaning, _ := strings.Cut(cli.FlagStringer(f), "\t")
			names, _, _ = strings.Cut(names, " [ ")
			fmt.Fprintf(w, "%s| `%s` | %s |\n", header, names, prose.Replace(meaning))
			header = ""
		}
	}
	fmt.Fprintf(w, "\n```sh\n%s\n```\n", strings.Join(c.examples, "\n"))
}
