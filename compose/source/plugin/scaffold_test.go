package plugin

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"speedwave/compose/project"
	"speedwave/hub/upstream"
	"speedwave/workers/wrapper"
)

func TestScaffoldBuildsAndAnswers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "null")
	if err := Scaffold(dir, "null"); err != nil {
		t.Fatal(err)
	}
	m, err := Load(dir)
	if err != nil || m.Name != "null" {
		t.Fatalf("got %+v, %v", m, err)
	}
	// The template requires the versions that this module does, so they are at hand.
	program := filepath.Join(t.TempDir(), "plugin")
	build := exec.Command("go", "build", "-o", program, m.Go)
	build.Dir, build.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	w, err := wrapper.New(wrapper.Options{Command: []string{program}, Env: []string{m.Settings[0].Name + "=Ahoy"}})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(w)
	defer server.Close()
	defer w.Close()
	hub := upstream.New(server.URL+"/mcp", nil)
	defer hub.Close()
	result, failure := hub.Call(t.Context(), &upstream.Tool{Name: "greet"}, []byte(`{"name":"world"}`))
	if failure != nil || string(result.Value) != `{"greeting":"Ahoy, world!"}` {
		t.Errorf("got %s, %v", result.Value, failure)
	}
}

func TestScaffoldOverwritesNothing(t *testing.T) {
	dir := folder(t, "mine")
	if err := Scaffold(dir, "crm"); err == nil {
		t.Error("a folder with files was accepted")
	}
	if text, _ := os.ReadFile(filepath.Join(dir, ManifestFile)); string(text) != "mine" {
		t.Errorf("the manifest is now %q", text)
	}
	fresh := filepath.Join(dir, "fresh")
	if err := Scaffold(fresh, "My CRM"); err == nil || project.Present(fresh) {
		t.Errorf("a bad name gave %v", err)
	}
}
