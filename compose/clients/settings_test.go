package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"speedwave/compose/project"
)

const gateway = "https://llm.example"

func env(name, value string) string { return `{"env": {"` + name + `": "` + value + `"}}` }

// desk is a machine whose working folder exists, with managed settings in its home.
func desk(t *testing.T, env ...string) Machine {
	m := scratch(t, env...)
	m.Managed = filepath.Join(m.Home, "managed")
	check(t, os.Mkdir(m.Dir, 0o700))
	return m
}

func masked(m Machine, name string) Connection {
	conn := connection(m, name)
	conn.Proxy, conn.Guard = true, true
	return conn
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	command := exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
	command.Dir, command.Env = dir, []string{"HOME=" + t.TempDir()}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, output)
	}
	return string(output)
}

// settingsFiles are all that can set a variable, from the home folder.
var settingsFiles = []string{
	".claude.json", ".claude/settings.json", "shop/.claude/settings.json", "shop/.claude/settings.local.json",
	"managed/managed-settings.json", "managed/managed-settings.d/10-team.json",
}

func launch(m Machine, conn Connection, args ...string) (Launch, error) {
	return PrepareLaunch(m, conn, args, filepath.Join(m.Home, "launch.json"))
}

func TestSettingsAreAddedOnceAndTakenOutWhole(t *testing.T) {
	m, c := desk(t, "HTTPS_PROXY", "http://web.example", "no_proxy", "intranet"), client(t, ClaudeCode)
	const before = "{\n  \"env\": {\n    \"A\": \"b\"\n  },\n  \"permissions\": {\n    \"deny\": [\n      \"Read(.env)\"\n    ]\n  }\n}\n"
	write(t, settingsPath(m), before)
	conn := masked(m, "acme")
	for _, conn.ProxyURL = range []string{conn.ProxyURL, strings.Replace(conn.ProxyURL, "4001", "4002", 1)} {
		apply(t, c.Connect, m, conn)
		got := read(t, settingsPath(m))
		for _, want := range []string{conn.ProxyURL, "Read(~/.speedwave/**)", "speedwave approve*", hookArguments, `"NO_PROXY": "intranet,127.0.0.1"`} {
			if strings.Count(got, want) != 1 {
				t.Errorf("want %q once in %s", want, got)
			}
		}
	}
	if again := apply(t, c.Connect, m, conn); again != nil {
		t.Error("a second connect changed a file")
	}
	write(t, settingsPath(m), strings.Replace(read(t, settingsPath(m)), "\n      \"Bash(*speedwave *-reveal*)\",", "", 1))
	if advice := ReviewFolder(m, conn).Advice; len(advice) != 1 || !strings.Contains(advice[0], "only some") {
		t.Errorf("with a rule missing: %q", advice)
	}
	if apply(t, c.Connect, m, conn); ReviewFolder(m, conn).Advice != nil {
		t.Error("connect did not add the missing rule")
	}
	apply(t, c.Disconnect, m, conn)
	wantFile(t, settingsPath(m), before)

	apply(t, c.Connect, m, conn)
	apply(t, c.Connect, m, acme(m))
	wantFile(t, settingsPath(m), before)

	conn.Home = "/srv/speedwave"
	if got := denyRules(m, conn)[0]; got != "Read(//srv/speedwave/**)" {
		t.Errorf("outside the home folder: %s", got)
	}
}

