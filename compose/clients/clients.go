// Package clients reads and edits the config files of MCP clients.
//
// These files belong to their users. Reading never writes. An edit changes only
// Speedwave's own entries, keeps comments, layout, links and modes, and is a
// [Change] that can be shown before it is applied with a backup.
package clients

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// A Client is a program that uses MCP servers.
type Client struct {
	// ID is the client's name on the command line.
	ID   string
	Name string
	// Reload says what makes the client see a changed config.
	Reload string

	// user is the file for all of a user's work, and project the one in a
	// working folder, if the client has one.
	user    func(Machine) string
	project string
	// key holds the servers in both files.
	key string
	// defaults are the fields that a new entry needs besides its command.
	defaults entry
}

// ClaudeCode and Codex are the IDs of the clients that can use the model proxy. Only the first has deny rules.
const (
	ClaudeCode = "claude-code"
	Codex      = "codex"
)

// All returns the clients that Speedwave knows.
func All() []Client {
	return []Client{{
		ID: ClaudeCode, Name: "Claude Code", Reload: "Start a new Claude Code session.",
		user: globalPath, project: ".mcp.json", key: "mcpServers", defaults: entry{Type: "stdio"},
	}, {
		ID: "claude-desktop", Name: "Claude Desktop", Reload: "Quit Claude Desktop and open it again.",
		user: func(m Machine) string { return m.appFile("Claude", "claude_desktop_config.json") },
		key:  "mcpServers",
	}, {
		ID: "cursor", Name: "Cursor", Reload: "Restart Cursor.",
		user:    func(m Machine) string { return filepath.Join(m.Home, ".cursor", "mcp.json") },
		project: ".cursor/mcp.json", key: "mcpServers", defaults: entry{Type: "stdio"},
	}, {
		ID: "vscode", Name: "VS Code", Reload: `Reload VS Code; "MCP: List Servers" starts and stops its servers.`,
		user:    func(m Machine) string { return m.appFile("Code", "User", "mcp.json") },
		project: ".vscode/mcp.json", key: "servers", defaults: entry{Type: "stdio"},
	}, {
		ID: Codex, Name: "Codex", Reload: "Start a new Codex session.",
		user: func(m Machine) string { return codexFile(m, "config.toml") },
		// Codex would end a call long before the longest script and an approval do.
		project: ".codex/config.toml", key: "mcp_servers", defaults: entry{ToolTimeout: 900},
	}}
}

// IDs returns the names that [Find] takes.
func IDs() []string {
	var ids []string
	for _, c := range All() {
		ids = append(ids, c.ID)
	}
	return ids
}

// Find returns the client with an ID, however it is capitalised or hyphenated.
func Find(id string) (Client, error) {
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	for _, c := range All() {
		if strings.EqualFold(bare(id), bare(c.ID)) {
			return c, nil
		}
	}
	return Client{}, fmt.Errorf("no client is called %q; choose one of %s", id, strings.Join(IDs(), ", "))
}

// A Machine is what decides where a user's clients keep their files.
type Machine struct {
	// OS is a value of runtime.GOOS.
	OS string
	// Home is the user's home folder, and Dir the working folder.
	Home, Dir string
	// Managed is the folder of the settings that an administrator gives Claude Code.
	Managed string
	Getenv  func(string) string
	// Environ tells a variable that is empty from one that is not set.
	Environ []string
}

// ThisMachine describes the running process.
func ThisMachine() (Machine, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return Machine{}, fmt.Errorf("find the clients' config: %w", err)
	}
	dir, err := os.Getwd()
	managed := "/etc/claude-code"
	if runtime.GOOS == "darwin" {
		managed = "/Library/Application Support/ClaudeCode"
	}
	return Machine{runtime.GOOS, home, dir, managed, os.Getenv, os.Environ()}, err
}

// appFile is a path in the folder where desktop programs keep their settings.
func (m Machine) appFile(path ...string) string {
	base := cmp.Or(m.Getenv("XDG_CONFIG_HOME"), filepath.Join(m.Home, ".config"))
	if m.OS == "darwin" {
		base = filepath.Join(m.Home, "Library", "Application Support")
	}
	return filepath.Join(base, filepath.Join(path...))
}

// HasFolders reports whether the client can be connected for one folder.
func (c Client) HasFolders() bool { return c.project != "" }
