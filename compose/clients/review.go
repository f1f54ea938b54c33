package clients

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"speedwave/compose/project"
)

// A Review is how the clients' settings that hold in the working folder serve a project.
type Review struct {
	// Connected says that Claude Code has the project's tools here.
	Connected bool
	// Unmasked says why a plain `claude` would not use the project's proxy here, and is nil if it would.
	Unmasked error
	// Promised says that the proxy was set up for Claude Code here, and not declined.
	Promised bool
	// Advice is whatever else the user should do, each with its command.
	Advice []string
}

// Warnings returns the advice, after the reason why a connected Claude Code is not masked.
func (r Review) Warnings() []string {
	if r.Connected && r.Unmasked != nil {
		return append([]string{r.Unmasked.Error()}, r.Advice...)
	}
	return r.Advice
}

// ReviewFolder reads the settings of every client. A file of servers that cannot be read connects nothing.
func ReviewFolder(m Machine, conn Connection) Review {
	var review Review
	e := &editor{Machine: m}
	for _, c := range All() {
		// Of two servers with one name, the narrower scope's holds.
		holding, files := map[string]string{}, map[string]string{}
		for _, s := range slices.Backward(c.scopes(e)) {
			maps.DeleteFunc(holding, func(name, _ string) bool { return s.taken[name] != nil })
			for name, project := range s.projects {
				if holding[name], files[project] = project, ""; s.path != c.user(m) {
					files[project] = s.path
				}
			}
		}
		projects := slices.Compact(slices.Sorted(maps.Values(holding)))
		if !slices.Contains(projects, conn.Project) {
			continue
		}
		if c.ID == ClaudeCode {
			review.Connected, conn.File = true, files[conn.Project]
		} else if err := e.checkCodex(conn); c.ID == Codex && err != nil {
			review.Advice = append(review.Advice, err.Error())
		}
		if len(projects) > 1 {
			later := Connection{Project: holding[slices.Max(slices.Collect(maps.Keys(holding)))]}
			later.File = files[later.Project]
			review.Advice = append(review.Advice, fmt.Sprintf("in this folder %s gets the data of %s together; run `%s --remove`, "+
				"and connect that project in its own folder", c.Name, strings.Join(projects, " and "), later.command(c.ID)))
		}
	}
	r, err := e.route()
	if review.Unmasked = err; err != nil {
		return review
	}
	if review.Connected && e.lacksDenyRules(r, conn) {
		review.Advice = append(review.Advice, "Claude Code has only some of Speedwave's deny rules; `"+
			conn.command(ClaudeCode)+"` adds the rest")
	}
	_, declined := r.isOn(unmaskedVariable)
	review.Promised = review.Connected && !declined && slices.ContainsFunc(r, func(l layer) bool { return conn.IsProxy(l.env[baseURLVariable]) })
	review.Unmasked = cmp.Or(r.check(conn), r.checkGateway(conn))
	if _, from := r.get(baseURLVariable); review.Unmasked == nil && from.scope != "" {
		if d, _ := e.open(from.source); !bytes.Contains(d.text, []byte(hookArguments)) {
			review.Advice = append(review.Advice, "Claude Code fails while the project is stopped; run `"+conn.command(ClaudeCode)+"`, which lets it start the project")
		}
	}
	return review
}

// lacksDenyRules reports whether the settings have some of the deny rules but not all, as after an upgrade.
func (e *editor) lacksDenyRules(r route, conn Connection) bool {
	rules := denyRules(e.Machine, conn)
	missing := slices.Clone(rules)
	for _, l := range r {
		var present []string
		if l.scope == "" {
			continue // it is no file
		}
		if s, err := e.settings(l.source); err == nil && s.get(&present, "permissions", "deny") == nil {
			missing = slices.DeleteFunc(missing, func(rule string) bool { return slices.Contains(present, rule) })
		}
	}
	return len(missing) > 0 && len(missing) < len(rules)
}

var strayBackup = regexp.MustCompile(`\.\d{8}-\d{6}-\d+\.bak$`)

// StrayBackups returns advice on each copy that `connect` of the first release left beside a client's file.
func StrayBackups() []string {
	m, err := ThisMachine()
	if err != nil {
		return nil
	}
	folders := []string{filepath.Dir(settingsPath(m))}
	for _, c := range All() {
		folders = append(folders, filepath.Dir(c.user(m)), filepath.Dir(filepath.Join(m.Dir, c.project)), filepath.Dir(filepath.Join(m.root(), c.project)))
	}
	var advice []string
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if path := project.Resolved(filepath.Join(folder, entry.Name())); strayBackup.MatchString(entry.Name()) && entry.Type().IsRegular() {
				advice = append(advice, "a backup that `connect` left may hold credentials; change them if it was committed, and run: rm "+quoted(path))
			}
		}
	}
	slices.Sort(advice)
	return slices.Compact(advice)
}