func TestNoSettingLeadsPastTheProxy(t *testing.T) {
	c := client(t, ClaudeCode)
	for _, variable := range append([]string{baseURLVariable}, bypasses...) {
		for _, file := range append([]string{shell}, settingsFiles...) {
			m := desk(t)
			if file == shell {
				m = desk(t, variable, gateway)
			} else {
				write(t, filepath.Join(m.Home, file), env(variable, gateway))
			}
			conn := masked(m, "acme")
			_, err := c.Connect(m, conn)
			wantError(t, err, file, variable)
			for _, program := range []string{"claude", "wrapper"} {
				_, err = launch(m, conn, program)
				wantError(t, err, file, variable)
			}
			if ReviewFolder(m, conn).Unmasked == nil {
				t.Errorf("%s in %s counts as masked", variable, file)
			}
		}
	}
	m := desk(t, bypasses[0], "1")
	write(t, settingsPath(m), env(bypasses[0], "false"))
	_, err := launch(m, acme(m), "claude")
	check(t, err)
	write(t, settingsPath(m), "// Claude Code skips this file\n"+env(bypasses[0], "false"))
	_, err = launch(m, acme(m), "claude")
	wantError(t, err, bypasses[0])
	_, err = c.Connect(m, masked(m, "acme"))
	wantError(t, err, "not plain JSON")
}

func TestLaunchOverridesWhatItCan(t *testing.T) {
	for _, file := range settingsFiles {
		m := desk(t)
		conn := acme(m)
		conn.ProviderURL = gateway
		write(t, filepath.Join(m.Home, file), env(baseURLVariable, gateway+"/"))
		got, err := launch(m, conn, "claude", "-p", "hi")
		if strings.HasPrefix(file, "managed") {
			wantError(t, err, file, "administrator")
		} else if err != nil || got.Args[1] != settingsFlag || variables([]byte(read(t, got.Args[2])))[baseURLVariable] != conn.ProxyURL {
			t.Errorf("%s: %+v, %v", file, got, err)
		}
		for _, args := range [][]string{{"npx", "claude"}, {"claude", "--settings", "{}"}} {
			_, err = launch(m, conn, args...)
			wantError(t, err, file)
		}
	}
	m := desk(t)
	file := filepath.Join(m.Dir, "mine.json")
	write(t, file, env(baseURLVariable, project.DefaultProviderURL))
	_, err := launch(m, acme(m), "claude", "--settings="+file)
	wantError(t, err, file, baseURLVariable)
	_, err = launch(m, acme(m), "claude", "--settings", "{}", "--settings", env(bypasses[1], "1"))
	wantError(t, err, settingsFlag, bypasses[1])

	apply(t, client(t, ClaudeCode).Connect, m, masked(m, "crm"))
	_, err = launch(m, acme(m), "claude")
	wantError(t, err, "another project's proxy", "`speedwave connect claude-code -p acme`")
	_, err = launch(m, acme(m), "python3", "report.py")
	check(t, err)
}

func TestAGatewayStaysBehindTheProxy(t *testing.T) {
	m, c := desk(t), client(t, ClaudeCode)
	before := env(baseURLVariable, gateway)
	write(t, settingsPath(m), before)
	conn := masked(m, "acme")
	_, err := c.Connect(m, conn)
	wantError(t, err, "`speedwave up acme --provider-url "+gateway+"`")
	conn.ProviderURL = gateway
	apply(t, c.Connect, m, conn)

	// Neither a second project nor another provider gets the gateway's key.
	_, err = c.Connect(m, masked(m, "crm"))
	wantError(t, err, "speedwave up crm --provider-url "+gateway)
	wantError(t, ReviewFolder(m, masked(m, "acme")).Unmasked, replacedVariable)
	apply(t, c.Disconnect, m, conn)
	wantFile(t, settingsPath(m), before)

	// The first release noted nothing beside the proxy's address.
	write(t, settingsPath(m), env(baseURLVariable, conn.ProxyURL))
	conn.providers[proxyPath(conn.ProxyURL)] = gateway
	if advice := ReviewFolder(m, conn).Advice; len(advice) != 1 || !strings.Contains(advice[0], "speedwave connect claude-code -p acme") {
		t.Errorf("without the hook: %q", advice)
	}
	apply(t, c.Connect, m, conn)
	apply(t, c.Disconnect, m, conn)
	wantFile(t, settingsPath(m), before)

	write(t, settingsPath(m), env(baseURLVariable, "https://me:hunter2@llm.example"))
	if _, err := c.Connect(m, conn); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a gateway with a password: %v", err)
	}
}

