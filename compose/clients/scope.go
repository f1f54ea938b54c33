package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"speedwave/compose/project"
)

// servers is one scope of a client's servers: a place in a file, and what is in it.
type servers struct {
	*document
	keys []string
	// err is set if the file cannot be read, and the scope then seems empty.
	err error
	// folder is the one that the scope is for, or "" for all of the user's work.
	folder string

	taken map[string]json.RawMessage
	// projects maps the names of Speedwave's entries to their projects.
	projects map[string]string
}

func (e *editor) servers(path, folder string, keys ...string) servers {
	s := servers{keys: keys, folder: folder, projects: map[string]string{}}
	if s.document, s.err = e.open(path); s.err == nil {
		s.err = s.get(&s.taken, keys...)
	}
	for name, text := range s.taken {
		var entry entry
		_ = json.Unmarshal(text, &entry) // others' entries may have any shape
		if project, ours := entry.project(name); ours {
			s.projects[name] = project
		}
	}
	return s
}

// scopes returns those that hold in the working folder, the narrowest first and the user's last.
func (c Client) scopes(e *editor) []servers {
	var scopes []servers
	user := c.user(e.Machine)
	dir := e.Dir
	if c.ID == ClaudeCode {
		dir = cmp.Or(project.Nearest(dir, c.project), dir)
		scopes = append(scopes, e.servers(user, e.root(), "projects", e.root(), c.key))
	}
	if shared := filepath.Join(dir, c.project); c.project != "" && project.Resolved(shared) != project.Resolved(user) {
		scopes = append(scopes, e.servers(shared, dir, c.key))
	}
	return append(scopes, e.servers(user, "", c.key))
}

// named returns the scope of the file that the user named.
func (c Client) named(e *editor, file string) servers {
	if !filepath.IsAbs(file) {
		file = filepath.Join(e.Dir, file)
	}
	switch {
	case project.Resolved(file) == project.Resolved(c.user(e.Machine)):
		return e.servers(c.user(e.Machine), "", c.key)
	case filepath.Base(file) == c.project:
		return e.servers(file, filepath.Dir(file), c.key)
	}
	return e.servers(file, e.Dir, c.key)
}

// choose returns the scope to connect a project in. One folder must not get the data of two projects, so only the
// first is connected for all of the user's work.
func (c Client) choose(e *editor, conn Connection) (servers, error) {
	if conn.File != "" {
		return c.named(e, conn.File), nil
	}
	scopes := c.scopes(e)
	folder, user := scopes[0], scopes[len(scopes)-1]
	_, first := user.first(conn.Project)
	second := first != "" && first != conn.Project
	// Claude Code's scope for a folder is the user's own choice, where another client's may have come with a clone.
	chosen := folder.folder != "" && (len(folder.projects) > len(folder.of(conn.Project)) || c.ID == ClaudeCode && len(folder.projects) > 0)
	switch {
	case !conn.Here && !second && !chosen:
		return user, nil
	case c.ID == ClaudeCode && e.root() != e.settingsRoot():
		return user, fmt.Errorf("your home folder is a git repository, so Claude Code cannot tell this folder from it; pass --file %s", c.project)
	case folder.folder != "":
		return folder, nil
	case conn.Here:
		return user, fmt.Errorf("%s has no settings for this folder alone; leave out --here, or run this in another folder", c.Name)
	}
	return user, fmt.Errorf("%s is connected to %s, and has no settings for this folder alone. Run `speedwave connect %s -p %[2]s --remove` first, "+
		"or pass --file %[4]s to give it the data of both", c.Name, first, c.ID, quoted(user.path))
}

// first returns the entry and the project that the scope was connected to first. The demo gives way to any other.
func (s servers) first(connecting string) (name, of string) {
	for _, name := range slices.Sorted(maps.Keys(s.projects)) {
		if of := s.projects[name]; of != "" && (of != project.Demo || of == connecting) {
			return name, of
		}
	}
	return "", ""
}

// of returns the names of a project's entries.
func (s servers) of(project string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.projects)), func(name string) bool { return s.projects[name] != project })
}

// drop removes the entries whose project is unwanted.
func (s servers) drop(unwanted func(project string) bool) error {
	for _, name := range slices.Sorted(maps.Keys(s.projects)) {
		if unwanted(s.projects[name]) {
			if err := s.remove(s.at(name)...); err != nil {
				return err
			}
			s.did("removed the server %q of %s", name, s.projects[name])
			delete(s.taken, name)
			delete(s.projects, name)
		}
	}
	return nil
}

func (s servers) at(name string) []string { return append(slices.Clone(s.keys), name) }

// name returns the project's entry: the one it has, else the first free one of those that it would like.
func (s servers) name(project string, preferred ...string) (string, error) {
	if own := s.of(project); len(own) > 0 {
		return own[0], nil
	}
	for _, name := range append(preferred, serverName, serverName+"-"+project) {
		if s.taken[name] == nil {
			return name, nil
		}
	}
	return "", fmt.Errorf("%s has other servers called %s and %s-%s; rename one of them", s.path, serverName, serverName, project)
}

// settingsPath is Claude Code's settings file of the same reach. A folder's is the one that is not for committing.
func (s servers) settingsPath(m Machine) string {
	if s.folder == "" {
		return settingsPath(m)
	}
	return localSettingsPath(s.folder)
}
