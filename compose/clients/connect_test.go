package clients

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"speedwave/compose/project"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scratch is a machine with an empty home; env is names and values in turn.
func scratch(t *testing.T, env ...string) Machine {
	home := t.TempDir()
	return Machine{OS: "linux", Home: home, Dir: filepath.Join(home, "shop"), Getenv: func(name string) string {
		if i := slices.Index(env, name); i >= 0 {
			return env[i+1]
		}
		return ""
	}}
}

func client(t *testing.T, id string) Client {
	t.Helper()
	c, err := Find(id)
	check(t, err)
	return c
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if diff := cmp.Diff(want, read(t, path)); diff != "" {
		t.Errorf("%s:\n%s", filepath.Base(path), diff)
	}
}

func acme(m Machine) Connection {
	return connection(m, "acme")
}

// connection is that of a project whose proxy's path is made of the first letter of its name.
func connection(m Machine, name string) Connection {
	path := strings.Repeat(strings.ToUpper(name[:1]), 52)
	return Connection{
		Project: name, Binary: "/bin/speedwave", Home: filepath.Join(m.Home, ".speedwave"),
		ProxyURL: "http://127.0.0.1:4001/" + path, ProviderURL: project.DefaultProviderURL,
		providers: map[string]string{strings.Repeat("A", 52): project.DefaultProviderURL, strings.Repeat("C", 52): project.DefaultProviderURL},
	}
}

// apply plans and writes, and returns a backup's path for each change.
func apply(t *testing.T, plan func(Machine, Connection) ([]Change, error), m Machine, conn Connection) (backups []string) {
	t.Helper()
	changes, err := plan(m, conn)
	check(t, err)
	for _, change := range changes {
		backup, err := change.Apply(conn.Home)
		check(t, err)
		backups = append(backups, backup)
	}
	return backups
}

