package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/hub/text"
)

// gitState is how the repositories stood when the agent began.
type gitState struct {
	// gitSettings are what git in the container is told.
	gitSettings [][2]string
	settings    map[setting]bool
	configs     map[string]string
	hooks       map[string]bool // by what they hold, so that a new worktree may have the same ones
}

// A repository is named by its .git, which may be a file, or else by its git folder.
type repository string

// read returns the start of a file, or "". It does not wait for a pipe that stands in the file's place.
func read(path string) string {
	file, _ := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a nil file only fails
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, text.MaxFile))
	return string(data)
}

// pointer returns the path that one of git's one-line files names, or "".
func pointer(file string) string {
	if path := strings.TrimRight(strings.TrimPrefix(read(file), "gitdir: "), "\r\n"); path != "" {
		return project.Resolved(from(filepath.Dir(file), path))
	}
	return ""
}

func (r repository) folder() string { return cmp.Or(pointer(string(r)), project.Resolved(string(r))) }

// shared is the folder with the config and the hooks, which a worktree has in common with others.
func (r repository) shared() string {
	return cmp.Or(pointer(filepath.Join(r.folder(), "commondir")), r.folder())
}

type setting struct{ file, key, value string }

// settings asks git, whose reading of a config runs nothing. What git cannot read, it does not act on either.
func (r repository) settings() (all []setting) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	listing, _ := exec.CommandContext(ctx, "git", "--git-dir="+r.folder(), "config", "--list", "--show-origin", "-z").Output()
	for pair := range slices.Chunk(strings.Split(string(listing), "\x00"), 2) {
		if file, isFile := strings.CutPrefix(pair[0], "file:"); isFile && len(pair) == 2 {
			key, value, _ := strings.Cut(pair[1], "\n")
			all = append(all, setting{project.Resolved(file), key, value})
		}
	}
	todo := filepath.Join(r.folder(), "rebase-merge", "git-rebase-todo") // for `git rebase --continue`
	for _, line := range execLine().FindAllString(read(todo), -1) {
		all = append(all, setting{todo, "exec", line})
	}
	return all
}

var execLine = text.Pattern(`(?m)^\s*(x|exec)\s.*`)

// hookFolders returns those from which git runs programs under these settings.
func (r repository) hookFolders(settings []setting) []string {
	folders := []string{filepath.Join(r.shared(), "hooks")}
	for _, s := range settings {
		if s.key == "core.hookspath" && filepath.Base(string(r)) == ".git" {
			folder := from(filepath.Dir(string(r)), s.value)
			// Husky points git at a folder named _, whose scripts run those beside it.
			folders = append(folders, strings.TrimSuffix(folder, "/_"), folder)
		}
	}
	return folders
}

// sharedGitFolder returns the mount that a worktree or a submodule needs beside its own folder. The other side has to
// name this one too, or a planted .git could have any repository mounted.
func sharedGitFolder(work string) []string {
	r := repository(filepath.Join(work, ".git"))
	isOurs := func(s setting) bool { return s.key == "core.worktree" && from(r.folder(), s.value) == work }
	switch {
	case project.Within(r.folder(), work):
		return nil
	case pointer(filepath.Join(r.folder(), "gitdir")) == string(r) || slices.ContainsFunc(r.settings(), isOurs):
		return []string{r.shared() + ":rw"}
	}
	return nil
}

// repositories returns those in the folders that the agent may write. Unless it is thorough, it skips npm's packages.
func (v *view) repositories(thorough bool) (found []repository) {
	for _, m := range v.lent {
		_ = filepath.WalkDir(m.Source, func(path string, entry fs.DirEntry, err error) error {
			switch parent := filepath.Dir(path); {
			case err != nil: // the agent could not read it either
			case entry.IsDir() && (!v.writable(path) || entry.Name() == "node_modules" && !thorough):
				return fs.SkipDir
			case strings.EqualFold(entry.Name(), ".git"):
				found = append(found, repository(path))
			case entry.Name() == "HEAD" && filepath.Base(parent) != ".git" &&
				(project.Present(filepath.Join(parent, "objects")) || project.Present(filepath.Join(parent, "commondir"))):
				found = append(found, repository(parent))
			}
			if info, err := os.Lstat(path); thorough && err == nil && info.IsDir() && info.Mode()&0o500 != 0o500 {
				unlock(path)
			}
			return nil
		})
	}
	return found
}

var include = text.Pattern(`^include(if\..*)?\.path$`)