func TestASecondProjectHoldsInItsFolderOnly(t *testing.T) {
	for _, c := range All() {
		m := desk(t)
		elsewhere := m
		elsewhere.Dir = t.TempDir()
		first, second := masked(m, "acme"), masked(m, "crm")
		apply(t, c.Connect, elsewhere, masked(m, project.Demo))
		apply(t, c.Connect, elsewhere, first)
		if c.project == "" {
			_, err := c.Connect(m, second)
			wantError(t, err, "-p acme --remove")
			continue
		}
		apply(t, c.Connect, m, second)
		scopes := c.scopes(&editor{Machine: m})
		if folder, user := scopes[0].projects, scopes[len(scopes)-1].projects; len(folder)+len(user) != 2 || folder[serverName] != "crm" || user[serverName] != "acme" {
			t.Errorf("%s: the folder has %v, and the user %v", c.ID, folder, user)
		}
		if c.ID != ClaudeCode {
			continue
		}
		holds := func(m Machine, conn Connection) bool {
			review := ReviewFolder(m, conn)
			return review.Connected && review.Unmasked == nil && review.Advice == nil
		}
		if !holds(m, second) || holds(m, first) || !holds(elsewhere, first) || holds(elsewhere, second) {
			t.Error("a project holds in the other's folder, or not in its own")
		}
		apply(t, c.Connect, m, connection(m, "crm"))
		if got := variables([]byte(read(t, localSettingsPath(m.Dir)))); got[baseURLVariable] != second.ProviderURL || got[unmaskedVariable] != "1" {
			t.Errorf("with the proxy declined: %v", got)
		}
		apply(t, c.Disconnect, m, second)
		if wantFile(t, localSettingsPath(m.Dir), "{}\n"); !holds(m, first) {
			t.Error("the first project is not back")
		}
	}
}

func TestASharedFileTakesThePlaceOfTheFirstProject(t *testing.T) {
	m, c := desk(t), client(t, ClaudeCode)
	git(t, m.Home, "init")
	apply(t, c.Connect, m, masked(m, "acme"))
	before, second := read(t, settingsPath(m)), masked(m, "crm")
	_, err := c.Connect(m, second)
	wantError(t, err, "--file .mcp.json")
	second.File = ".mcp.json"
	apply(t, c.Connect, m, second)
	wantFile(t, settingsPath(m), before)
	if local := read(t, localSettingsPath(m.Dir)); !strings.Contains(local, approvedKey) || ReviewFolder(m, acme(m)).Connected {
		t.Errorf("the first project may still run, with %s", local)
	}
	apply(t, c.Disconnect, m, second)
	wantFile(t, localSettingsPath(m.Dir), "{}\n")
}

func TestTwoProjectsForAllWorkAreParted(t *testing.T) {
	m, c := desk(t), client(t, ClaudeCode)
	for _, name := range []string{"acme", "crm"} {
		conn := connection(m, name)
		conn.File = c.user(m)
		apply(t, c.Connect, m, conn)
	}
	if advice := ReviewFolder(m, acme(m)).Advice; len(advice) != 1 || !strings.Contains(advice[0], "`speedwave connect claude-code -p crm --remove`") {
		t.Errorf("got %q", advice)
	}
	apply(t, c.Connect, m, masked(m, "crm"))
	if review := ReviewFolder(m, masked(m, "crm")); len(entries(t, c, m)) != 1 || !review.Connected || review.Warnings() != nil {
		t.Errorf("got %+v, and for all work %v", review, entries(t, c, m))
	}
}