func TestLocations(t *testing.T) {
	for _, tt := range []struct{ id, os, variable, want string }{
		{"claude-code", "linux", "", "/h/.claude.json"},
		{"Claude Code", "darwin", "CLAUDE_CONFIG_DIR", "/set/.claude.json"},
		{"claude-desktop", "darwin", "XDG_CONFIG_HOME", "/h/Library/Application Support/Claude/claude_desktop_config.json"},
		{"claude-desktop", "linux", "", "/h/.config/Claude/claude_desktop_config.json"},
		{"cursor", "darwin", "", "/h/.cursor/mcp.json"},
		{"vs-code", "linux", "XDG_CONFIG_HOME", "/set/Code/User/mcp.json"},
		{"vscode", "darwin", "", "/h/Library/Application Support/Code/User/mcp.json"},
		{"codex", "linux", "", "/h/.codex/config.toml"},
		{"codex", "linux", "CODEX_HOME", "/set/config.toml"},
	} {
		m := scratch(t, tt.variable, "/set")
		m.OS, m.Home = tt.os, "/h"
		if got := client(t, tt.id).user(m); got != tt.want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
	if _, err := Find("emacs"); err == nil || !strings.Contains(err.Error(), "claude-code, claude-desktop") {
		t.Errorf("an unknown client: %v", err)
	}
}

func TestConnectAndDisconnectKeepTheFile(t *testing.T) {
	for _, tt := range []struct{ id, before, after string }{{
		"vscode",
		"// mine\n{\n\t\"servers\": {\n\t\t\"git\": {\"command\": \"git-mcp\"}, // local\n\t},\n\t\"big\": 9007199254740993\n} // end",
		"// mine\n{\n\t\"servers\": {\n\t\t\"git\": {\"command\": \"git-mcp\"}, // local\n\t\t\"speedwave\": {\n\t\t\t\"type\": \"stdio\",\n" +
			"\t\t\t\"command\": \"/bin/speedwave\",\n\t\t\t\"args\": [\n\t\t\t\t\"mcp\",\n\t\t\t\t\"-p\",\n\t\t\t\t\"acme\"\n\t\t\t]\n\t\t},\n\t},\n\t\"big\": 9007199254740993\n} // end",
	}, {
		"claude-desktop",
		"{\n  \"mcpServers\": {}\n}\n",
		"{\n  \"mcpServers\": {\n    \"speedwave\": {\n      \"command\": \"/bin/speedwave\",\n      \"args\": [\n        \"mcp\",\n        \"-p\",\n        \"acme\"\n      ]\n    }\n  }\n}\n",
	}, {
		"codex",
		"# mine\nnote = '''\n[mcp_servers.speedwave]\n'''\n\n[mcp_servers]\n[mcp_servers.git] # local\ncommand = \"git-mcp\"\n",
		"# mine\nnote = '''\n[mcp_servers.speedwave]\n'''\n\n[mcp_servers]\n[mcp_servers.git] # local\ncommand = \"git-mcp\"\n" +
			"\n[mcp_servers.speedwave]\ncommand = '/bin/speedwave'\nargs = ['mcp', '-p', 'acme']\ntool_timeout_sec = 900\n",
	}} {
		for name, save := range map[string]func(string) string{
			"plain":   strings.Clone,
			"windows": func(text string) string { return bom + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			t.Run(tt.id+"/"+name, func(t *testing.T) {
				m, c := scratch(t), client(t, tt.id)
				write(t, c.user(m), save(tt.before))
				backups := apply(t, c.Connect, m, acme(m))
				wantFile(t, c.user(m), save(tt.after))
				wantFile(t, backups[0], save(tt.before))
				if again := apply(t, c.Connect, m, acme(m)); again != nil {
					t.Error("a second connect changed the file")
				}
				apply(t, c.Disconnect, m, acme(m))
				wantFile(t, c.user(m), save(tt.before))
				if again := apply(t, c.Disconnect, m, acme(m)); again != nil {
					t.Error("a second disconnect changed the file")
				}
			})
		}
	}
}

func entries(t *testing.T, c Client, m Machine) (all map[string]entry) {
	t.Helper()
	d, err := load(c.user(m))
	check(t, err)
	check(t, d.get(&all, c.key))
	return all
}

func TestANamedFileTakesTwoProjects(t *testing.T) {
	for _, c := range All() {
		m := scratch(t, homeVariable, "state")
		first, second := acme(m), connection(m, "my.shop")
		first.File, second.File = c.user(m), c.user(m)
		apply(t, c.Connect, m, first)
		apply(t, c.Connect, m, second)
		if all := entries(t, c, m); all["speedwave"].Args[2] != "acme" || all["speedwave-my.shop"].Env[homeVariable] != first.Home {
			t.Errorf("%s: %+v", c.ID, all)
		}
		apply(t, c.Disconnect, m, first)
		apply(t, c.Connect, m, second)
		if all := entries(t, c, m); len(all) != 1 || all["speedwave-my.shop"].Args[2] != "my.shop" {
			t.Errorf("%s: %+v", c.ID, all)
		}
	}
}

func TestAMovedBinaryKeepsWhatTheUserAdded(t *testing.T) {
	for id, before := range map[string]string{
		"cursor": `{"mcpServers": {"gateway": {"command": "/old/speedwave", "args": ["mcp", "--project=acme"], "tool_timeout_sec": 30, "env": {"A": "b", "SPEEDWAVE_HOME": "/old"}}}}`,
		"codex":  "[mcp_servers.'gateway']\ncommand = '/old/speedwave'\nargs = [\n  'mcp', # why\n  '--project=acme',\n]\ntool_timeout_sec = 30\n[tui]\nx = 1\n[mcp_servers.gateway.env]\nA = 'b'",
	} {
		m, c := scratch(t), client(t, id)
		write(t, c.user(m), before)
		apply(t, c.Connect, m, acme(m))
		want := map[string]entry{"gateway": {Command: "/bin/speedwave", Args: []string{"mcp", "--project=acme"}, ToolTimeout: 30, Env: map[string]string{"A": "b"}}}
		if diff := cmp.Diff(want, entries(t, c, m)); diff != "" {
			t.Errorf("%s:\n%s", id, diff)
		}
	}
}

func TestLinksAndModesAreKept(t *testing.T) {
	m, c := scratch(t), client(t, ClaudeCode)
	target := filepath.Join(m.Home, "dotfiles", "claude.json")
	check(t, os.Symlink(target, c.user(m)))
	changes, err := c.Connect(m, acme(m))
	check(t, err)
	if _, err := changes[0].Apply(acme(m).Home); err == nil || !strings.Contains(err.Error(), "does not exist") {
		t.Errorf("through a dangling link: %v", err)
	}
	write(t, target, "{}")
	check(t, os.Chmod(target, 0o664))
	if _, err := changes[0].Apply(acme(m).Home); err == nil || !strings.Contains(err.Error(), "changed while") {
		t.Errorf("over a newer file: %v", err)
	}
	backup := apply(t, c.Connect, m, acme(m))[0]
	for path, want := range map[string]fs.FileMode{c.user(m): fs.ModeSymlink, target: 0o664, backup: 0o600} {
		info, err := os.Lstat(path)
		check(t, err)
		if info.Mode() != want && info.Mode().Type() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode(), want)
		}
	}
	if !strings.Contains(read(t, target), "acme") || filepath.Dir(backup) != filepath.Join(acme(m).Home, "backups") {
		t.Errorf("the target holds %s, and the backup is %s", read(t, target), backup)
	}
}

