package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/hub/text"
)

// Checkout returns the top of the git working tree that holds dir, or "".
func Checkout(dir string) string { return Nearest(dir, ".git") }

// Nearest returns the first folder from dir upwards that has a file of that name, or "".
func Nearest(dir, name string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return dir
		} else if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// MainCheckout takes the top of a working tree. For a linked worktree it returns the tree that it was made from.
func MainCheckout(top string) string {
	link, _ := text.ReadBytes(filepath.Join(top, ".git"), text.MaxFile) // a file only in a worktree or a submodule
	gitDir := strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:"))
	if !filepath.IsAbs(gitDir) {
		gitDir = filepath.Join(top, gitDir)
	}
	if common := filepath.Dir(filepath.Dir(gitDir)); len(link) > 0 && strings.HasSuffix(filepath.Dir(gitDir), "/.git/worktrees") {
		return filepath.Dir(common)
	}
	return top
}

// A lineage is what git's own files say of where a file comes from. No commit can set those.
type lineage struct {
	Checkout string `json:"checkout,omitempty"`
	// Remote is the origin without its protocol and login.
	Remote string `json:"remote,omitempty"`
	// Path is the file's in the repository.
	Path string `json:"path,omitempty"`
}

var (
	originURL  = text.Pattern(`(?m)^\s*\[remote "origin"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]+)`)
	beforeHost = text.Pattern(`^(\w[\w+]*://)?([^/]*@)?`)
)

func lineageOf(file string) (l lineage) {
	top := Checkout(filepath.Dir(file))
	if top == "" {
		return l
	}
	l.Checkout, l.Path = MainCheckout(top), strings.TrimPrefix(file, top)
	config, _ := text.ReadBytes(filepath.Join(l.Checkout, ".git", "config"), text.MaxFile) // without one there is no remote
	if found := originURL().FindSubmatch(config); found != nil {
		l.Remote = strings.Replace(beforeHost().ReplaceAllString(strings.TrimSpace(string(found[1])), ""), ":", "/", 1)
		if l.Remote = filepath.Clean(strings.TrimSuffix(strings.TrimSuffix(l.Remote, "/"), ".git")); filepath.IsAbs(l.Remote) {
			l.Remote = Resolved(l.Remote)
		}
	}
	return l
}

// isKin reports whether two files are the same one in clones or worktrees of one repository.
func (l lineage) isKin(other lineage) bool {
	return l.Path == other.Path && slices.ContainsFunc([]string{l.Checkout, l.Remote}, func(place string) bool {
		return place != "" && (place == other.Checkout || place == other.Remote)
	})
}