// protectGit makes all read-only by which git on the host would run a program, and sets up git in the container.
func (v *view) protectGit(say runtime.Narrator) (err error) {
	top := v.work
	for !project.Present(filepath.Join(top, ".git")) && top != filepath.Dir(top) {
		top = filepath.Dir(top)
	}
	own := repository(filepath.Join(top, ".git"))
	if project.Present(string(own)) && !innermost(v.lent, own.folder()).Lent {
		say.Warn("git will not work for the agent, as %s is not mounted; start it at the top of the repository", own.folder())
	}
	v.gitState = gitState{[][2]string{{"safe.directory", "*"}}, map[setting]bool{}, map[string]string{}, map[string]bool{}}
	for _, r := range append(slices.DeleteFunc(v.repositories(false), func(r repository) bool { return r == own }), own) {
		settings := r.settings()
		configs := []string{filepath.Join(r.shared(), "config"), filepath.Join(r.folder(), "config.worktree")}
		for _, s := range settings {
			switch v.settings[s] = true; {
			case include().MatchString(s.key):
				configs = append(configs, from(filepath.Dir(s.file), s.value))
			case r == own && (s.key == "user.name" || s.key == "user.email"):
				v.gitSettings = append(v.gitSettings, [2]string{s.key, s.value})
			}
		}
		if project.Present(string(r)) {
			err = errors.Join(err, v.protect(r, r.hookFolders(settings), configs))
		}
	}
	return err
}

func (v *view) protect(r repository, hooks, configs []string) error {
	if tree := pointer(filepath.Join(r.folder(), "gitdir")); tree != "" && !innermost(v.lent, tree).Writable {
		v.keep(r.folder()) // of another worktree, which git in the container would prune as lost
	}
	if v.fix(string(r)) != r.folder() {
		v.keep(string(r))
	}
	v.keep(filepath.Join(r.folder(), "commondir"))
	for _, folder := range hooks {
		if v.writable(project.Resolved(folder)) && project.Present(filepath.Dir(folder)) && !project.Present(folder) {
			if err := os.Mkdir(folder, 0o755); err != nil {
				return err
			}
		}
		v.keep(folder)
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			v.keep(filepath.Join(folder, entry.Name())) // it may be a link to a script
			v.hooks[read(filepath.Join(folder, entry.Name()))] = true
		}
	}
	for _, file := range configs {
		if file = project.Resolved(file); v.writable(file) && v.configs[file] == "" {
			v.keep(file)
			// Git on the host replaces its config in ordinary work, so that is judged by what it holds.
			seen := read(file)
			v.configs[file] = seen
			v.watched[file] = func() error {
				if now := read(file); now != seen {
					seen = now
					return v.disarmRepositories([]repository{r})
				}
				return nil
			}
		}
	}
	return nil
}

// harmless matches the settings of everyday work, none of which names a program or another file of settings.
var harmless = text.Pattern(`^((branch|user|extensions|pull|push|fetch|color|advice|gui|init|index|rerere)\..*|` +
	`(status|log|tag|commit|feature|maintenance|pack)\..*|merge\.(ff|conflictstyle)|rebase\.(auto\w+|updaterefs)|gc\.auto|` +
	`core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|sparsecheckout\w*)|` +
	`remote\..*\.(url|pushurl|fetch|push|tagopt|mirror|promisor|partialclonefilter|\w+-resolved)|` +
	`submodule\.(.*\.)?(url|active|branch|recurse)|lfs\.(repositoryformatversion|.*\.access|.*\.locksverify))$`)

// lastCheck takes back what an agent that has ended should not have changed.
func (v *view) lastCheck() error {
	all := v.repositories(true) // first, as it opens the folders that would hide a change
	return errors.Join(v.check(), v.disarmRepositories(all))
}

// disarmRepositories sets aside the hooks and the configs that have come since the start and could run a program.
// Mounts cannot prevent those: an agent may make a repository of its own.
func (v *view) disarmRepositories(all []repository) (changes error) {
	for _, r := range all {
		settings, done := r.settings(), map[string]bool{}
		for _, s := range settings {
			isInside := s.key == "core.worktree" && innermost(v.lent, project.Resolved(from(r.folder(), s.value))).Writable
			isAgents := innermost(v.lent, s.file).Writable || project.Within(s.file, v.home)
			if v.settings[s] || harmless().MatchString(s.key) || isInside || !isAgents || done[s.file] {
				continue
			}
			changes = errors.Join(changes, setAside(s.file, "git on this machine would have followed its new setting "+s.key))
			if done[s.file] = true; v.configs[s.file] != "" {
				changes = errors.Join(changes, project.WriteFile(s.file, []byte(v.configs[s.file])))
			}
		}
		for _, hooks := range r.hookFolders(settings) {
			entries, _ := os.ReadDir(hooks)
			isNew := func(e fs.DirEntry) bool {
				return filepath.Ext(e.Name()) != ".sample" && !v.hooks[read(filepath.Join(hooks, e.Name()))]
			}
			if at := project.Resolved(hooks); (v.writable(at) || project.Within(at, v.home)) && slices.ContainsFunc(entries, isNew) {
				changes = errors.Join(changes, setAside(at, "git on this machine would have run what it holds"))
			}
		}
	}
	return changes
}
