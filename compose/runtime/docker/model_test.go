package docker

import (
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/google/go-cmp/cmp"

	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
	"speedwave/workers"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// example has a built-in, a third party's image named like the hub, and two workers that need no container.
func example(t *testing.T) (*types.Project, setting) {
	t.Helper()
	p := project.Project{Home: project.Home(filepath.Join(t.TempDir(), "$home")), Name: "acme"}
	const entries = `workers:
  redmine: {settings: {host_url: 'http://localhost:3000'}}
  hub: {image: example/server}
  os:
  open: {url: 'http://localhost:3001'}
`
	if project.WriteFile(p.ConfigFile(), []byte(entries)) != nil || p.Create() != nil {
		t.Fatal("cannot make the project")
	}
	config, err := source.Load(p, workers.Builtins())
	if err != nil {
		t.Fatal(err)
	}
	d := runtime.Deployment{
		Project: p, State: project.State{Port: 4000, ProxyPort: 20001, BridgePort: 20002}, Plan: plan.Build(config, "http://127.0.0.1:9", "http://127.0.0.1:9"),
		Programs: map[string]runtime.Program{"hub": {Image: "example/server", Command: []string{"serve"}}},
	}
	subnets := map[string]netip.Prefix{}
	for i, name := range networkNames(d.Plan) {
		subnets[name] = netip.MustParsePrefix(fmt.Sprintf("10.251.0.%d/29", 8*i))
	}
	w, err := wire(d, subnets)
	if err != nil {
		t.Fatal(err)
	}
	return w.model(facts{
		User: "1000:1000", CPUs: 2, Image: "speedwave:test", Entrypoint: []string{"/speedwave"},
		WrapperDir: p.Path("generated", "wrapper", "test"), WrapperEntrypoint: []string{runtime.WrapperPath + "/speedwave"},
	}), setting{Project: p, Socket: "/srv/engine/docker.sock"}
}

func TestTheComposeFile(t *testing.T) {
	stack, setting := example(t)
	file, err := composeFile(stack)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := loader.LoadWithContext(t.Context(), types.ConfigDetails{WorkingDir: stack.WorkingDir, ConfigFiles: []types.ConfigFile{{Filename: "compose.yml", Content: file}}})
	if err != nil {
		t.Fatal(err)
	}
	if err := checkHardening(loaded, setting); err != nil {
		t.Errorf("as Compose reads it, the file breaks the rules: %v", err)
	}

	got := strings.ReplaceAll(string(file), strings.ReplaceAll(string(setting.Project.Home), "$", "$$"), "~/.speedwave")
	got = regexp.MustCompile(`stamp: .*`).ReplaceAllString(got, "stamp: STAMP")
	const golden = "testdata/compose.yml"
	if *update {
		if err := project.WriteFile(golden, []byte(got)); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(golden)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("the file changed; if that is intended, run the test with -update:\n%s", diff)
	}
}

func TestEachHardeningRuleCanBeBroken(t *testing.T) {
	_, first := example(t)
	link := filepath.Join(t.TempDir(), "innocent")
	type service = types.ServiceConfig
	mount := func(source func(project.Project) string, readOnly bool) func(*service, project.Project) {
		return func(s *service, p project.Project) {
			s.Volumes = append(s.Volumes, types.ServiceVolumeConfig{Type: types.VolumeTypeBind, Source: source(p), ReadOnly: readOnly})
		}
	}
	tokens := func(worker string) func(project.Project) string {
		return func(p project.Project) string { return p.TokensDir(worker) }
	}
	path := func(path string) func(project.Project) string { return func(project.Project) string { return path } }
	if err := runtime.CheckLoan(first.Project.Home, t.TempDir()); err != nil {
		t.Errorf("an ordinary folder cannot be lent: %v", err)
	}
	for _, c := range []struct {
		service, want string
		change        func(*service, project.Project)
	}{
		{"gate", "read-only root", func(s *service, _ project.Project) { s.ReadOnly = false }},
		{"gate", "drop all capabilities", func(s *service, _ project.Project) { s.CapAdd = []string{"NET_RAW"} }},
		{"gate", "drop all capabilities", func(s *service, _ project.Project) { s.Privileged = true }},
		{"gate", "only security option", func(s *service, _ project.Project) { s.SecurityOpt = append(s.SecurityOpt, "seccomp=unconfined") }},
		{"gate", "not run as root", func(s *service, _ project.Project) { s.User = "0:1000" }},
		{"gate", "limits on memory", func(s *service, _ project.Project) { s.PidsLimit = 0 }},
		{"gate", "restart unless stopped", func(s *service, _ project.Project) { s.Restart = "no" }},
		{"gate", "rotate its log", func(s *service, _ project.Project) { s.Logging = nil }},
		{"gate", "share no namespace", func(s *service, _ project.Project) { s.Pid = "host" }},
		{"gate", "127.0.0.1 only", func(s *service, _ project.Project) { s.Ports[0].HostIP = "" }},
		{"gate", "may be lent a folder", mount(project.Project.KeyDir, true)},
		{"mcp_hub", "internal networks only", func(s *service, _ project.Project) { s.Networks[edge] = nil }},
		{"mcp_hub", "may be lent a folder", mount(tokens("redmine"), true)},
		{"mcp_redmine", "with the hub and the gate only", func(s *service, _ project.Project) { s.Networks["worker_hub"] = nil }},
		{"mcp_redmine", "has to be read-only", mount(tokens("redmine"), false)},
		{"mcp_redmine", "has to be read-only", mount(func(p project.Project) string { return p.Path("generated", "notes", "other") }, false)},
		{"mcp_redmine", "every worker's credentials", mount(tokens("redmine-2"), true)},
		{"mcp_redmine", "every worker's credentials", mount(project.Project.AuditDir, true)},
		{"mcp_redmine", "every worker's credentials", mount(path("/"), true)},
		{"mcp_redmine", "every worker's credentials", mount(func(p project.Project) string { _ = os.Symlink(string(p.Home), link); return link }, true)},
		{"mcp_redmine", "take over the machine", mount(path("/srv/engine"), true)},
		{"mcp_redmine", "take over the machine", mount(path("/run/user"), true)},
	} {
		stack, setting := example(t)
		changed := stack.Services[c.service]
		c.change(&changed, setting.Project)
		stack.Services[c.service] = changed
		if err := checkHardening(stack, setting); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.service, err, c.want)
		}
	}
}

