package clients

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"speedwave/compose/project"
)

// root is the folder for which Claude Code keeps a user's own servers and settings: the top of the repository, for a
// worktree that of its main checkout, and outside a repository the working folder.
func (m Machine) root() string {
	dir := project.Resolved(m.Dir)
	if top := project.Checkout(dir); top != "" {
		return project.MainCheckout(top)
	}
	return dir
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
	command.Dir = project.Checkout(filepath.Dir(path))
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
	if !inFolder && project.Checkout(filepath.Dir(path)) == "" || gitSays(path, "check-ignore", "--quiet") {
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
