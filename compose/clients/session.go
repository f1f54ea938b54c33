package clients

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/project"
)

// A Launch is how to start a program so that its requests go through a project's proxy.
type Launch struct {
	Args []string
	// Env holds the variables to replace.
	Env map[string]string
}

// PrepareLaunch returns a launch, or an error that names the setting in its way. Claude Code's settings override the
// environment, so it gets a file that overrides them in turn, saved at path. Any other program may start Claude Code
// itself, and so runs only where the settings leave the proxy alone.
func PrepareLaunch(m Machine, conn Connection, args []string, path string) (Launch, error) {
	e, launch := &editor{Machine: m}, Launch{args, map[string]string{baseURLVariable: conn.ProxyURL}}
	isClaude := strings.TrimSuffix(filepath.Base(args[0]), ".exe") == "claude"
	namesClaude := strings.Contains(strings.Join(args, " "), "claude")
	var given []layer
	if value, set := option(args, settingsFlag); set && namesClaude {
		flag := layer{source: settingsFlag, scope: settingsFlag, env: variables([]byte(value))}
		if !strings.HasPrefix(strings.TrimSpace(value), "{") {
			flag.source, flag.env = value, nil
		}
		given = append(given, flag)
	}
	r, err := e.route(given...)
	if err != nil {
		return launch, err
	}
	sources, limited := option(args, "--setting-sources")
	r = slices.DeleteFunc(r, func(l layer) bool {
		skipped := limited && slices.Contains([]string{"user", "project", "local"}, l.scope) && !strings.Contains(sources, l.scope)
		// The proxy that Claude Code is connected to does not concern a script that runs for another project.
		return skipped || !namesClaude && l.source != shell && proxyPath(l.env[baseURLVariable]) != ""
	})
	if err := cmp.Or(r.checkBypasses(), r.checkGateway(conn), launch.openAI(e, conn)); err != nil {
		return launch, err
	}
	exception := r.exception()
	for _, name := range exceptions {
		if exception != "" {
			launch.Env[name] = exception
		}
	}
	// The variables take effect from just above the environment, or with the file from just below the managed settings.
	at := len(r) - 1
	// Another project's proxy comes with its hub, whose tokens this proxy could not read.
	address, from := r.get(baseURLVariable)
	override := isClaude && given == nil && (proxyPath(address) == "" || conn.IsProxy(address) || from.source == shell)
	if override {
		at = slices.IndexFunc(r, func(l layer) bool { return l.scope != "managed" })
	}
	if err := slices.Insert(r, at, layer{source: shell, env: launch.Env}).check(conn); err != nil || !override {
		return launch, err
	}
	s := settings{&document{path: path, syntax: jsonc{}}, e}
	if err := s.point(conn, exception); err != nil {
		return launch, err
	}
	launch.Args = slices.Insert(slices.Clone(args), 1, settingsFlag, path)
	return launch, project.WriteFile(path, s.text)
}

// option returns the last value of a flag, which is the one that Claude Code takes.
func option(args []string, name string) (value string, set bool) {
	for i, arg := range args {
		if joined, ok := strings.CutPrefix(arg, name+"="); ok {
			value, set = joined, true
		} else if arg == name && i+1 < len(args) {
			value, set = args[i+1], true
		}
	}
	return value, set
}

// CheckSession judges a running Claude Code from its hook, whose environment is what all the settings came to.
// It returns the project whose proxy the session uses, or "" if the user has declined the proxy.
// started is the base URL that Claude Code was started with, which its settings have hidden since.
func CheckSession(m Machine, projects []Connection, started string) (string, error) {
	session := route{m.shellLayer()}
	m.Dir = cmp.Or(m.Getenv("CLAUDE_PROJECT_DIR"), m.Dir)
	r, err := (&editor{Machine: m}).route()
	if err != nil {
		return "", err
	}
	r[len(r)-1].env[baseURLVariable] = started
	// Each value is put down to the file that has it, for the error to name.
	for name, value := range session[0].env {
		if at := slices.IndexFunc(r, func(l layer) bool { return l.env[name] == value }); at >= 0 {
			session = slices.Insert(session, 0, layer{r[at].source, r[at].scope, map[string]string{name: value}})
		}
	}
	address, _ := session.get(baseURLVariable)
	_, declined := session.isOn(unmaskedVariable)
	// The project that is meant is that of the session's proxy, else that of the nearest one in the settings.
	for _, l := range slices.Concat(session, r) {
		for _, conn := range projects {
			if !conn.IsProxy(l.env[baseURLVariable]) || declined && !conn.IsProxy(address) {
				continue
			}
			if err := session.check(conn); err != nil && declined {
				return "", nil
			} else if err != nil {
				return "", fmt.Errorf("%w, and start Claude Code again. To go on unmasked, start it with %s=1", err, unmaskedVariable)
			}
			return conn.Project, r.checkGateway(conn)
		}
	}
	if declined {
		return "", nil
	}
	return "", fmt.Errorf("this session uses the proxy of no project; run `speedwave connect %s`, "+
		"or for a deleted project the same with -p NAME --remove, and start Claude Code again", ClaudeCode)
}

// StartingBaseURL returns the base URL in the shell that started the hook's Claude Code, where the system tells it.
func StartingBaseURL(m Machine) string {
	environ, _ := os.ReadFile(filepath.Join("/proc", m.Getenv("CLAUDE_PID"), "environ"))
	for entry := range strings.SplitSeq(string(environ), "\x00") {
		if address, ok := strings.CutPrefix(entry, baseURLVariable+"="); ok {
			return address
		}
	}
	return ""
}
