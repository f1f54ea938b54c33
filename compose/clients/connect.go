package clients

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"speedwave/compose/project"
)

// A Connection is how a client reaches a project. It holds no credential: the
// client starts `speedwave mcp`, which finds the project's token itself.
type Connection struct {
	Project string
	// Binary is the absolute path of speedwave.
	Binary string
	// Home is the folder of Speedwave's files.
	Home string
	// File replaces the client's file for all of the user's work.
	File string

	// These are for Claude Code. Proxy routes its model traffic through
	// ProxyURL, which passes it on to ProviderURL. Guard adds deny rules.
	Proxy, Guard          bool
	ProxyURL, ProviderURL string
}

// NewConnection fills in what a project knows of its connection.
func NewConnection(p project.Project) (Connection, error) {
	state, err := p.State()
	conn := Connection{Project: p.Name, Home: string(p.Home), ProviderURL: state.ProviderURL}
	if err == nil && state.ProxyPort != 0 {
		conn.ProxyURL, err = p.ProxyURL()
	}
	return conn, err
}

// entry is a server as Speedwave writes it.
type entry struct {
	Type        string            `json:"type,omitempty" toml:"-"`
	Command     string            `json:"command" toml:"command"`
	Args        []string          `json:"args" toml:"args"`
	ToolTimeout int               `json:"tool_timeout_sec,omitempty" toml:"tool_timeout_sec,omitempty"`
	Env         map[string]string `json:"env,omitempty" toml:"env,omitempty,inline"`
}

const (
	serverName   = "speedwave"
	homeVariable = "SPEEDWAVE_HOME"
)

// project reports whether the entry starts `speedwave mcp`, and for which project.
func (e entry) project(name string) (project string, ours bool) {
	if !slices.Contains(e.Args, "mcp") || !strings.HasPrefix(filepath.Base(e.Command), serverName) && !strings.HasPrefix(name, serverName) {
		return "", false
	}
	for i, arg := range e.Args {
		flag, value, joined := strings.Cut(arg, "=")
		if flag == "-p" || flag == "--project" {
			if !joined && i+1 < len(e.Args) {
				value = e.Args[i+1]
			}
			return value, true
		}
	}
	return e.Env["SPEEDWAVE_PROJECT"], strings.HasPrefix(filepath.Base(e.Command), serverName)
}

// servers is the file that holds a client's servers, and what is in it.
type servers struct {
	*document
	taken map[string]json.RawMessage
	// own are the names of the project's entries, and others counts those of
	// other projects.
	own    []string
	others int
}

func (c Client) servers(m Machine, conn Connection) (s servers, err error) {
	path := conn.File
	if path == "" {
		path = c.user(m)
	}
	if s.document, err = load(path); err != nil {
		return s, err
	}
	if err := s.get(&s.taken, c.key); err != nil {
		return s, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.taken)) {
		var e entry
		_ = json.Unmarshal(s.taken[name], &e) // others' entries may have any shape
		if project, ours := e.project(name); ours && project == conn.Project {
			s.own = append(s.own, name)
		} else if ours {
			s.others++
		}
	}
	return s, nil
}

// name is the project's entry: the one it has, else the plain name if that is free.
func (s servers) name(project string) (string, error) {
	if len(s.own) > 0 {
		return s.own[0], nil
	}
	for _, name := range []string{serverName, serverName + "-" + project} {
		if s.taken[name] == nil {
			return name, nil
		}
	}
	return "", fmt.Errorf("%s has other servers called %s and %s-%s; rename one of them", s.path, serverName, serverName, project)
}

func (c Client) entry(m Machine, conn Connection) entry {
	e := c.defaults
	e.Command, e.Args = conn.Binary, []string{"mcp", "-p", conn.Project}
	// A client that is started from a desktop does not get the shell's variables.
	if m.Getenv(homeVariable) != "" {
		e.Env = map[string]string{homeVariable: conn.Home}
	}
	return e
}

