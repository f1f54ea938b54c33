package clients

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"speedwave/hub/policy"
)

// This file reads what a client does not let a server do, so that an import never widens what may run.

// toolLists are the fields of a server's entry that restrict its tools, in every client's spelling.
type toolLists struct {
	Enabled  []string `json:"enabled_tools"`
	Included []string `json:"includeTools"`

	Disabled      []string `json:"disabled_tools"`
	DisabledCamel []string `json:"disabledTools"`
	Excluded      []string `json:"excludeTools"`

	ApprovalMode string `json:"default_tools_approval_mode"`
	// Tools are settings by tool for Codex, and a list of the enabled ones for others.
	Tools json.RawMessage `json:"tools"`
}

// rules returns the lists as rules that name no worker yet.
func (l toolLists) rules() (rules []policy.Rule) {
	var listed []string
	var byTool map[string]struct {
		ApprovalMode string `json:"approval_mode"`
	}
	_, _ = json.Unmarshal(l.Tools, &listed), json.Unmarshal(l.Tools, &byTool) // one of them fits

	for _, only := range [][]string{l.Enabled, l.Included, listed} {
		if only != nil && !slices.Contains(only, "*") {
			rules = append(rules, policy.Rule{Except: toolPatterns(only), Action: policy.Deny})
		}
	}
	for _, tool := range toolPatterns(slices.Concat(l.Disabled, l.DisabledCamel, l.Excluded)) {
		rules = append(rules, policy.Rule{Tool: tool, Action: policy.Deny})
	}
	asks := func(rule policy.Rule, mode string) {
		if rule.Action = policy.Ask; mode == "writes" {
			rule.Type = "write" // a DELETE asks anyway
		}
		if mode == "prompt" || mode == "writes" {
			rules = append(rules, rule)
		}
	}
	var ownMode []string
	for _, tool := range slices.Sorted(maps.Keys(byTool)) {
		if mode := byTool[tool].ApprovalMode; mode != "" {
			asks(policy.Rule{Tool: toolPattern(tool)}, mode)
			ownMode = append(ownMode, tool)
		}
	}
	asks(policy.Rule{Except: toolPatterns(ownMode)}, l.ApprovalMode)
	return rules
}

var (
	notInPattern = regexp.MustCompile(`[,|\[\]{}()^\\]`)
	notInName    = regexp.MustCompile(`[^\w-]`)
	cursorRule   = regexp.MustCompile(`^Mcp\(\s*([^:,]+?)\s*[:,]\s*(.+)\)$`)
)

// toolPattern leaves out the arguments that some clients' rules have, so the rule holds for every call.
func toolPattern(name string) string {
	name, _, _ = strings.Cut(name, "(")
	return notInPattern.ReplaceAllString(strings.TrimSpace(name), "?")
}

func toolPatterns(names []string) (patterns []string) {
	for _, name := range names {
		if pattern := toolPattern(name); pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// claudeLimits is what one of Claude Code's settings files, or a folder's entry in its main file, forbids.
type claudeLimits struct {
	Permissions struct{ Deny, Ask []string }
	// Off are servers of any scope, and Refused those of a .mcp.json.
	Off     []string `json:"disabledMcpServers"`
	Refused []string `json:"disabledMcpjsonServers"`

	Denied  []serverMatch `json:"deniedMcpServers"`
	Allowed []serverMatch `json:"allowedMcpServers"`
}

type serverMatch struct {
	ServerName, ServerURL string
	ServerCommand         []string
}

func (m serverMatch) matches(s Server) bool {
	return m.ServerName == s.Name || m.ServerURL != "" && isLike(s.URL, m.ServerURL) ||
		slices.Equal(m.ServerCommand, slices.Concat([]string{s.Command}, s.Args))
}

func isLike(text, glob string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(glob, "")), `\*`, ".*") + "$").MatchString(text)
}

// restrictAsClaude applies to the servers all of Claude Code's settings that hold in the given folders.
func (r Reader) restrictAsClaude(servers []Server, folders []string) error {
	places := []scope{{file: settingsPath(r.Machine)}}
	for _, file := range r.managedFiles() {
		places = append(places, scope{file: file})
	}
	for _, folder := range folders {
		places = append(places, scope{file: localSettingsPath(folder)}, scope{file: filepath.Join(folder, ".claude", "settings.json")},
			scope{file: globalPath(r.Machine), path: []string{"projects", folder}})
	}
	return r.restrict(servers, places)
}

// restrictAsCursor applies the permissions of Cursor's command line, which has them in the same field.
func (r Reader) restrictAsCursor(servers []Server, folders []string) error {
	places := []scope{{file: filepath.Join(r.Home, ".cursor", "cli-config.json")}}
	for _, folder := range folders {
		places = append(places, scope{file: filepath.Join(folder, ".cursor", "cli.json")})
	}
	return r.restrict(servers, places)
}

func (r Reader) restrict(servers []Server, places []scope) error {
	for _, place := range places {
		var limits claudeLimits
		d, err := load(place.file)
		if err == nil {
			err = d.get(&limits, place.path...)
		}
		if err != nil {
			return err
		}
		for i := range servers {
			limits.restrict(&servers[i], place.file, len(r.Only) > 0)
		}
	}
	return nil
}

func (l claudeLimits) restrict(s *Server, file string, named bool) {
	matches := func(m serverMatch) bool { return m.matches(*s) }
	if s.Skip == "" && (slices.ContainsFunc(l.Denied, matches) || l.Allowed != nil && !slices.ContainsFunc(l.Allowed, matches)) {
		s.Skip = file + " forbids it"
	}
	off := slices.Contains(l.Off, s.Name) || filepath.Base(s.File) == ".mcp.json" && slices.Contains(l.Refused, s.Name)
	for i, permission := range slices.Concat(l.Permissions.Deny, l.Permissions.Ask) {
		rule := policy.Rule{Action: policy.Ask}
		if i < len(l.Permissions.Deny) {
			rule.Action = policy.Deny
		}
		var concerned bool
		if rule.Tool, concerned = toolsOf(s.Name, permission); concerned {
			s.Rules, off = append(s.Rules, rule), off || rule.Tool == "" && rule.Action == policy.Deny
		}
	}
	s.Disabled = s.Disabled || off && !named
}

// toolsOf reads a permission such as mcp__db__drop_*, and returns the pattern of the server's tools that it is about:
// "" for all.
func toolsOf(server, permission string) (tools string, concerned bool) {
	name := "mcp__" + notInName.ReplaceAllString(server, "_")
	permission = cursorRule.ReplaceAllString(permission, "mcp__${1}__$2")
	permission = strings.Replace(toolPattern(permission), "mcp__"+server, name, 1)
	if isLike(name, permission) || isLike(name+"__", permission) {
		return "", true
	}
	// The shortest start of the permission that can stand for the server's part of a tool's name.
	for end := range len(permission) {
		if head := permission[:end+1]; isLike(name+"__", head) && strings.HasSuffix(head, "__") {
			return permission[end+1:], true
		}
	}
	if head, rest, found := strings.Cut(permission, "*"); found && strings.HasPrefix(name+"__", head) {
		return "*" + rest, true
	}
	return "", false
}
