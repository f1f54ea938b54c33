package agent

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
)

// desk makes a working folder, and returns a project beside it with the given config, in which $ is their parent.
func desk(t *testing.T, config string, files ...string) (root string, p project.Project) {
	root = project.Resolved(t.TempDir())
	p = project.Project{Home: project.Home(filepath.Join(root, "home")), Name: "acme"}
	err := errors.Join(project.WriteFile(p.ConfigFile(), []byte(strings.ReplaceAll(config, "$", root))), os.Mkdir(root+"/work", 0o700))
	for _, file := range files {
		err = errors.Join(err, project.WriteFile(filepath.Join(root, file), nil))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(root + "/work")
	return root, p
}

func lent(t *testing.T, p project.Project) (*view, error) {
	config, err := source.Load(p, nil)
	if err != nil {
		t.Fatal(err)
	}
	return lend(p, config, nil, runtime.Silence{})
}

func TestAFolderWithAHostCommandsCodeIsRefused(t *testing.T) {
	for entry, refused := range map[string]bool{
		"command: [$/work/server], dir: $":                           true,
		"command: [$/bin/python3, server], dir: $/work":              true,
		"command: [$/bin/tool, --config=$/work/server], dir: $":      true,
		"command: [$/bin/python3, -m, server.main], dir: $/work":     true,
		"command: [$/bin/npx, some-server], dir: $/work":             true,
		"command: [$/bin/uv, run, --directory, $/work, x], dir: $":   true,
		"command: [$/bin/python3, $/bin/tool], dir: $/work":          false,
		"command: [$/bin/tool, stdio], dir: $/work":                  false,
		"command: [$/bin/npx, -y, files-server, $/work], dir: $/bin": false,
	} {
		t.Run("", func(t *testing.T) { // a name would be in the paths
			_, p := desk(t, "workers:\n  crm: {"+entry+"}\n", "work/server", "bin/python3", "bin/tool", "bin/npx", "bin/uv")
			if _, err := lent(t, p); (err != nil) != refused || refused && !strings.Contains(err.Error(), "worker crm") {
				t.Errorf("%s: got %v", entry, err)
			}
		})
	}
}

func TestALinkOnTheWayToWhatIsProtectedIsPutBack(t *testing.T) {
	root, p := desk(t, "", "work/.git/HEAD", "work/scripts/hooks/pre-commit")
	link := root + "/work/.git/hooks"
	if err := os.Symlink("../scripts/hooks", link); err != nil {
		t.Fatal(err)
	}
	v, err := lent(t, p)
	if err := errors.Join(err, v.check()); err != nil || v.writable(root+"/work/scripts/hooks/pre-commit") || !v.writable(root+"/work/scripts/x") {
		t.Fatal(err, v.mounts)
	}
	if err := errors.Join(os.Remove(link), project.WriteFile(link+"/pre-commit", nil)); err != nil {
		t.Fatal(err)
	}
	err = v.check()
	aside, _ := filepath.Glob(link + ".set-aside-*/pre-commit")
	if target, _ := os.Readlink(link); err == nil || target != "../scripts/hooks" || len(aside) != 1 {
		t.Errorf("%v: the link leads to %q, and %q was kept", err, target, aside)
	}
}

func TestAPlantedGitFileMountsNoOtherRepository(t *testing.T) {
	root, p := desk(t, "", "other/.git/HEAD")
	if err := project.WriteFile(".git", []byte("gitdir: ../other/.git\n")); err != nil {
		t.Fatal(err)
	}
	if v, err := lent(t, p); err != nil || innermost(v.mounts, root+"/other/.git").Source != "" {
		t.Error(err, v.mounts)
	}
}

func TestMistakesInTheConfigAreNamed(t *testing.T) {
	for want, saved := range map[string]project.Agent{
		"agent.memory": {Memory: "lots"}, "agent.mounts": {Mounts: []string{"docs"}}, "agent.allow_hosts": {AllowHosts: []string{"localhost"}},
	} {
		if _, err := merge(project.Project{}, saved, project.Agent{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}
