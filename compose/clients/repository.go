package clients

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"speedwave/compose/project"
	"speedwave/hub/text"
)

// checkout returns the top of the git working tree that holds dir, or "".
func checkout(dir string) string { return nearest(dir, ".git") }

// nearest returns the first folder from dir upwards that has a file of that name, or "".
func nearest(dir, name string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return dir
		} else if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// root is the folder for which Claude Code keeps a user's own servers and settings: the top of the repository, for a
// worktree that of its main checkout, and outside a repository the working folder.
func (m Machine) root() string {
	dir := project.Resolved(m.Dir)
	top := checkout(dir)
	if top == "" {
		return dir
	}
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

// settingsRoot is root, except that Claude Code takes no local settings from a home folder that is a repository.
func (m Machine) settingsRoot() string {
	if root := m.root(); root != project.Resolved(m.Home) {
		return root
	}
	return project.Resolved(m.Dir)
}

// gitSays runs a git command that answers a question about a file by its exit code.
func gitSays(path string, question ...string) bool {
	command := exec.Command("git", append(append([]string{"-c", "core.fsmonitor=false"}, question...), "--", path)...)
	command.Dir = checkout(filepath.Dir(path))
	return command.Dir != "" && command.Run() == nil
}

// keepUncommitted makes sure that git will not take a file that is about to hold a secret.
// A working folder's file is ignored even outside a repository, as the folder may become one.
func (e *editor) keepUncommitted(path string, inFolder bool) error {
	path = project.Resolved(path)
	if gitSays(path, "ls-files", "--error-unmatch") {
		return fmt.Errorf("git tracks %s, so it must not hold the proxy's secret address; run `git -C %s rm --cached %s`",
			path, quoted(filepath.Dir(path)), quoted(filepath.Base(path)))
	}
	if !inFolder && checkout(filepath.Dir(path)) == "" || gitSays(path, "check-ignore", "--quiet") {
		return nil
	}
	d, err := e.open(filepath.Join(filepath.Dir(path), ".gitignore"))
	line := "/" + filepath.Base(path)
	if err != nil || strings.HasSuffix(strings.TrimSpace(string(d.text)), line) {
		return err
	}
	text, end := string(d.text), newline(d.text)
	if d.stored == nil {
		text = "/.gitignore" // leaves nothing new to commit
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += end
	}
	d.text = []byte(text + line + end)
	d.did("keeps %s out of git", filepath.Base(path))
	return nil
}

// quoted returns text as one word of a shell command.
func quoted(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