func TestAnAgentsContainerIsHeldToItsOwnRules(t *testing.T) {
	_, setting := example(t)
	p, s := setting.Project, site{project: setting.Project, name: "speedwave_acme"}
	around := runtime.Mount{Source: filepath.Dir(string(p.Home)), Target: filepath.Dir(string(p.Home)), Writable: true}
	cover := runtime.Mount{Source: p.Path("generated", "empty"), Target: string(p.Home)}
	for _, c := range []struct {
		want, network, log string
		mounts             []runtime.Mount
	}{
		{"", none, none, []runtime.Mount{around, cover, {Source: runtime.AgentHome(p), Writable: true}}},
		{"no network and no log", "bridge", none, nil},
		{"no network and no log", none, "json-file", nil},
		{"every worker's credentials", none, none, []runtime.Mount{around}},
		{"every worker's credentials", none, none, []runtime.Mount{cover, {Source: p.KeyDir()}}},
		{"take over the machine", none, none, []runtime.Mount{{Source: "/srv"}}},
	} {
		session := runtime.Session{Mounts: c.mounts, Limits: gateLimits}
		service := s.agentService(session, facts{User: "1000:1000", CPUs: 2})
		service.NetworkMode, service.Logging.Driver = c.network, c.log
		err := checkHardening(&types.Project{Services: types.Services{service.Name: service}}, setting)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestOnlyALimitThatTheEngineLacksIsExcused(t *testing.T) {
	stack, setting := example(t)
	gate := stack.Services["gate"]
	gate.CPUS = 0
	stack.Services["gate"] = gate
	for lacking, excused := range map[unenforced]bool{{CPU: true}: true, {Memory: true, Processes: true}: false} {
		setting.unenforced = lacking
		if err := checkHardening(stack, setting); (err == nil) != excused {
			t.Errorf("without a CPU limit, on an engine with %+v unenforced: %v", lacking, err)
		}
	}
}
