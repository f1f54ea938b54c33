package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"speedwave/compose/project"
)

const (
	baseURLVariable = "ANTHROPIC_BASE_URL"
	// replacedVariable stands beside a base URL that Speedwave wrote, and holds what the file had before.
	replacedVariable = "SPEEDWAVE_REPLACED_BASE_URL"
	// unmaskedVariable is the user's word that a folder or a session goes without the proxy.
	unmaskedVariable = "SPEEDWAVE_UNMASKED"

	shell        = "the environment"
	settingsFlag = "--settings"
)

// bypasses are the variables with which Claude Code sends its requests past ANTHROPIC_BASE_URL.
var bypasses = []string{
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE",
	"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "ANTHROPIC_UNIX_SOCKET",
}

// Claude Code hands even a request for 127.0.0.1 to a company's web proxy, unless an exception names that address.
var (
	webProxies = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"}
	exceptions = []string{"NO_PROXY", "no_proxy"}
)

// A layer is one source of Claude Code's variables.
type layer struct {
	// source names it for people, and scope is Claude Code's word for its kind.
	source, scope string
	env           map[string]string
}

// A route is the layers that decide where Claude Code's requests go. An earlier layer overrides a later one.
type route []layer

func settingsPath(m Machine) string {
	return filepath.Join(cmp.Or(m.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(m.Home, ".claude")), "settings.json")
}

func localSettingsPath(dir string) string {
	return filepath.Join(project.Resolved(dir), ".claude", "settings.local.json")
}

func globalPath(m Machine) string {
	return filepath.Join(cmp.Or(m.Getenv("CLAUDE_CONFIG_DIR"), m.Home), ".claude.json")
}

// managedFiles are the administrator's settings. A later one overrides an earlier one.
func (m Machine) managedFiles() []string {
	if m.Managed == "" {
		return nil
	}
	files, _ := filepath.Glob(filepath.Join(m.Managed, "managed-settings.d", "[^.]*.json"))
	return append([]string{filepath.Join(m.Managed, "managed-settings.json")}, files...)
}

// route reads the layers that hold in the working folder, with the edits made so far.
// The extra ones rank as --settings.
func (e *editor) route(extra ...layer) (route, error) {
	var managed route
	for _, file := range slices.Backward(e.managedFiles()) {
		managed = append(managed, layer{source: file, scope: "managed"})
	}
	r := slices.Concat(managed, extra, route{
		{source: localSettingsPath(e.settingsRoot()), scope: "local"},
		{source: localSettingsPath(e.Dir), scope: "local"},
		{source: filepath.Join(e.Dir, ".claude", "settings.json"), scope: "project"},
		{source: settingsPath(e.Machine), scope: "user"},
		{source: globalPath(e.Machine)},
		e.shellLayer(),
	})
	for i := range r {
		if r[i].env == nil {
			d, err := e.open(r[i].source)
			if err != nil {
				return nil, err
			}
			r[i].env = variables(d.text)
		}
	}
	return r, nil
}

func (m Machine) shellLayer() layer {
	env := map[string]string{}
	for _, name := range slices.Concat([]string{baseURLVariable, unmaskedVariable}, bypasses, webProxies, exceptions) {
		if value := m.Getenv(name); value != "" {
			env[name] = value
		}
	}
	return layer{source: shell, env: env}
}

// variables returns the env of a settings file. Claude Code skips a file that is not plain JSON, and so does this.
func variables(text []byte) map[string]string {
	var file struct{ Env map[string]any }
	_ = json.Unmarshal(text, &file)
	env := map[string]string{}
	for name, value := range file.Env {
		env[name] = fmt.Sprint(value)
	}
	return env
}

// get returns the value that a variable ends up with, and the layer that gives it.
func (r route) get(name string) (string, layer) {
	for _, l := range r {
		if value, set := l.env[name]; set {
			return value, l
		}
	}
	return "", layer{}
}

// isOn returns the layer that turns a switch on.
func (r route) isOn(name string) (layer, bool) {
	value, from := r.get(name)
	return from, !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(strings.TrimSpace(value)))
}

// from returns the layers that a file overrides, after its own.
func (r route) from(file string) route {
	return r[max(0, slices.IndexFunc(r, func(l layer) bool { return l.source == file })):]
}

