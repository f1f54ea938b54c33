package compose

import (
	"slices"
	"strings"
	"testing"

	"speedwave/compose/plan"
	"speedwave/compose/project"
)

func TestMountsAreReadAsPeopleTypeThem(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	apply := func(old project.Worker, request WorkerRequest) project.Worker {
		t.Helper()
		worker, _, err := request.applyTo(old, map[string]string{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return worker
	}
	image := project.Worker{Image: "crm"}
	lent := apply(image, WorkerRequest{Worker: project.Worker{Mounts: []string{"~:rw"}}})
	if !slices.Equal(lent.Mounts, []string{home + ":rw"}) {
		t.Errorf("~:rw became %q", lent.Mounts)
	}
	if left := apply(lent, WorkerRequest{Unset: lent.Mounts}).Mounts; len(left) > 0 {
		t.Errorf("%q stayed", left)
	}

	asForDocker := apply(image, WorkerRequest{Worker: project.Worker{Mounts: []string{home + ":/data"}}})
	in := plan.Input{Project: project.Project{Home: project.Home(t.TempDir()), Name: "acme"}, Config: project.Config{Workers: map[string]project.Worker{"crm": asForDocker}}}
	if _, err := plan.Trial(in, "crm"); err == nil || !strings.Contains(err.Error(), "at the same path") {
		t.Errorf("HOST:CONTAINER gave %v", err)
	}
}

func TestAPackageGetsRelativePathsInFull(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	request := WorkerRequest{Worker: project.Worker{NPX: "files", Command: []string{".", "--root=./", "./missing", "stdio"}}}
	worker, _, err := request.applyTo(project.Worker{}, map[string]string{}, nil)
	if want := []string{dir, "--root=" + dir, "./missing", "stdio"}; err != nil || !slices.Equal(worker.Command, want) {
		t.Errorf("got %q, %v; want %q", worker.Command, err, want)
	}
}

func TestAProxyOfItsOwnIsASurpriseOnlyInAContainer(t *testing.T) {
	worker := project.Worker{NPX: "files", Settings: map[string]string{"https_proxy": "http://127.0.0.1:9"}}
	if contained, local := surprises(worker, project.Docker), surprises(worker, project.Local); len(contained) != 1 || len(local) != 0 {
		t.Errorf("in a container: %q; as a process: %q", contained, local)
	}
}
