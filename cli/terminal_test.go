package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"speedwave/compose/runtime/local"
	"speedwave/workers/redmine/sample"
)

// onTerminal starts a command on a pseudo-terminal.
// await returns what has been shown since its last call, up to a text.
func (r *rig) onTerminal(command *exec.Cmd) (await func(text string) string, press func(keys string)) {
	r.Helper()
	keyboard, err := pty.Start(command)
	if err != nil {
		r.Fatal(err)
	}
	screen, err := os.Create(filepath.Join(r.TempDir(), "screen"))
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() {
		keyboard.Close()
		screen.Close()
	})
	go io.Copy(screen, keyboard) //nolint:errcheck // a terminal ends with an error

	seen := 0
	await = func(text string) (shown string) {
		r.Helper()
		r.eventually("the terminal shows "+text, func() (found bool) {
			all, _ := os.ReadFile(screen.Name())
			shown, _, found = strings.Cut(string(all[seen:]), text)
			return found
		})
		seen += len(shown) + len(text)
		return shown
	}
	return await, func(keys string) {
		if _, err := keyboard.WriteString(keys); err != nil {
			r.Fatal(err)
		}
	}
}

func TestAddAsksForWhatIsMissingAndDoesNotEchoTheSecret(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	add := r.command("worker", "add", "redmine")
	await, press := r.onTerminal(add)
	await("host_url (")
	press(r.serve(sample.Handler(sampleKey)).URL + "\n")
	await("api_key (")
	press(" " + sampleKey + "\r")
	if shown := await("Added redmine"); strings.Contains(shown, sampleKey) {
		t.Errorf("the secret was echoed: %q", shown)
	}
	if err := add.Wait(); err != nil {
		t.Fatal(err)
	}
	if secrets, _ := r.Secrets("redmine"); secrets["api_key"] != sampleKey {
		t.Errorf("stored %q", secrets)
	}
}

func TestColourIsForATerminalWithoutNoColor(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	for noColor, want := range map[string]bool{"": true, "1": false} {
		command := r.command("nonsense")
		command.Env = append(command.Env, "TERM=xterm", "NO_COLOR="+noColor)
		await, _ := r.onTerminal(command)
		if shown := await("there is no command"); strings.Contains(shown, "\x1b[") != want {
			t.Errorf("with NO_COLOR=%s: %q", noColor, shown)
		}
		_ = command.Wait()
	}
}
