package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func snapshot(t *testing.T, home Home) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(string(home), func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); path != string(home) && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		if !entry.IsDir() {
			files[path] = contents(t, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestACheckpointUndoesAChange(t *testing.T) {
	p := Project{Home: Home(t.TempDir()), Name: "acme"}
	change := func(secret string) {
		for _, err := range []error{
			p.Create(), p.ReplaceSecrets("crm", map[string]string{secret: "x", "token": secret}), p.RecordHosts("crm", []string{secret}, nil),
			p.SavePins("crm", Pins{secret: {}}), p.SaveState(State{Version: 1, ProviderURL: secret}),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, state := range []string{"a new project", "one that exists"} {
		before := snapshot(t, p.Home)
		restore, err := p.Checkpoint("crm")
		if err != nil {
			t.Fatal(err)
		}
		change("new")
		if err := restore(); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(before, snapshot(t, p.Home)); diff != "" {
			t.Errorf("%s: %s", state, diff)
		}
		change("old")
	}
}

func TestACheckpointNeverDeletesTheKeysOfAProjectThatLostItsConfig(t *testing.T) {
	p := Project{Home: Home(t.TempDir()), Name: "acme"}
	if p.Create() != nil || os.RemoveAll(p.Path()) != nil {
		t.Fatal("cannot prepare the project")
	}
	before := snapshot(t, p.Home)
	restore, err := p.Checkpoint("crm")
	if err != nil || p.Create() != nil || restore() != nil {
		t.Fatal("cannot change the project and undo that: ", err)
	}
	if diff := cmp.Diff(before, snapshot(t, p.Home)); diff != "" {
		t.Error(diff)
	}
}

func TestASecretIsReadAsPeopleSaveIt(t *testing.T) {
	for saved, want := range map[string]string{
		"abc": "abc", "\t abc \r\n": "abc", "\ufeffabc\n": "abc", "\xff\xfea\x00b\x00c\x00\r\x00\n\x00": "abc", "line\nline\n": "line\nline",
		"\r\n": "", "a\x00b": "", strings.Repeat("a", maxSecret+1): "",
	} {
		if got, err := ReadSecret(strings.NewReader(saved)); got != want || (err == nil) != (want != "") {
			t.Errorf("%.20q gave %.20q, %v", saved, got, err)
		}
	}
}

func TestFilesOfANewerReleaseAreLeftAlone(t *testing.T) {
	p := withConfig(t, clean)
	if WriteFile(p.stateFile(), []byte(`{"version":2}`)) != nil || WriteFile(p.pinsFile("crm"), []byte(`{"version":2}`)) != nil {
		t.Fatal("cannot write the files")
	}
	_, stateErr := p.State()
	_, pinsErr := p.Pins("crm")
	for _, err := range []error{stateErr, pinsErr} {
		if err == nil || !strings.Contains(err.Error(), "newer Speedwave") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFailedAttemptKeepsAnEditMadeMeanwhile(t *testing.T) {
	p := withConfig(t, clean)
	const edited = "version: 1 # edited\n"
	restore, err := p.Checkpoint("crm")
	if err != nil || WriteFile(p.ConfigFile(), []byte(edited)) != nil || restore() != nil {
		t.Fatal("cannot edit the config and undo the attempt: ", err)
	}
	if got, _ := os.ReadFile(p.ConfigFile()); string(got) != edited {
		t.Errorf("the config is %q", got)
	}
}

func TestHostsOfFormat1(t *testing.T) {
	p := withConfig(t, clean)
	const frozen = `{"version": 1, "secrets": {"api_key": ["https://a.example"]}}`
	if WriteFile(p.hostsFile("crm"), []byte(frozen)) != nil || p.StoreSecret("crm", "api_key", []byte("x")) != nil {
		t.Fatal("cannot write the files")
	}
	origins := []string{"https://b.example"}
	hosts, err := p.SecretHosts("crm", origins)
	if move := hosts.Moved(origins); err != nil || move == nil || *move != (Move{"api_key", "https://a.example", "https://b.example"}) {
		t.Errorf("got %v, %v", move, err)
	}
}
