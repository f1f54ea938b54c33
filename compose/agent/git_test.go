package agent

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheLastCheckSetsAsideOnlyWhatGitWouldRun(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	const inner = "git init -q inner && cd inner && "
	for _, c := range []struct{ change, aside string }{
		{inner + "git config pull.rebase true && git config merge.ff only && git remote add origin ../x", ""},
		{"git worktree add -q tree", ""}, // which has the same hooks
		{inner + "rm .git/config && mkfifo .git/commondir", ""},
		{inner + "git config core.pager x && git config core.editor x", "inner/.git/config"},
		{inner + "git config core.pager x && chmod 500 .git && chmod 0 .", "inner/.git/config"},
		{inner + "echo new > .git/hooks/pre-commit", "inner/.git/hooks"},
		{inner + "mkdir $AGENT/hooks && echo new > $AGENT/hooks/pre-commit && rm -r .git/hooks && ln -s $AGENT/hooks .git/hooks", "$AGENT/hooks"},
		{"git worktree add -q tree && echo new > tree/tools/pre-commit", "tree/tools"},
		{"mkdir .git/rebase-merge && echo 'exec x' > .git/rebase-merge/git-rebase-todo", ".git/rebase-merge/git-rebase-todo"},
	} {
		t.Run("", func(t *testing.T) {
			root, p := desk(t, "")
			t.Setenv("HOME", root)
			sh := func(script string) {
				if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
					t.Fatalf("%s: %v: %s", script, err, out)
				}
			}
			sh(`git init -q . && mkdir tools && echo old > tools/pre-commit && git add tools
				git -c user.name=Test -c user.email=test@example.com commit -qm first && git config core.hooksPath tools`)
			v, err := lent(t, p)
			if err != nil {
				t.Fatal(err)
			}
			own := strings.NewReplacer("$AGENT", v.home)
			sh(own.Replace(c.change))
			err = v.lastCheck()
			kept, _ := filepath.Glob(own.Replace(c.aside) + ".set-aside-*")
			if (err != nil) != (c.aside != "") || err != nil && (len(kept) != 1 || strings.Contains(err.Error(), "\n")) {
				t.Errorf("%s: set aside %q, and said: %v", c.change, kept, err)
			}
		})
	}
}
