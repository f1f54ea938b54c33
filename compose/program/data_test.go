package program

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"speedwave/compose/project"
)

func TestDataBesideTheCodeOutlastsEachUpgrade(t *testing.T) {
	m := Maker{Project: project.Project{Home: project.Home(t.TempDir()), Name: "acme"}}
	write := func(dir, file, text string, at time.Time) {
		t.Helper()
		if path := filepath.Join(dir, file); project.WriteFile(path, []byte(text)) != nil || os.Chtimes(path, at, at) != nil {
			t.Fatal("cannot write ", path)
		}
	}
	const code, data = "node_modules/memory/index.js", "node_modules/memory/graph.jsonl"
	var old project.Worker
	var kept string
	for i, spec := range []string{"memory@1", "memory@2", "memory@3"} {
		now, installed := project.Worker{NPX: spec}, time.Now().Add(time.Duration(i-5)*time.Hour)
		err := m.stage("memory", func(dir string) (project.Worker, string, error) {
			write(dir, code, spec, installed)
			write(dir, "package.json", "{}", installed)
			return now, "", nil
		})
		if i == 0 {
			write(m.folder("memory", now), data, "a year of notes", installed.Add(time.Minute))
		}
		if err != nil {
			t.Fatal(err)
		}
		if kept, err = m.KeepData("memory", old, now); err != nil {
			t.Fatal(err)
		}
		m.Discard(t.Context(), "memory", old, now)
		old = now
	}
	for path, want := range map[string]string{
		filepath.Join(m.folder("memory", old), code): "memory@3", filepath.Join(m.folder("memory", old), data): "a year of notes",
		filepath.Join(kept, data): "a year of notes", filepath.Join(kept, code): "",
	} {
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
}