// exception returns the NO_PROXY that keeps requests from the company's web proxy, or "" if none is needed.
func (r route) exception() string {
	var hosts []string
	for _, name := range exceptions {
		value, _ := r.get(name)
		for _, host := range strings.Fields(strings.ReplaceAll(value, ",", " ")) {
			if host == "127.0.0.1" || value == "*" {
				return ""
			} else if !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	if !slices.ContainsFunc(webProxies, func(name string) bool { _, on := r.isOn(name); return on }) {
		return ""
	}
	return strings.Join(append(hosts, "127.0.0.1"), ",")
}

var proxyAddress = regexp.MustCompile(`^http://(?:127\.0\.0\.1|localhost):\d+/([A-Z2-7]{52})/*$`)

// proxyPath returns the unguessable end of a project's proxy address, which outlasts its port, or "" for another
// address.
func proxyPath(address string) string {
	if match := proxyAddress.FindStringSubmatch(address); match != nil {
		return match[1]
	}
	return ""
}

// IsProxy reports whether an address is that of the project's proxy, on whatever port.
func (conn Connection) IsProxy(address string) bool {
	return proxyPath(address) != "" && proxyPath(address) == proxyPath(conn.ProxyURL)
}

func sameURL(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }

// original returns the base URL that the user gave in a layer, also if Speedwave has put its own in its place.
func (conn Connection) original(l layer) string {
	address := l.env[baseURLVariable]
	_, declined := l.env[unmaskedVariable]
	replaced, noted := l.env[replacedVariable]
	switch provider := conn.providers[proxyPath(address)]; {
	case noted && (declined || proxyPath(address) != ""):
		return replaced
	case proxyPath(address) == "":
		return address
	case l.source != shell && !sameURL(provider, project.DefaultProviderURL):
		return provider // with no note of what the proxy replaced, its provider may have stood here
	}
	return ""
}

// checkGateway refuses to send the key and the prompts that are meant for a gateway to another provider.
func (r route) checkGateway(conn Connection) error {
	for _, l := range r {
		gateway, variable := conn.original(l), baseURLVariable
		if gateway == "" {
			continue
		} else if sameURL(gateway, conn.ProviderURL) {
			return nil
		}
		if gateway == l.env[replacedVariable] {
			variable = replacedVariable
		}
		if u, err := url.Parse(gateway); err != nil || u.User != nil || u.RawQuery != "" {
			gateway = "URL" // it may hold a credential
		}
		return fmt.Errorf("%s names a gateway in %s, and the proxy of %s would send its key and prompts to %s; "+
			"to put the proxy in front of the gateway, run `speedwave up %[3]s --provider-url %[5]s`, or else remove that setting",
			l.source, variable, conn.Project, conn.ProviderURL, quoted(gateway))
	}
	return nil
}

func (r route) checkBypasses() error {
	for _, name := range bypasses {
		if from, on := r.isOn(name); on {
			return fmt.Errorf("%s sets %s, with which Claude Code goes past the proxy and nothing is masked; remove that setting", from.source, name)
		}
	}
	return nil
}

// check returns why Claude Code's requests would not go to the project's proxy, and what mends that.
func (r route) check(conn Connection) error {
	if err := r.checkBypasses(); err != nil {
		return err
	}
	address, from := r.get(baseURLVariable)
	cause, fix := from.source+" sets "+baseURLVariable+" to another address", "run `"+conn.command(ClaudeCode)+"`"
	switch {
	case from.source == "":
		cause = baseURLVariable + " is not set"
	case !conn.IsProxy(address) && proxyPath(address) != "":
		cause = from.source + " sets " + baseURLVariable + " to another project's proxy"
	case sameURL(address, conn.ProxyURL) && r.exception() == "":
		return nil
	case sameURL(address, conn.ProxyURL):
		cause = "NO_PROXY lacks 127.0.0.1, and your web proxy would get the requests"
		if _, from = r.get(exceptions[0]); from.scope != "" {
			cause = "in " + from.source + ", " + cause
		}
	}
	switch from.scope {
	case "managed":
		fix = "only your administrator can change that"
	case settingsFlag:
		fix = "remove that setting"
	case "local", "project":
		conn.Here, conn.File = true, ""
		fix = "run `" + conn.command(ClaudeCode) + "`"
	}
	return fmt.Errorf("in this folder Claude Code does not use the proxy of %s, so files and prompts would reach the model unmasked: %s; %s",
		conn.Project, cause, fix)
}

// command is the one that connects a client in this way.
func (conn Connection) command(client string) string {
	command := "speedwave connect " + client + " -p " + conn.Project
	if conn.File != "" {
		command += " --file " + quoted(conn.File)
	} else if conn.Here {
		command += " --here"
	}
	return command
}
