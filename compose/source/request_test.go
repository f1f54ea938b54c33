package source

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"speedwave/workers"
)

type texts = map[string]string

func apply(t *testing.T, entry *yaml.Node, request Request) Outcome {
	t.Helper()
	request.Name = "crm"
	outcome, err := request.Apply(entry, nil, workers.Builtins())
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func TestAFlagSetsTheFieldOfItsName(t *testing.T) {
	for _, tt := range []struct {
		old     string
		request Request
		want    string
	}{
		{"", Request{Fields: texts{"image": "1.10", "port": "80"}, Command: []string{"true"}}, "image: \"1.10\"\ncommand: [\"true\"]\nport: 80\n"},
		{"{npx: a@1, bin: a, port: 80}", Request{Fields: texts{"base-image": "node"}}, "npx: a@1\nbin: a\nbase_image: node\nport: 80\n"},
		{"{npx: a@1, bin: a}", Request{Fields: texts{"npx": "a@2"}}, "npx: a@2\n"},
		{"{url: 'http://a.example', oauth: true}", Request{Fields: texts{"oauth": "false"}}, "url: http://a.example\n"},
		{"image: a", Request{Fields: texts{"oauth": "true"}}, "oauth: has no effect"},
		{"image: a", Request{Fields: texts{"type": "os"}}, "cannot change to another kind"},
		{"url: http://a.example", Request{Command: []string{"a"}}, "command: has no effect"},
	} {
		var entry *yaml.Node
		if tt.old != "" {
			entry = read(t, tt.old).Entry()
		}
		outcome, err := tt.request.Apply(entry, nil, workers.Builtins())
		if err != nil && !strings.Contains(err.Error(), tt.want) || err == nil && written(outcome.Worker) != tt.want {
			t.Errorf("%+v: got %v, %+v", tt, err, outcome.Worker.Source)
		}
	}
}

func TestALoginInABuiltInsURLMovesToTheSecrets(t *testing.T) {
	outcome := apply(t, nil, Request{
		Fields: texts{"type": "redmine"}, Secrets: texts{"api_key": "made-up"},
		Grants: Grants{Settings: texts{"host_url": "https://kim:plum@redmine.example/a"}},
	})
	if entry := written(outcome.Worker); !strings.Contains(entry, "host_url: https://redmine.example/a\n") {
		t.Errorf("the entry is %s", entry)
	}
	if got := outcome.Secrets["Authorization"]; got != "Basic a2ltOnBsdW0=" || !slices.Contains(outcome.Given, "Authorization") {
		t.Errorf("the secret is %q, and %v were given", got, outcome.Given)
	}
}

func TestMountsAreReadAsPeopleTypeThem(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	image := read(t, "image: crm").Entry()
	lent := apply(t, image, Request{Grants: Grants{Mounts: []string{"~:rw"}}}).Worker
	if !slices.Equal(lent.Mounts, []string{home + ":rw"}) {
		t.Errorf("~:rw became %q", lent.Mounts)
	}
	if left := apply(t, lent.Entry(), Request{Unset: lent.Mounts}).Worker.Mounts; len(left) > 0 {
		t.Errorf("%q stayed", left)
	}
	asForDocker := apply(t, image, Request{Grants: Grants{Mounts: []string{home + ":/data"}}}).Worker
	if err := asForDocker.CheckFiles(); err == nil || !strings.Contains(err.Error(), "at the same path") {
		t.Errorf("HOST:CONTAINER gave %v", err)
	}
}

func TestAPackageGetsRelativePathsInFull(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	worker := apply(t, nil, Request{Fields: texts{"npx": "files"}, Command: []string{".", "--root=./", "./missing", "stdio"}}).Worker
	if got, want := worker.Build().Args, []string{dir, "--root=" + dir, "./missing", "stdio"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPlaceholderThatNothingFillsIsNamed(t *testing.T) {
	request := Request{Fields: texts{"image": "a"}, Command: []string{"--a=${KEY}", "--b=${OTHER}"}, Secrets: texts{"key": "x"}}
	if notes := apply(t, nil, request).Notes; len(notes) != 1 || !strings.Contains(notes[0], "no secret OTHER") {
		t.Errorf("got %q", notes)
	}
}
