package model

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
)

var update = flag.Bool("update", false, "rewrite the golden file")

// example has a built-in, a third party's image named like the hub, and two workers that need no container.
func example(t *testing.T) (*types.Project, Setting) {
	t.Helper()
	p := project.Project{Home: project.Home(filepath.Join(t.TempDir(), "$home")), Name: "acme"}
	if p.Create() != nil || p.StoreSecret("redmine", "api_key", []byte("x")) != nil {
		t.Fatal("cannot make the project")
	}
	in := plan.Input{
		Project: p, State: project.State{Port: 4000, ProxyPort: 20001, BridgePort: 20002, ProviderURL: "http://127.0.0.1:9"},
		Config: project.Config{Workers: map[string]project.Worker{
			"redmine": {Type: "redmine", Settings: map[string]string{"host_url": "http://localhost:3000"}},
			"hub":     {Image: "example/server"}, "os": {Type: "os"}, "open": {URL: "http://localhost:3001"},
		}},
		Programs: map[string]plan.Program{"hub": {Image: "example/server", Command: []string{"serve"}}},
		Subnets:  map[string]netip.Prefix{},
	}
	for i, name := range plan.Networks(in.Config) {
		in.Subnets[name] = netip.MustParsePrefix(fmt.Sprintf("10.251.0.%d/29", 8*i))
	}
	built, err := plan.Build(in)
	if err != nil {
		t.Fatal(err)
	}
	return Build(built, Engine{
		User: "1000:1000", CPUs: 2, Image: "speedwave:test", Entrypoint: []string{"/speedwave"},
		WrapperDir: p.Path("generated", "wrapper", "test"), WrapperEntrypoint: []string{WrapperPath + "/speedwave"},
	}), Setting{Project: p, Socket: "/srv/engine/docker.sock"}
}

func TestTheComposeFile(t *testing.T) {
	stack, setting := example(t)
	file, err := File(stack)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := loader.LoadWithContext(t.Context(), types.ConfigDetails{WorkingDir: stack.WorkingDir, ConfigFiles: []types.ConfigFile{{Filename: "compose.yml", Content: file}}})
	if err != nil {
		t.Fatal(err)
	}
	if err := Check(loaded, setting); err != nil {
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
	if err := first.CheckLoan(t.TempDir()); err != nil {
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
		{"gate", "only workers may be lent", mount(project.Project.KeyDir, true)},
		{"mcp_hub", "internal networks only", func(s *service, _ project.Project) { s.Networks[plan.Edge] = nil }},
		{"mcp_hub", "only workers may be lent", mount(tokens("redmine"), true)},
		{"mcp_redmine", "with the hub and the gate only", func(s *service, _ project.Project) { s.Networks["worker_hub"] = nil }},
		{"mcp_redmine", "has to be read-only", mount(tokens("redmine"), false)},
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
		if err := Check(stack, setting); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.service, err, c.want)
		}
	}
}

func TestOnlyALimitThatTheEngineLacksIsExcused(t *testing.T) {
	stack, setting := example(t)
	gate := stack.Services["gate"]
	gate.CPUS = 0
	stack.Services["gate"] = gate
	for unenforced, excused := range map[Unenforced]bool{{CPU: true}: true, {Memory: true, Processes: true}: false} {
		setting.Unenforced = unenforced
		if err := Check(stack, setting); (err == nil) != excused {
			t.Errorf("without a CPU limit, on an engine with %+v unenforced: %v", unenforced, err)
		}
	}
}
