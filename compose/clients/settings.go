package clients

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// settings is one of Claude Code's files of environment variables, hooks and permissions.
type settings struct {
	*document
	editor *editor
}

func (e *editor) settings(path string) (settings, error) {
	d, err := e.open(path)
	return settings{d, e}, err
}

// connect gives the file the proxy and the deny rules that conn asks for, and takes out those that it declines.
func (s settings) connect(conn Connection) error {
	if err := s.guard(conn, conn.Guard); err != nil {
		return err
	}
	if !conn.Proxy {
		return s.decline(conn)
	}
	return orDecline(s.useProxy(conn))
}

// orDecline adds the way out to the reason why a client cannot be given the proxy.
func orDecline(err error) error {
	if err != nil {
		return fmt.Errorf("%w. Nothing was changed; --proxy=false connects without masking files and prompts", err)
	}
	return nil
}

func (s settings) inFolder() bool { return s.path != settingsPath(s.editor.Machine) }

func (s settings) useProxy(conn Connection) error {
	if len(bytes.TrimSpace(s.stored)) > 0 && !json.Valid(s.stored[len(s.mark):]) {
		return fmt.Errorf("%s is not plain JSON, so Claude Code skips it; take out comments and trailing commas", s.path)
	}
	r, err := s.editor.route()
	if err != nil {
		return err
	}
	if err := cmp.Or(r.checkBypasses(), r.from(s.path).checkGateway(conn)); err != nil {
		return err
	}
	if err := s.editor.keepUncommitted(s.path, s.inFolder()); err != nil && !s.inFolder() {
		return fmt.Errorf("%w, or pass --here to connect this folder only", err)
	} else if err != nil {
		return err
	}
	if err := s.point(conn, r.from(s.path).exception()); err != nil {
		return err
	}
	if r, err = s.editor.route(); err != nil {
		return err
	}
	return r.check(conn)
}

// point writes all that takes Claude Code to the proxy.
func (s settings) point(conn Connection, exception string) error {
	before := s.text
	err := errors.Join(s.setBaseURL(conn, conn.ProxyURL), s.unset("env", unmaskedVariable))
	for _, name := range exceptions {
		if exception != "" {
			err = cmp.Or(err, s.set(exception, "env", name))
		}
	}
	if !bytes.Equal(before, s.text) {
		s.did("pointed %s at the proxy", baseURLVariable)
	}
	return cmp.Or(err, s.setHook(hookCommand(s.editor.Machine, conn)))
}

func (s settings) setBaseURL(conn Connection, address string) error {
	env := variables(s.text)
	if err := s.get(new(map[string]json.RawMessage), "env"); err != nil {
		return err
	}
	if _, noted := env[replacedVariable]; noted && env[baseURLVariable] == address {
		return nil
	}
	return cmp.Or(s.set(address, "env", baseURLVariable), s.set(conn.original(layer{env: env}), "env", replacedVariable))
}

// decline takes the proxy out. A folder's file also overrides the proxy and the hook in the user's file.
func (s settings) decline(conn Connection) error {
	if _, declined := variables(s.text)[unmaskedVariable]; declined {
		return nil
	}
	if err := s.leaveProxy(conn); err != nil || !s.inFolder() {
		return err
	}
	r, err := s.editor.route()
	if err != nil {
		return err
	}
	if wider, _ := r.from(settingsPath(s.editor.Machine)).get(baseURLVariable); proxyPath(wider) == "" {
		return nil
	}
	if address, _ := r.get(baseURLVariable); proxyPath(address) != "" {
		if err := cmp.Or(r.checkGateway(conn), s.setBaseURL(conn, conn.ProviderURL)); err != nil {
			return err
		}
	}
	s.did("turned the proxy off for this folder")
	return s.set("1", "env", unmaskedVariable)
}

// leaveProxy undoes point and decline, whichever project they were for.
func (s settings) leaveProxy(conn Connection) error {
	env := variables(s.text)
	var err error
	if original := conn.original(layer{env: env}); original == "" && env[baseURLVariable] != "" {
		s.did("removed %s", baseURLVariable)
		err = s.unset("env", baseURLVariable)
	} else if original != env[baseURLVariable] {
		s.did("pointed %s at the gateway", baseURLVariable)
		err = s.set(original, "env", baseURLVariable)
	}
	r, routeErr := s.editor.route()
	if err = cmp.Or(err, routeErr); err != nil {
		return err
	}
	for _, name := range exceptions {
		if added := r.from(s.path)[1:].exception(); added != "" && env[name] == added && proxyPath(env[baseURLVariable]) != "" {
			err = cmp.Or(err, s.unset("env", name))
		}
	}
	if _, declined := env[unmaskedVariable]; declined {
		s.did("removed %s", unmaskedVariable)
	}
	return cmp.Or(err, s.unset("env", replacedVariable), s.unset("env", unmaskedVariable), s.setHook(""))
}

