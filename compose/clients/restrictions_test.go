package clients

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"speedwave/hub/policy"

	"speedwave/compose/project"
)

func brief(rules []policy.Rule) string {
	var parts []string
	for _, rule := range rules {
		parts = append(parts, strings.Join(strings.Fields(fmt.Sprint(rule.Action, " ", rule.Tool, " ", rule.Type, " ", rule.Except)), " "))
	}
	return strings.ReplaceAll(strings.Join(parts, "; "), " []", "")
}

func TestListsOfToolsBecomeRules(t *testing.T) {
	for entry, want := range (texts{
		`{"enabled_tools": ["a", "b"], "disabled_tools": ["b"]}`: "deny [a b]; deny b",
		`{"enabled_tools": []}`:                                  "deny",
		`{"tools": ["*"], "excludeTools": ["run(rm)", "a|b"]}`:   "deny run; deny a?b",
		`{"default_tools_approval_mode": "writes"}`:              "ask write",
		`{"default_tools_approval_mode": "prompt", "tools": {"a": {"approval_mode": "approve"}, "b": {"approval_mode": "prompt"}}}`: "ask b; ask [a b]",
	}) {
		var lists toolLists
		check(t, json.Unmarshal([]byte(entry), &lists))
		if got := brief(lists.rules()); got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}

func TestAPermissionOfClaudeCodeNamesTools(t *testing.T) {
	for permission, want := range (texts{
		"mcp__my_db": "", "mcp__my_db__*": "", "mcp__*": "", "*": "", "mcp__my.db__drop": "drop", "mcp__my_db__drop_*": "drop_*",
		"mcp__*__drop": "drop", "mcp__*drop*": "*drop*", "mcp__my_db__a__b": "a__b", "mcp__my_db__sql(drop:*)": "sql",
		"mcp__my": "none", "mcp__my_db2__drop": "none", "mcp__other__*": "none", "Bash(rm *)": "none", "": "none",
	}) {
		if got, concerned := toolsOf("my.db", permission); concerned == (want == "none") || concerned && got != want {
			t.Errorf("%s: got %q, %t", permission, got, concerned)
		}
	}
}

func TestASubfolderHasItsRepositorysServersAndLimits(t *testing.T) {
	m, c := scratch(t), client(t, ClaudeCode)
	root := project.Resolved(m.Dir)
	m.Dir = filepath.Join(root, "src")
	write(t, filepath.Join(root, ".git", "HEAD"), "")
	write(t, filepath.Join(m.Dir, "main.go"), "")
	write(t, c.user(m), `{"mcpServers": {"db": {"command": "production"}, "web": {"url": "https://a.example/mcp"}},
		"projects": {"`+root+`": {"mcpServers": {"db": {"command": "staging"}}}}}`)
	write(t, filepath.Join(root, ".mcp.json"), `{"mcpServers": {"refused": {"command": "x"}}}`)
	write(t, settingsPath(m), `{"permissions": {"ask": ["mcp__db"]}, "deniedMcpServers": [{"serverUrl": "https://a.example/*"}]}`)
	write(t, localSettingsPath(root), `{"permissions": {"deny": ["mcp__db__drop"]}, "disabledMcpjsonServers": ["refused"]}`)
	got, err := Reader{Machine: m}.Source(c.ID)
	check(t, err)
	if len(got) != 4 || got[0].Command != "staging" || got[0].Cwd != root || !strings.HasPrefix(brief(got[0].Rules), "ask; deny drop") ||
		!got[1].Disabled || !strings.Contains(got[3].Skip, "forbids it") {
		t.Errorf("got %+v", got)
	}
}

func TestLimitsHoldFromEveryFolderOnTheWayUp(t *testing.T) {
	m := scratch(t)
	root := project.Resolved(m.Dir)
	m.Dir = filepath.Join(root, "app", "src")
	write(t, filepath.Join(root, ".git", "HEAD"), "")
	write(t, filepath.Join(m.Dir, "main.go"), "")
	for file, text := range (texts{
		".mcp.json":             `{"mcpServers": {"db": {"command": "x"}}}`,
		".cursor/mcp.json":      `{"mcpServers": {"db": {"command": "x"}}}`,
		".claude/settings.json": `{"permissions": {"deny": ["mcp__db__drop"]}}`,
		".cursor/cli.json":      `{"permissions": {"deny": ["Shell(rm)", "Mcp(web:*)", "Mcp(db:drop)"]}}`,
	}) {
		write(t, filepath.Join(root, "app", file), text)
	}
	write(t, filepath.Join(m.Home, ".cursor", "cli-config.json"), `{"permissions": {"deny": ["Mcp(*:delete*)"]}}`)
	for source, want := range (texts{ClaudeCode: "deny drop", "cursor": "deny delete*; deny drop", "../.cursor/mcp.json": "deny delete*; deny drop"}) {
		if got, err := (Reader{Machine: m}).Source(source); err != nil || brief(got[0].Rules) != want {
			t.Errorf("%s: got %+v, %v", source, got, err)
		}
	}
}
