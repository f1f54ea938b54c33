package sandbox

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "rewrite the outcomes in testdata")

// outcomeMark starts each line that follows a script in testdata.
const outcomeMark = "→ "

func splitCase(file txtar.File) (code, outcome string) {
	code, _, _ = strings.Cut(string(file.Data), outcomeMark)
	return code, string(file.Data[len(code):])
}

// TestScripts runs every script of testdata in one child, so it also shows that
// none leaves anything behind.
func TestScripts(t *testing.T) {
	pool := newTestPool(t)
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no scripts in testdata")
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, file := range archive.Files {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar")+"/"+file.Name, func(t *testing.T) {
				code, want := splitCase(file)
				got := outcomeOf(t, pool, code)
				archive.Files[i].Data = []byte(code + got)
				if diff := cmp.Diff(want, got); diff != "" && !*update {
					t.Errorf("%s(-want +got):\n%s", code, diff)
				}
				if saved := "\uFEFF" + strings.ReplaceAll(code, "\n", " \r\n"); !strings.Contains(code, "`a\n") {
					if diff := cmp.Diff(got, outcomeOf(t, pool, saved)); diff != "" {
						t.Errorf("with a BOM, trailing spaces and CRLF (-clean +saved):\n%s", diff)
					}
				}
			})
		}
		if *update {
			if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func outcomeOf(t *testing.T, pool *Pool, code string) string {
	host := &testHost{}
	output, failure := run(t, pool, host, code)
	var outcome strings.Builder
	note := func(label string, texts ...string) {
		for _, text := range texts {
			fmt.Fprintf(&outcome, "%s%s: %s\n", outcomeMark, label, strings.ReplaceAll(text, "\n", `\n`))
		}
	}
	switch {
	case failure != nil:
		note(string(failure.Code), failure.Message)
		if failure.Retryable {
			note("retryable", "true")
		}
		if failure.Suggestion != "" {
			note("suggestion", failure.Suggestion)
		}
		if failure.Methods != nil {
			note("methods", fmt.Sprint(len(failure.Methods)))
		}
	case output.IsJSON:
		note("json", output.Text)
	default:
		note("text", output.Text)
	}
	for _, media := range output.Media {
		note(media.Type, media.MIMEType+" "+media.Data)
	}
	note("console", output.Console...)
	note("notice", output.Notices...)
	if output.Incomplete {
		note("incomplete", "true")
	}
	note("recorded", slices.Sorted(slices.Values(host.recorded))...)
	return outcome.String()
}

func TestDescription(t *testing.T) {
	if len(Description) > 1650 {
		t.Errorf("the description has %d bytes, and is sent with every request of the model", len(Description))
	}
	lines := strings.Split(Description, "\n")
	example := strings.NewReplacer("service", "fx", `project: "x"`, "limit: 2").Replace(strings.Join(lines[1:4], "\n"))
	if got, want := outcomeOf(t, newTestPool(t), example), outcomeMark+`json: ["Item 1","Item 2"]`+"\n"; got != want {
		t.Errorf("its example gives %s", got)
	}
}

func TestReserved(t *testing.T) {
	for name, want := range map[string]bool{
		"batch": true, "console": true, "JSON": true, "escape": true, "undefined": true, "globalThis": true, "delete": true,
		"await": true, "fetch": true, "process": true, "redmine": false, "os": false, "fs": false, "http": false, "crypto": false,
	} {
		if Reserved(name) != want {
			t.Errorf("Reserved(%q) = %v", name, !want)
		}
	}
}

func TestObjectMayTakeAModuleName(t *testing.T) {
	surface := NewSurface([]Object{{Name: "fs", Methods: []string{"read"}}}, "")
	output, failure := newTestPool(t).Run(t.Context(), Script{Code: "Object.keys(fs)", Surface: surface})
	if failure != nil || output.Text != `["read"]` {
		t.Errorf("got %q, %v", output.Text, failure)
	}
}
