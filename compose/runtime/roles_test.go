package runtime

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"speedwave/compose/internal/jsonfile"
	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/compose/source"
	"speedwave/hub/control"
	"speedwave/workers"
)

func example(t *testing.T) project.Project {
	t.Helper()
	p := project.Project{Home: project.Home(t.TempDir()), Name: "acme"}
	config := "workers:\n  a: {image: a, secrets: [KEY]}\n  b: {image: b}\n  c: {url: 'http://localhost:1'}\n"
	if project.WriteFile(p.ConfigFile(), []byte(config)) != nil || p.Create() != nil || p.StoreSecret("a", "KEY", []byte("1")) != nil {
		t.Fatal("cannot make the project")
	}
	return p
}

func place(t *testing.T, p project.Project, isolate bool) *Roles {
	t.Helper()
	config, err := source.Load(p, workers.Builtins())
	if err != nil {
		t.Fatal(err)
	}
	roles, err := Place(Deployment{Project: p, Plan: plan.Build(config, "http://localhost:9", "")}, isolate)
	if err != nil || roles.Seal() != nil || roles.Write() != nil || roles.Prune() != nil {
		t.Fatal("cannot place the roles: ", err)
	}
	return roles
}

func TestOnlyARoleWhoseInputChangedIsRestarted(t *testing.T) {
	p := example(t)
	for name, tt := range map[string]struct {
		change    func() error
		restarted []string
	}{
		"a secret":          {func() error { return p.StoreSecret("a", "KEY", []byte("22")) }, []string{"worker_a"}},
		"pins":              {func() error { return p.SavePins("b", project.Pins{}) }, nil},
		"a replaced folder": {func() error { return os.Rename(p.AuditDir(), p.AuditDir()+".old") }, []string{plan.Hub, plan.Proxy}},
	} {
		before := place(t, p, true)
		if err := tt.change(); err != nil {
			t.Fatal(err)
		}
		var restarted []string
		for _, role := range place(t, p, true).All {
			if role.Stamp != before.Named(role.Name).Stamp {
				restarted = append(restarted, role.Name)
			}
		}
		if !slices.Equal(restarted, tt.restarted) {
			t.Errorf("%s restarts %q", name, restarted)
		}
	}
}

func TestTheHubIsToldItsWorkersAndNoSecret(t *testing.T) {
	p := example(t)
	if err := p.SavePins("b", project.Pins{}); err != nil {
		t.Fatal(err)
	}
	roles := place(t, p, false)
	hub, err := jsonfile.Read[control.HubConfig](filepath.Join(Folder(p, plan.Hub), LiveFile))
	token, _ := p.Key(project.ClientToken)
	if err != nil || hub.Revision != roles.Revision || hub.ClientTokenHash != control.HashToken(token) {
		t.Fatalf("got %+v, %v", hub, err)
	}
	if a, b, c := hub.Workers[0], hub.Workers[1], hub.Workers[2]; a.Pinned || !b.Pinned || a.Via != "unix:a.sock" || !a.Own || c.Own || c.Via != Outside {
		t.Errorf("got %+v", hub.Workers)
	}
	if spec, _ := WrittenSpec(p, plan.Hub); spec.TokensDir != "" || spec.KeyDir != p.KeyDir() {
		t.Errorf("the hub has %+v", spec)
	}
}
