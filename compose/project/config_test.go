package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func withConfig(t *testing.T, config string) Project {
	t.Helper()
	p := Project{Home: Home(t.TempDir()), Name: "acme"}
	if err := WriteFile(p.ConfigFile(), []byte(config)); err != nil {
		t.Fatal(err)
	}
	return p
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const clean = `version: 1
workers:
  redmine:
    type: redmine
    settings:
      host_url: https://redmine.example.com
    allow_hosts:
      - files.example.com
    read_only: true
`

func TestAnEditKeepsWhatPeopleWrote(t *testing.T) {
	const before = `# Ours.
version: 1
workers:
  # The tracker.
  redmine:
    type: redmine
    settings:
      host_url: https://old.example.com # moved soon
    allow_hosts:
      - files.example.com # attachments
policy:
  read_only: true # until Monday
`
	p := withConfig(t, before)
	const worker = "type: redmine\nsettings:\n  host_url: https://new.example.com\nallow_hosts: [files.example.com, '*.example.org']"
	for _, err := range []error{save(p, "redmine", worker), save(p, "no", "url: http://localhost:1"), remove(p, "no")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	want := strings.NewReplacer("old.", "new.", "# attachments\n", "# attachments\n      - '*.example.org'\n").Replace(before)
	if diff := cmp.Diff(want, contents(t, p.ConfigFile())); diff != "" {
		t.Error(diff)
	}
}

func TestAWorkerCanBeAddedToAnyValidFile(t *testing.T) {
	for _, config := range []string{"", "# only a note\n", "workers:\n", "workers: {}\n", "Workers:\n  os:\n", newConfig} {
		p := withConfig(t, config)
		if err := save(p, "crm", `command: [/bin/crm, "true", "a: b"]`); err != nil {
			t.Fatalf("%q: %v", config, err)
		}
		saved, err := p.Config()
		if err != nil || !SameEntry(saved.Entry("crm"), entry(`command: [/bin/crm, "true", "a: b"]`)) || strings.Count(contents(t, p.ConfigFile()), "#") != strings.Count(config, "#") {
			t.Errorf("%q became\n%s%v", config, contents(t, p.ConfigFile()), err)
		}
	}
}

func TestALinkedConfigStaysALink(t *testing.T) {
	p := withConfig(t, clean)
	kept := filepath.Join(t.TempDir(), "speedwave.yml")
	if os.Rename(p.ConfigFile(), kept) != nil || os.Symlink(kept, p.ConfigFile()) != nil || remove(p, "redmine") != nil {
		t.Fatal("cannot link and edit the config")
	}
	if strings.Contains(contents(t, kept), "redmine") {
		t.Error("the linked file was not edited")
	}
}
