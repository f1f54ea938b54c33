package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"speedwave/compose/runtime/local"
)

// Each command runs with 1.2 GB of memory and 30 s of processor time, so one that takes its input in whole is killed.
func TestInputPastALimitIsRefusedUnread(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	r.up()
	r.run("down")
	refuses := func(file, content, want string, args ...string) {
		t.Helper()
		before, _ := os.ReadFile(file)
		defer func() { _ = os.WriteFile(file, before, 0o600) }()
		if os.WriteFile(file, []byte(content), 0o600) != nil || content == "" && os.Truncate(file, 8<<30) != nil {
			t.Fatal("cannot write", file)
		}
		capped := append([]string{"-c", `ulimit -d 1200000; ulimit -t 30; exec speedwave "$@" <"$0"`, file}, args...)
		command := exec.Command("sh", capped...)
		command.Env = r.env
		said, _ := command.CombinedOutput()
		if command.ProcessState.ExitCode() != 1 || !strings.Contains(string(said), want) {
			t.Errorf("%s with %.30q: %v: %.300s", args, content, command.ProcessState, said)
		}
	}
	dir := r.folderWith()
	input, large := filepath.Join(dir, "input"), "larger than the limit"
	refuses(r.ConfigFile(), "", large, "worker", "list")
	refuses(r.Path("state.json"), "", large, "status")
	refuses(r.KeyFile("proxy_path"), "", large, "connect", "cursor", "--print")
	refuses(filepath.Join(r.KeyDir(), "keyring.json"), "", large, "pii", "mask")
	refuses(filepath.Join(dir, "speedwave-plugin.yml"), "", large, "worker", "add", "a", "--plugin", dir)
	refuses(input, "", large, "pii", "mask")
	refuses(input, "", large, "worker", "import", input)
	refuses(input, "", large, "worker", "add", "a", "--npx", input)
	refuses(input, "", large, "worker", "add", "redmine", "--secret-file", "api_key="+input)
	refuses(input, "", "far larger", "exec", "-f", input)

	refuses(input, `{"mcpServers":`+strings.Repeat("[", 5e6), "levels", "worker", "import", input)
	refuses(input, `{"a":[`+strings.Repeat("1,", 5e6)+"]}", "values", "worker", "import", input)
	refuses(input+".toml", strings.Repeat("a.", 1e6)+"a = 1", "values", "worker", "import", input+".toml")

	merges := "workers:\n  a0: &a0 {command: [x]}\n"
	for i := range 20 {
		merges += fmt.Sprintf("  a%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]}\n", i+1, i)
	}
	for _, config := range []string{
		merges, "workers: &w {a: *w}", strings.Repeat("a: 1\n", 1e5),
		"workers: {a: {command: [&s " + strings.Repeat("a", 1e6) + strings.Repeat(", *s", 5000) + "]}}",
	} {
		refuses(r.ConfigFile(), config, "too many", "worker", "list")
	}
	refuses(r.ConfigFile(), "workers: "+strings.Repeat("[", 1e6), "depth", "worker", "list")
}
