package source

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"speedwave/hub/fault"
)

func noObjects(string) bool { return false }

// FuzzCompile checks that any text gives a program or one of two errors, and
// that nothing before a use of eval can hide it.
func FuzzCompile(f *testing.F) {
	paths, _ := filepath.Glob("../../testdata/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			code, _, _ := strings.Cut(string(file.Data), "→")
			f.Add(code)
		}
	}
	f.Fuzz(func(t *testing.T, code string) {
		script, failure := Compile(code, noObjects)
		if failure != nil {
			if failure.Code != fault.SyntaxError && failure.Code != fault.BlockedAPI || failure.Message == "" {
				t.Fatalf("got %v", failure)
			}
			return
		}
		if script.Program == nil {
			t.Fatal("neither a program nor an error")
		}
		if !strings.Contains(code, "eval") && !strings.Contains(code, `\u`) && !strings.Contains(code, "```") && !strings.Contains(code, "~~~") {
			if _, failure := Compile(code+"\n;eval(1)", noObjects); failure == nil {
				t.Fatal("eval was let through")
			}
		}
	})
}

func TestExcerptCutsNoWord(t *testing.T) {
	word := "someone.with.a.long.name@example.com"
	line := strings.Repeat(word+" ", 6)
	for at := range len(line) {
		for _, got := range strings.Fields(excerpt(line, at)) {
			if got != word {
				t.Fatalf("at %d the excerpt holds %q", at, got)
			}
		}
	}
}
