package inspect

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"speedwave/compose/project"
	"speedwave/compose/runtime"
)

// stopped returns a project in the local runtime that is down.
func stopped(t *testing.T, config string) project.Project {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_HOST", "unix://"+t.TempDir()+"/no-engine.sock")
	t.Chdir(t.TempDir())
	p := project.Project{Home: project.Home(t.TempDir()), Name: "acme"}
	if project.WriteFile(p.ConfigFile(), []byte(config)) != nil || p.Create() != nil || p.SaveState(project.State{Version: 1, Runtime: "local"}) != nil {
		t.Fatal("cannot make the project")
	}
	return p
}

func TestTheDoctorNamesEachFaultWithItsFix(t *testing.T) {
	p := stopped(t, "workers:\n  crm: {command: [server], secrets: [KEY], settings: {DB_PASS: sesame}}\n")
	if err := os.Chmod(p.KeyFile(project.ClientToken), 0o644); err != nil {
		t.Fatal(err)
	}
	var all string
	Doctor(t.Context(), p, func(f Finding) { all += fmt.Sprintf("%s %s: %s\n", f.Verdict, f.Check, f.Text) })
	for _, want := range []string{
		"note engine: no Docker Engine", "fail permissions: other users may open", "--move-secrets", "fail worker crm: cannot start: its secret KEY is missing",
		"note isolation: the local runtime does not isolate",
	} {
		if !strings.Contains(all, want) {
			t.Errorf("want %q in:\n%s", want, all)
		}
	}
}

func TestOnlyAChangeOfMeaningPutsAProjectOutOfStep(t *testing.T) {
	p := stopped(t, "workers: {crm: {image: a, port: 80}}")
	config, err := Config(p)
	if err != nil || project.WriteFile(AppliedFile(p), Fingerprint(p, config)) != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"# ours\nworkers:\n  crm: {Port: 80, image: a}": false, "workers: {crm: {image: a, port: 81}}": true, "workers: {crm: {npx: a, port: 80}}": true,
		"workers: {crm: {image: a, port: 80, read_only: true}}": true, "{workers: {crm: {image: a, port: 80}}, pii: {keywords: [kestrel]}}": true,
	} {
		if err := project.WriteFile(p.ConfigFile(), []byte(text)); err != nil {
			t.Fatal(err)
		}
		if config, err := Config(p); err != nil || OutOfStep(p, config) != want {
			t.Errorf("%s: %v, want %t", text, err, want)
		}
	}
}

func TestAWorkersLogHasItsRefusalsInTheOrderOfTime(t *testing.T) {
	p := stopped(t, "workers: {crm: {image: a}}")
	line := func(second int, rest string) string {
		return fmt.Sprintf(`{"time":"2027-01-01T00:00:0%dZ","level":"warn",%s}`+"\n", second, rest)
	}
	for service, log := range map[string]string{
		"worker_crm": line(1, `"message":"started"`) + line(3, `"message":"ended","code":1`) + "a trace\n",
		runtime.Gate: line(2, `"about":"crm","message":"refused"`) + line(2, `"about":"other","message":"not ours"`),
	} {
		if os.MkdirAll(runtime.Folder(p, service), 0o700) != nil || project.WriteFile(p.Path("logs", service+".log"), []byte(log)) != nil {
			t.Fatal("cannot write the log")
		}
	}
	var got []string
	err := Logs(t.Context(), p, "crm", false, func(line LogLine) { got = append(got, line.Text) })
	if want := "started|refused|ended code=1|a trace"; err != nil || strings.Join(got, "|") != want {
		t.Errorf("got %q, %v", got, err)
	}
}