func TestFilesThatCannotBeEdited(t *testing.T) {
	for _, tt := range []struct{ id, text, want string }{
		{"cursor", "{\n \"a\": 1\n \"b\": 2}", "mcp.json: line 3, column 2"},
		{"cursor", `[]`, "the top level: unexpected array"},
		{"cursor", `{"mcpServers": []}`, "mcpServers: unexpected array"},
		{"cursor", `{"mcpServers": {"speedwave": {}, "speedwave-acme": {}}}`, "rename one"},
		{"codex", "a = \n", "config.toml: line 1"},
		{"codex", "mcp_servers = { git = { command = 'x' } }", "mcp_servers is an inline table"},
	} {
		m, c := scratch(t), client(t, tt.id)
		write(t, c.user(m), tt.text)
		if _, err := c.Connect(m, acme(m)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %q", tt.text, err, tt.want)
		}
	}
}

func TestSnippetsShowNothingOfTheUsers(t *testing.T) {
	m, c := scratch(t), client(t, ClaudeCode)
	write(t, c.user(m), `{"private": broken`)
	conn := acme(m)
	conn.Guard = true
	snippets, err := c.Snippets(m, conn)
	check(t, err)
	if len(snippets) != 2 || strings.Contains(snippets[0].Text, "private") || !strings.Contains(snippets[0].Text, `"acme"`) || !strings.Contains(snippets[1].Text, "\"deny\": [\n      \"Read(") {
		t.Errorf("got %+v", snippets)
	}
}

func TestLastingPath(t *testing.T) {
	for _, path := range []string{"/tmp/go-build123/b001/exe/speedwave", "/cache/ab/" + strings.Repeat("ab", 32) + "-d/speedwave"} {
		if _, err := lastingPath(path); err == nil || !strings.Contains(err.Error(), "go install") {
			t.Errorf("%s: %v", path, err)
		}
	}
	dir := t.TempDir()
	versioned, link := filepath.Join(dir, "speedwave-1.0"), filepath.Join(dir, "speedwave")
	check(t, os.WriteFile(versioned, nil, 0o700))
	check(t, os.Symlink(versioned, link))
	t.Setenv("PATH", dir)
	for self, want := range map[string]string{versioned: link, "/opt/speedwave": "/opt/speedwave"} {
		if got, err := lastingPath(self); got != want {
			t.Errorf("%s: got %s, %v", self, got, err)
		}
	}
}

func TestAnUpdateKeepsTheTypesOfTheUsersValues(t *testing.T) {
	for id, c := range map[string]struct{ file, kept string }{
		"codex": {"[mcp_servers.speedwave]\ncommand = '/old/speedwave'\nargs = ['mcp', '-p', 'acme']\n%s\n",
			"ms = 30000\nsec = 30.0\nsince = 2026-03-02\ntool_timeout_sec = 1.5"},
		"cursor": {`{"mcpServers": {"speedwave": {"command": "/old/speedwave", "args": ["mcp", "-p", "acme"], "env": {%s}}}}`,
			`"ID": 9007199254740993`},
	} {
		m := scratch(t)
		path := client(t, id).user(m)
		write(t, path, fmt.Sprintf(c.file, c.kept))
		changes, err := client(t, id).Connect(m, acme(m))
		check(t, err)
		if after := string(changes[0].after); !strings.Contains(after, c.kept) || strings.Contains(after, "/old/") {
			t.Errorf("%s became:\n%s", id, after)
		}
	}
}