// Connect returns the changes that set up the client: none, if it is set up.
func (c Client) Connect(m Machine, conn Connection) ([]Change, error) {
	s, err := c.servers(m, conn)
	if err != nil {
		return nil, err
	}
	name, err := s.name(conn.Project)
	if err != nil {
		return nil, err
	}
	verb, want := "added", c.entry(m, conn)
	if s.taken[name] == nil {
		err = s.set(want, c.key, name)
	} else {
		verb, err = "updated", s.update(want, c.key, name)
	}
	if err != nil {
		return nil, err
	}
	settings, err := c.editSettings(m, func(s *settings) error { return s.connect(m, conn) })
	return append(s.changes(fmt.Sprintf("%s the server %q", verb, name)), settings...), err
}

// update points an entry at this binary and home, and keeps what the user added.
func (s servers) update(want entry, key, name string) error {
	var have entry
	var fields map[string]any
	if err := errors.Join(s.get(&fields, key, name), s.get(&have, key, name)); err != nil {
		return err
	}
	if have.Command == want.Command && have.Env[homeVariable] == want.Env[homeVariable] {
		return nil
	}
	env := map[string]string{}
	maps.Copy(env, have.Env)
	delete(env, homeVariable)
	maps.Copy(env, want.Env)
	fields["command"], fields["env"] = want.Command, env
	if len(env) == 0 {
		delete(fields, "env")
	}
	return s.set(fields, key, name)
}

// Disconnect returns the changes that undo [Client.Connect].
func (c Client) Disconnect(m Machine, conn Connection) ([]Change, error) {
	s, err := c.servers(m, conn)
	if err != nil {
		return nil, err
	}
	var steps []string
	for _, name := range s.own {
		if err := s.remove(c.key, name); err != nil {
			return nil, err
		}
		steps = append(steps, fmt.Sprintf("removed the server %q", name))
	}
	last := len(s.own) > 0 && s.others == 0
	settings, err := c.editSettings(m, func(s *settings) error { return s.disconnect(m, conn, last) })
	return append(s.changes(steps...), settings...), err
}

// A Snippet is text for people to merge into a file themselves.
type Snippet struct{ Path, Text string }

// Snippets returns what [Client.Connect] would add, and nothing of the user's.
func (c Client) Snippets(m Machine, conn Connection) ([]Snippet, error) {
	// A file that cannot be read is a reason to print, not an obstacle.
	s, _ := c.servers(m, conn)
	name, err := s.name(conn.Project)
	if err != nil {
		return nil, err
	}
	blank := &document{path: s.path, syntax: s.syntax}
	if err := blank.set(c.entry(m, conn), c.key, name); err != nil {
		return nil, err
	}
	snippets := []Snippet{{blank.path, string(blank.text)}}
	if c.ID != ClaudeCode || !conn.Proxy && !conn.Guard {
		return snippets, nil
	}
	extra := settings{document: &document{path: settingsPath(m), syntax: jsonc{}}}
	err = extra.connect(m, conn)
	return append(snippets, Snippet{extra.path, string(extra.text)}), err
}

// Binary returns a path by which a client can start this program later.
func Binary() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return lastingPath(self)
}

func lastingPath(self string) (string, error) {
	if regexp.MustCompile(`/go-build\d+/|/[0-9a-f]{64}-d/`).MatchString(self) {
		return "", errors.New("this is a temporary binary of `go run`, which a client could not start later; run `go install ./cli/speedwave`, and connect with that binary")
	}
	// A package manager's link outlives the versioned file behind it.
	onPath, err := exec.LookPath(serverName)
	if err != nil {
		return self, nil
	}
	linked, linkedErr := os.Stat(onPath)
	running, runningErr := os.Stat(self)
	if linkedErr == nil && runningErr == nil && os.SameFile(linked, running) {
		return filepath.Abs(onPath)
	}
	return self, nil
}
