package source

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"speedwave/hub/internal/fault"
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
		script, failure := Compile(code, Setting{IsObject: noObjects})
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
			if _, failure := Compile(code+"\n;eval(1)", Setting{IsObject: noObjects}); failure == nil {
				t.Fatal("eval was let through")
			}
		}
	})
}

func TestProseAroundAMarkdownBlockIsDropped(t *testing.T) {
	if _, failure := Compile("Here is the script:\n```js\nreturn 1;\n```\nIt returns one.", Setting{IsObject: noObjects}); failure != nil {
		t.Error(failure)
	}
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

func mustCompile(t *testing.T, code string) *Script {
	t.Helper()
	script, failure := Compile(code, Setting{IsObject: func(name string) bool { return name == "crm" }})
	if failure != nil {
		t.Fatalf("%s: %v", code, failure)
	}
	return script
}

func TestUseOfAGlobal(t *testing.T) {
	for code, want := range map[string]struct{ needed, called, awaited bool }{
		`x + 1`:                            {needed: true},
		`if (x) f()`:                       {needed: true},
		`await x()`:                        {needed: true, called: true},
		`await x.a.b()`:                    {needed: true, called: true, awaited: true},
		`typeof x === "object" && x.f()`:   {called: true},
		`x = 1; x`:                         {},
		`for (x of []) x`:                  {},
		`[].map((x) => x.f()); ({x: 1}).x`: {},
		`x.f(); { var x }`:                 {},
		`{ let x; x.f() } x`:               {needed: true},
	} {
		s := mustCompile(t, code)
		if s.NeedsGlobal("x") != want.needed || s.Calls("x") != want.called || s.AwaitsMethodOf("x") != want.awaited {
			t.Errorf("%s: got %04b, want %+v", code, s.globals["x"], want)
		}
	}
}

func TestHooksStandOnlyWhereAMistakeCanHide(t *testing.T) {
	for code, want := range map[string][]Hook{
		`a + b; "a" + "b"; if (f()) [].forEach((x) => x)`: nil,
		"`by ${name}`":                  {Joined},
		`id === 9007199254740993`:       {Widened},
		`if (!crm.get()) f()`:           {Tested},
		`list.forEach(f)`:               {Each, Started, Finished, Same},
		`function g() { a.forEach(f) }`: {Each},
	} {
		if got := mustCompile(t, code).Hooks; !slices.Equal(got, want) {
			t.Errorf("%s: got the hooks %v, want %v", code, got, want)
		}
	}
}
