package agent

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/project"
	"speedwave/compose/runtime"
)

// A view is what an agent sees of the user's disk. Within the folders that it may write, mounts protect single paths.
// A mount cannot protect a link or a path that does not exist, and ends when its file is replaced on the host, so those
// are watched.
type view struct {
	work, home string // the home is the agent's, by its path on this machine
	// lent are the folders that the user gave, and mounts all that the container gets.
	lent, mounts []runtime.Mount
	// watched holds a check by path, which takes back a change and reports it.
	watched map[string]func() error
	gitState
}

// innermost returns the mount that decides about a path, or the zero value.
func innermost(mounts []runtime.Mount, path string) (found runtime.Mount) {
	for _, m := range mounts {
		if project.Within(path, m.Target) && len(m.Target) > len(found.Target) {
			found = m
		}
	}
	return found
}

func (v *view) writable(path string) bool { return innermost(v.mounts, path).Writable }

func (v *view) mount(m runtime.Mount) {
	v.mounts = append(slices.DeleteFunc(v.mounts, func(old runtime.Mount) bool { return old.Target == m.Target }), m)
}

// pin makes a folder and those above it mount points, which cannot be moved aside for others to take their place.
func (v *view) pin(folder string) {
	for ; v.writable(folder) && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if project.Present(folder) {
			v.mount(runtime.Mount{Source: folder, Target: folder, Writable: true, Lent: true})
		}
	}
}

// fix keeps a path leading where it does, and returns that place.
func (v *view) fix(path string) string {
	for at := path; at != filepath.Dir(at); at = filepath.Dir(at) {
		link := filepath.Join(project.Resolved(filepath.Dir(at)), filepath.Base(at))
		if target, err := os.Readlink(link); err == nil && v.watched[link] == nil {
			v.watch(link, target)
			v.fix(from(filepath.Dir(link), target))
		}
	}
	path = project.Resolved(path)
	if v.pin(filepath.Dir(path)); !project.Present(path) {
		v.watch(path, "")
	}
	return path
}

// watch keeps a path a link to target, or without one keeps it free.
func (v *view) watch(path, target string) {
	v.pin(filepath.Dir(path))
	exposed := v.writable(path)
	v.watched[path] = func() error {
		if now, _ := os.Readlink(path); !exposed || now == target && (target != "" || !project.Present(path)) {
			return nil
		}
		err := setAside(path, "this machine might have run it")
		if target != "" {
			err = errors.Join(err, os.Symlink(target, path))
		}
		return err
	}
}

// keep makes a path read-only, if the agent could write it.
func (v *view) keep(path string) {
	path = v.fix(path)
	was, err := os.Stat(path)
	if err != nil || !v.writable(path) {
		return
	}
	v.mount(runtime.Mount{Source: path, Target: path, Lent: true})
	v.watched[path] = func() error {
		if now, err := os.Stat(path); err == nil && !os.SameFile(was, now) {
			was = now
			return fmt.Errorf("%s was replaced on this machine, which ended its protection", path)
		}
		return nil
	}
}

// hide puts an empty file or folder of the project's over a path, if the agent would see it.
func (v *view) hide(p project.Project, path string) error {
	path = v.fix(path)
	info, err := os.Stat(path)
	if err != nil || !innermost(v.mounts, path).Lent {
		return nil //nolint:nilerr // there is nothing to hide
	}
	empty := p.Path("generated", "empty", "folder")
	if err = os.MkdirAll(empty, 0o700); !info.IsDir() {
		empty = p.Path("generated", "empty", "file")
		err = cmp.Or(err, project.WriteFile(empty, nil))
	}
	v.mount(runtime.Mount{Source: empty, Target: path})
	return err
}

// check returns an error for each watched path that has changed.
func (v *view) check() (changes error) {
	for _, check := range v.watched {
		changes = errors.Join(changes, check())
	}
	return changes
}

// unlock gives a folder's owner all rights to it, as an agent could take those away to hide or to keep what it made.
func unlock(folder string) {
	if info, err := os.Stat(folder); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(folder, info.Mode()|0o700) // fails for another user's, whose mode the agent cannot change either
	}
}

// setAside renames a path so that nothing acts on it, and returns the error that tells the user.
func setAside(path, reason string) error {
	unlock(filepath.Dir(path))
	aside := path + ".set-aside-" + strings.ToLower(rand.Text()[:6])
	if err := os.Rename(path, aside); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s was removed", path)
	} else if err != nil {
		return fmt.Errorf("remove %s, as %s: %w", path, reason, err)
	}
	return fmt.Errorf("%s is now %s, as %s; read it before you put it back", path, filepath.Base(aside), reason)
}

// from returns what a path means when it is read in a folder.
func from(folder, path string) string {
	if strings.HasPrefix(path, "~/") {
		path, _ = project.Abs(path)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(folder, path)
}
