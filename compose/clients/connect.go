package clients

import (
	"bytes"
	"cmp"
	"errors"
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
	// Repository is the folder of the project's config, if it has one. Colleagues share the files in it.
	Repository string
	// File names the file to edit, and Here asks for the working folder only.
	File string
	Here bool

	// Proxy routes the client's model traffic through ProxyURL, which passes it on
	// to ProviderURL or OpenAIURL. Guard adds Claude Code's deny rules.
	Proxy, Guard                     bool
	ProxyURL, ProviderURL, OpenAIURL string

	// providers maps the path of each project's proxy to its provider.
	providers map[string]string
}

// NewConnection fills in what a project knows of its connection.
func NewConnection(p project.Project) (Connection, error) {
	state, err := p.State()
	conn := Connection{Project: p.Name, Home: string(p.Home), ProviderURL: state.ProviderURL, OpenAIURL: state.OpenAIURL}
	if conn.providers = map[string]string{}; p.Source() != "" {
		conn.Repository = filepath.Dir(p.Source())
	}
	if err == nil && state.ProxyPort != 0 {
		conn.ProxyURL, err = p.ProxyURL()
	}
	projects, listErr := p.Home.Projects()
	for _, other := range projects {
		state, stateErr := other.State()
		if path, err := other.Key(project.ProxyPath); err == nil && stateErr == nil {
			conn.providers[path] = state.ProviderURL
		}
	}
	return conn, errors.Join(err, listErr)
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

// entry returns the server for the file at path. In the project's repository, it has nothing of this machine.
func (c Client) entry(m Machine, conn Connection, path string) entry {
	e := c.defaults
	e.Command, e.Args = conn.Binary, []string{"mcp", "-p", conn.Project}
	if conn.Repository != "" && path != c.user(m) && project.Within(project.Resolved(path), conn.Repository) {
		e.Command = serverName
	} else if m.Getenv(homeVariable) != "" { // a client that is started from a desktop does not get the shell's variables
		e.Env = map[string]string{homeVariable: conn.Home}
	}
	return e
}

// Connect returns the changes that set up the client: none, if it is set up.
func (c Client) Connect(m Machine, conn Connection) ([]Change, error) {
	e := &editor{Machine: m}
	s, name, err := c.place(e, conn)
	if err = cmp.Or(s.err, err); err != nil {
		return nil, err
	}
	before, verb, want := s.text, "added", c.entry(m, conn, s.path)
	if s.taken[name] == nil {
		err = s.set(want, s.at(name)...)
	} else {
		verb, err = "updated", s.update(want, s.at(name))
	}
	if err != nil {
		return nil, err
	}
	if reach := ""; !bytes.Equal(before, s.text) {
		if s.folder != "" && conn.File == "" {
			reach = " for " + s.folder + " only"
		}
		s.did("%s the server %q%s", verb, name, reach)
	}
	if c.ID == ClaudeCode {
		settings, err := e.settings(s.settingsPath(m))
		if err != nil {
			return nil, err
		}
		if s.folder != "" && s.folder != e.root() && s.folder != project.Resolved(m.Dir) {
			e.Dir = s.folder // the settings are judged where the named file is used
		}
		// Until a server of .mcp.json is approved, the user's server of that name runs in its place.
		_, shadows := e.servers(c.user(m), "", c.key).projects[name]
		if shadows && filepath.Base(s.path) == c.project {
			err = settings.list(true, "the approval of the server", []string{name}, approvedKey)
		}
		if err := cmp.Or(err, settings.connect(conn)); err != nil {
			return nil, err
		}
	} else if c.ID == Codex && s.folder == "" {
		err = e.pointCodex(s.document, conn)
	}
	return e.changes(), err
}

// place returns the scope and the name for a project's entry, and removes the entries that it replaces.
func (c Client) place(e *editor, conn Connection) (s servers, name string, err error) {
	if s, err = c.choose(e, conn); err != nil {
		return s, "", err
	}
	if conn.File == "" {
		err = s.drop(func(of string) bool { return of != conn.Project && (s.folder != "" || of == project.Demo) })
	}
	// An entry takes the place of the one with its name in a wider scope.
	var preferred []string
	for _, wider := range c.scopes(e) {
		name, of := wider.first(project.Demo)
		if s.folder == "" || name == "" || wider.folder != "" && (conn.File != "" || wider.document == s.document) {
			continue
		}
		preferred = append(preferred, name)
		// A second project that was connected for all work moves to the folder.
		if wider.folder == "" && of != conn.Project && conn.File == "" && !conn.Here {
			err = cmp.Or(err, wider.drop(func(of string) bool { return of == conn.Project }))
		}
	}
	name, nameErr := s.name(conn.Project, preferred...)
	return s, name, cmp.Or(err, nameErr)
}

// update points an entry at this binary and home, and keeps what the user added.
func (s servers) update(want entry, path []string) error {
	fields, err := s.syntax.exact(s.text)
	for _, key := range path {
		fields, _ = fields[key].(map[string]any)
	}
	old, _ := fields["env"].(map[string]any)
	home, _ := old[homeVariable].(string)
	if err != nil || fields["command"] == want.Command && home == want.Env[homeVariable] {
		return err
	}
	env := maps.Collect(maps.All(old))
	if delete(env, homeVariable); want.Env != nil {
		env[homeVariable] = want.Env[homeVariable]
	}
	fields["command"], fields["env"] = want.Command, env
	if len(env) == 0 {
		delete(fields, "env")
	}
	return s.set(fields, path...)
}

// Disconnect returns the changes that undo [Client.Connect]: in the scope that conn names, else in the folder's and the
// user's.
func (c Client) Disconnect(m Machine, conn Connection) ([]Change, error) {
	e := &editor{Machine: m}
	scopes := c.scopes(e)
	var stays servers
	if conn.File != "" {
		scopes = []servers{c.named(e, conn.File)}
	} else if c.ID == ClaudeCode && len(scopes) > 2 {
		// Only --file reaches .mcp.json, and a server that stays there keeps the folder's settings.
		stays, scopes = scopes[1], []servers{scopes[0], scopes[2]}
	}
	for _, s := range scopes {
		if conn.Here && s.folder == "" {
			continue
		}
		names := s.of(conn.Project)
		err := cmp.Or(s.err, s.drop(func(of string) bool { return of == conn.Project }))
		if last := len(names) > 0 && len(s.projects) == 0; err == nil && c.ID == Codex && s.folder == "" {
			err = e.leaveCodex(s.document, conn, last)
		} else if err == nil && c.ID == ClaudeCode && (s.folder == "" || len(stays.of(conn.Project)) == 0) {
			var settings settings
			if settings, err = e.settings(s.settingsPath(m)); err == nil && filepath.Base(s.path) == c.project {
				err = settings.list(false, "the approval of the server", names, approvedKey)
			}
			if err == nil {
				err = settings.disconnect(conn, last)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return e.changes(), nil
}

// A Snippet is text for people to merge into a file themselves.
type Snippet struct{ Path, Text string }

// Snippets returns what [Client.Connect] would add, and nothing of the user's.
func (c Client) Snippets(m Machine, conn Connection) ([]Snippet, error) {
	// A file that cannot be read is a reason to print, not an obstacle.
	e := &editor{Machine: m}
	s, name, err := c.place(e, conn)
	if err != nil {
		return nil, err
	}
	blank := &document{path: s.path, syntax: s.syntax}
	if c.ID == Codex && s.folder == "" && conn.Proxy {
		blank.text = codexLines(conn, "\n")
	}
	if err := blank.set(c.entry(m, conn, s.path), s.at(name)...); err != nil {
		return nil, err
	}
	snippets := []Snippet{{blank.path, string(blank.text)}}
	if c.ID != ClaudeCode || !conn.Proxy && !conn.Guard {
		return snippets, nil
	}
	extra := settings{&document{path: s.settingsPath(m), syntax: jsonc{}}, e}
	if conn.Proxy {
		r, err := e.route()
		if err == nil {
			err = cmp.Or(r.checkBypasses(), r.checkGateway(conn), extra.point(conn, r.exception()))
		}
		if err != nil {
			return nil, err
		}
	}
	err = extra.guard(conn, conn.Guard)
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