func TestTheProxysAddressIsNeverCommitted(t *testing.T) {
	m, c := desk(t), client(t, ClaudeCode)
	git(t, m.Dir, "init")
	conn := masked(m, "acme")
	conn.File = ".mcp.json"
	apply(t, c.Connect, m, conn)
	apply(t, c.Connect, m, conn)
	git(t, m.Dir, "add", "-A")
	if staged := git(t, m.Dir, "diff", "--cached", "--name-only"); staged != ".mcp.json\n" || ReviewFolder(m, conn).Unmasked != nil {
		t.Errorf("staged %q, and got %+v", staged, ReviewFolder(m, conn))
	}
	below := m
	below.Dir = filepath.Join(m.Dir, "src")
	if review := ReviewFolder(below, conn); !review.Connected || review.Unmasked != nil {
		t.Errorf("in a subfolder: %+v", review)
	}
	if names, _ := filepath.Glob(filepath.Join(m.Home, ".claude*")); names != nil {
		t.Errorf("a file for the folder changed %q", names)
	}
	if changes := apply(t, c.Disconnect, m, acme(m)); changes != nil {
		t.Error("--remove without --file reached the named file or its settings")
	}

	git(t, m.Dir, "add", "--force", ".claude/settings.local.json")
	_, err := c.Connect(m, conn)
	wantError(t, err, "rm --cached settings.local.json")

	m = desk(t)
	dotfiles := filepath.Join(m.Home, "dotfiles")
	write(t, filepath.Join(dotfiles, "settings.json"), "{}")
	check(t, os.Symlink(dotfiles, filepath.Join(m.Home, ".claude")))
	git(t, dotfiles, "init")
	git(t, dotfiles, "add", "-A")
	_, err = c.Connect(m, masked(m, "acme"))
	wantError(t, err, "git tracks", "--here")
}

func TestASubfolderAndAWorktreeHaveTheRepositorysSettings(t *testing.T) {
	m := desk(t)
	top := m.Dir
	git(t, top, "init")
	git(t, top, "commit", "--allow-empty", "-m", "first")
	git(t, top, "worktree", "add", "../branch")
	write(t, localSettingsPath(top), env(bypasses[0], "1"))
	for _, m.Dir = range []string{filepath.Join(top, "src"), filepath.Join(m.Home, "branch")} {
		_, err := launch(m, acme(m), "claude")
		wantError(t, err, localSettingsPath(top))
	}
}

func TestTheHookHoldsBackAnUnmaskedSession(t *testing.T) {
	base := desk(t)
	projects := []Connection{masked(base, "acme"), masked(base, "crm")}
	apply(t, client(t, ClaudeCode).Connect, base, projects[0])
	shared := filepath.Join(base.Dir, ".claude", "settings.json")
	write(t, shared, env(bypasses[0], "yes"))
	proxy := []string{baseURLVariable, projects[0].ProxyURL}
	for _, tt := range []struct {
		env                    []string
		started, project, fail string
	}{
		{env: proxy, project: "acme"},
		{env: []string{baseURLVariable, projects[1].ProxyURL}, project: "crm"},
		{env: proxy, started: gateway, fail: "--provider-url " + gateway},
		{env: []string{baseURLVariable, gateway}, fail: "another address"},
		{env: []string{baseURLVariable, strings.Replace(proxy[1], "4001", "4002", 1)}, fail: "speedwave connect claude-code -p acme"},
		{env: slices.Concat(proxy, []string{bypasses[0], "yes"}), fail: shared},
		{env: slices.Concat(proxy, []string{"ALL_PROXY", "http://web.example"}), fail: "NO_PROXY"},
		{env: slices.Concat(proxy, []string{bypasses[0], "yes", unmaskedVariable, "1"})},
		{env: []string{unmaskedVariable, "1"}},
	} {
		m := base
		m.Getenv = scratch(t, tt.env...).Getenv
		if got, err := CheckSession(m, projects, tt.started); tt.fail != "" {
			wantError(t, err, tt.fail)
		} else if got != tt.project || err != nil {
			t.Errorf("%q: got %q, %v", tt.env, got, err)
		}
	}
}