// disconnect leaves another project's proxy, and the deny rules, until the last project of the scope goes.
func (s settings) disconnect(conn Connection, last bool) error {
	address := variables(s.text)[baseURLVariable]
	_, known := conn.providers[proxyPath(address)]
	if conn.IsProxy(address) || last && !known {
		if err := s.leaveProxy(conn); err != nil {
			return err
		}
	}
	if !last {
		return nil
	}
	return s.guard(conn, false)
}

// hookArguments make the command that Claude Code runs before each prompt: see [CheckSession].
// It names no project, so that the user's file and a folder's file hold the same hook, which then runs once.
const hookArguments = " connect " + ClaudeCode + " --hook"

func hookCommand(m Machine, conn Connection) string {
	command := quoted(conn.Binary) + hookArguments
	if m.Getenv(homeVariable) != "" {
		command = homeVariable + "=" + quoted(conn.Home) + " " + command
	}
	return command
}

type hookGroup struct {
	Hooks []hook `json:"hooks"`
}

type hook struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	// Timeout is in seconds, and leaves time to start containers.
	Timeout float64 `json:"timeout"`
}

// setHook replaces Speedwave's hook, or for "" removes it.
func (s settings) setHook(command string) error {
	path := []string{"hooks", "UserPromptSubmit"}
	var groups []json.RawMessage
	if err := s.get(&groups, path...); err != nil {
		return err
	}
	var kept []any
	for _, text := range groups {
		var group hookGroup
		if json.Unmarshal(text, &group) != nil || len(group.Hooks) != 1 || !strings.HasSuffix(group.Hooks[0].Command, hookArguments) {
			kept = append(kept, text)
		} else if group.Hooks[0].Command == command {
			return nil
		}
	}
	switch {
	case command != "":
		s.did("added the hook that starts the project")
		return s.set(append(kept, hookGroup{[]hook{{"command", command, 300}}}), path...)
	case len(kept) == len(groups):
		return nil
	}
	if s.did("removed the hook"); len(kept) == 0 {
		return s.unset(path...)
	}
	return s.set(kept, path...)
}

// denyRules keep the agent from Speedwave's files, and from the commands that speak for the user.
// They match text, so they stop accidents and not a determined agent with a shell.
func denyRules(m Machine, conn Connection) []string {
	// In a rule, a path from the root starts with two slashes.
	folder, mention := "/"+conn.Home, conn.Home
	if inHome, ok := strings.CutPrefix(conn.Home, m.Home+"/"); ok {
		folder, mention = "~/"+inHome, "/"+inHome
	}
	rules := []string{"Read(" + folder + "/**)", "Edit(" + folder + "/**)", "Bash(*" + mention + "/*)"}
	// A flag may stand before any word of a command.
	for _, word := range []string{"approve", "trust"} {
		rules = append(rules, "Bash(*speedwave "+word+"*)", "Bash(*speedwave -* "+word+"*)")
	}
	rules = append(rules, "Bash(*speedwave *-reveal*)") // a flag takes one hyphen or two
	for _, words := range [][2]string{
		{"pii", "reveal"}, {"worker", "allow"}, {"worker", "accept"}, {"worker", "enable"}, {"script", "save"}, {"project", "remove"}, {"audit", "find"},
	} {
		for _, form := range []string{"%s %s*", "%s -* %s*", "-* %s *%s*"} {
			rules = append(rules, "Bash(*speedwave "+fmt.Sprintf(form, words[0], words[1])+")")
		}
	}
	return rules
}

// approvedKey lists the servers of .mcp.json that Claude Code may start.
const approvedKey = "enabledMcpjsonServers"

func (s settings) guard(conn Connection, wanted bool) error {
	return s.list(wanted, "the deny rules", denyRules(s.editor.Machine, conn), "permissions", "deny")
}

// list adds or removes items in an array, and calls them what in its step.
func (s settings) list(wanted bool, what string, items []string, path ...string) error {
	var present []string
	err, before, verb := s.get(&present, path...), s.text, ""
	for _, text := range items {
		switch {
		case err != nil || slices.Contains(present, text) == wanted:
		case wanted:
			verb, err = "added", s.set(text, append(path, item)...)
		default:
			verb, err = "removed", s.unset(append(path, item+text)...)
		}
	}
	if !bytes.Equal(before, s.text) {
		s.did("%s %s", verb, what)
	}
	return err
}

// unset removes a value, and the objects and arrays that this leaves empty.
func (s settings) unset(path ...string) error {
	for ; len(path) > 0; path = path[:len(path)-1] {
		before := s.text
		text, err := s.syntax.remove(s.text, path)
		if err != nil || len(bytes.TrimSpace(before)) == 0 || bytes.Equal(text, before) {
			return err
		}
		var parent json.RawMessage
		if err := cmp.Or(s.accept(text, nil), s.get(&parent, path[:len(path)-1]...)); err != nil || len(parent) > len("{}") {
			return err
		}
	}
	return nil
}
