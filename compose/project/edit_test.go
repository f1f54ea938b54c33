package project

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"speedwave/hub/policy"
)

func entry(fields string) *yaml.Node {
	var document yaml.Node
	_ = yaml.Unmarshal([]byte(fields), &document)
	return document.Content[0]
}

func replace(p Project, name string, worker *yaml.Node) error {
	config, err := p.Config()
	if err == nil {
		_, err = p.Apply(Edit{Name: name, Old: config.Entry(name), New: worker})
	}
	return err
}

func save(p Project, name, worker string) error { return replace(p, name, entry(worker)) }
func remove(p Project, name string) error       { return replace(p, name, nil) }

func TestUndoTakesBackOnlyItsOwnEdit(t *testing.T) {
	const before = "workers:\n    bank:   {url: 'http://localhost:1'}\n"
	add := Edit{Name: "crm", New: entry("url: http://localhost:2"), AddRules: []policy.Rule{{Worker: "crm", Action: policy.Ask}}}
	for name, tt := range map[string]struct {
		meanwhile   func(string) string
		has, lacks  string
		wantFailure bool
	}{
		"nothing":            {func(s string) string { return s }, before, "crm", false},
		"a rule":             {func(s string) string { return s + "    - {worker: bank, action: deny}\n" }, "action: deny", "crm", false},
		"an older buffer":    {func(string) string { return before + "policy: {read_only: true}\n" }, "read_only", "crm", false},
		"the entry itself":   {func(s string) string { return strings.Replace(s, ":2", ":3", 1) }, ":3", ":2", true},
		"a file in mid-edit": {func(s string) string { return s + "pii: [" }, "pii: [", "\x00", true},
	} {
		p := withConfig(t, before)
		undo, err := p.Apply(add)
		if err != nil || WriteFile(p.ConfigFile(), []byte(tt.meanwhile(contents(t, p.ConfigFile())))) != nil {
			t.Fatal(name, err)
		}
		err = undo()
		if got := contents(t, p.ConfigFile()); (err != nil) != tt.wantFailure || !strings.Contains(got, tt.has) || strings.Contains(got, tt.lacks) {
			t.Errorf("%s: %v, and the file is\n%s", name, err, got)
		}
	}
}

func TestAnEntryThatChangedSinceItWasReadIsNotOverwritten(t *testing.T) {
	p := withConfig(t, "workers:\n  crm: {url: 'http://localhost:1'}\n")
	old := entry("url: http://localhost:1")
	if err := save(p, "crm", "{url: 'http://localhost:1', read_only: true}"); err != nil {
		t.Fatal(err)
	}
	if _, err := p.Apply(Edit{Name: "crm", Old: old, New: entry("url: http://localhost:2")}); err == nil || !strings.Contains(err.Error(), "edited meanwhile") {
		t.Errorf("got %v", err)
	}
}

func TestANewRuleStandsBeforeLaxerOnesOnly(t *testing.T) {
	p := withConfig(t, "policy:\n  rules:\n    - {worker: other, action: allow}\n    - {type: delete, action: deny}\n    - {type: write, action: ask}\n    - {action: allow}\n")
	rules := []policy.Rule{{Worker: "crm", Tool: "a", Action: policy.Ask}, {Worker: "crm", Tool: "b", Action: policy.Deny}, {Worker: "crm", Tool: "c", Action: policy.Allow}}
	for range 2 { // the second time adds nothing
		if _, err := p.Apply(Edit{Name: "crm", AddRules: rules}); err != nil {
			t.Fatal(err)
		}
	}
	config, _ := p.Config()
	var got string
	for _, rule := range config.Policy.Rules {
		got += rule.Tool + ":" + string(rule.Action) + " "
	}
	if want := ":allow :deny b:deny :ask a:ask :allow c:allow "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Wherever comments stand between the entries, removing the workers in any order leaves them all in a valid file.
func TestRemovingWorkersKeepsTheCommentsAroundThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		config, comments := "workers:\n", 0
		between := func() {
			for range random.IntN(3) {
				config += strings.Repeat("\n", random.IntN(2)) + strings.Repeat("  ", random.IntN(4)) + fmt.Sprintf("# note %d.\n", comments) + strings.Repeat("\n", random.IntN(2))
				comments++
			}
		}
		for i := range 3 {
			between()
			config += fmt.Sprintf("  w%d:\n    url: http://localhost:1\n", i) + []string{"", "    allow_hosts:\n      - a.example\n", "    limits:\n      pids: 64\n"}[random.IntN(3)]
		}
		between()
		config += []string{"", "policy:\n  read_only: true\n"}[random.IntN(2)]
		p := withConfig(t, config)
		for _, i := range random.Perm(3) {
			if err := remove(p, fmt.Sprint("w", i)); err != nil {
				t.Fatalf("%v in\n%s", err, config)
			}
			for n := range comments {
				if got := contents(t, p.ConfigFile()); !strings.Contains(got, fmt.Sprintf("# note %d.", n)) {
					t.Fatalf("removing w%d from\n%s\nleft\n%s", i, config, got)
				}
			}
		}
	}
}

func TestAnEmptySectionKeepsItsCommentWhenItIsFilled(t *testing.T) {
	p := withConfig(t, "workers: {} # ask Ann\npolicy:\n  rules: [] # none yet\n")
	_, err := p.Apply(Edit{Name: "crm", New: entry("url: http://localhost:2"), AddRules: []policy.Rule{{Worker: "crm", Action: policy.Ask}}})
	if got := contents(t, p.ConfigFile()); err != nil || !strings.Contains(got, "# ask Ann") || !strings.Contains(got, "# none yet") {
		t.Errorf("%v, and the file is\n%s", err, got)
	}
}
