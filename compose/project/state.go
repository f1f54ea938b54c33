package project

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"speedwave/hub/control"
)

// What a project has until `up` is told otherwise: where its roles run, and where the model proxy sends requests.
const (
	DefaultRuntime     = "docker"
	DefaultProviderURL = control.DefaultProviderURL
	DefaultOpenAIURL   = control.DefaultOpenAIURL
)

const stateVersion = 1

// State is what `up` remembers. It is apart from the config, which `up` never rewrites.
type State struct {
	Version int    `json:"version"`
	Runtime string `json:"runtime"`
	// Started is true from the moment that anything may be running until `down` has finished.
	Started     bool   `json:"started"`
	Port        int    `json:"port,omitempty"`
	ProxyPort   int    `json:"proxy_port,omitempty"`
	BridgePort  int    `json:"bridge_port,omitempty"`
	ProviderURL string `json:"provider_url"`
	// OpenAIURL is empty until `up` is given one.
	OpenAIURL string `json:"openai_url,omitempty"`
	// StartedAt is when Started last became true.
	StartedAt time.Time `json:"started_at,omitzero"`
	// Engine is the address of the engine that the containers were started on.
	Engine string `json:"engine,omitempty"`
	// SamplePort is that of the demo's sample tracker.
	SamplePort int `json:"sample_port,omitempty"`
	// Env is the little of the user's environment that processes on the host see.
	Env []string `json:"env,omitempty"`
	// TimeZone is the host's, as it was when the project was last started.
	TimeZone string `json:"time_zone,omitempty"`
}

func (p Project) stateFile() string { return p.Path("state.json") }

// State returns the remembered state, or the defaults.
func (p Project) State() (State, error) {
	state, err := readOptional[State](p.stateFile())
	switch {
	case err != nil:
		return state, fmt.Errorf("%w; the file holds only the runtime, ports and provider of the last `up`, so delete it and give those to `speedwave up %s` again", err, p.Name)
	case state.Version > stateVersion:
		return state, newerError(p.stateFile())
	case state.Version == 0:
		state = State{Version: stateVersion, Runtime: DefaultRuntime, ProviderURL: DefaultProviderURL}
	}
	return state, nil
}

// SaveState stores the state.
func (p Project) SaveState(state State) error { return writeJSON(p.stateFile(), state) }

func newerError(path string) error {
	return fmt.Errorf("%s was written by a newer Speedwave; upgrade to use it", path)
}

// IsDemo reports whether `speedwave demo` made the project.
func (s State) IsDemo() bool { return s.SamplePort != 0 }

// HubURL is the hub's MCP endpoint.
func (s State) HubURL() string { return fmt.Sprintf("http://127.0.0.1:%d/mcp", s.Port) }

// Hub returns a client for the project's hub that presents the given key. The hub need not be running.
func (p Project) Hub(key Key) (control.Client, error) {
	state, err := p.startedOnce()
	if err != nil {
		return control.Client{}, err
	}
	token, err := p.Key(key)
	return control.Client{URL: state.HubURL(), Token: token}, err
}

// ProxyURL is the base URL to give a model client. The proxy need not be running.
func (p Project) ProxyURL() (string, error) {
	state, err := p.startedOnce()
	if err != nil {
		return "", err
	}
	path, err := p.Key(ProxyPath)
	return fmt.Sprintf("http://127.0.0.1:%d/%s", state.ProxyPort, path), err
}

func (p Project) startedOnce() (State, error) {
	state, err := p.State()
	if err == nil && state.Port == 0 {
		err = p.NotRunning()
	}
	return state, err
}

// NotRunning is the error for a command that needs the project to be up.
func (p Project) NotRunning() error {
	return fmt.Errorf("project %s is not running; start it with `speedwave up %s`", p.Name, p.Name)
}

// hostVariables say who and where the user is, and how to reach the network, an engine or a registry.
var hostVariables = regexp.MustCompile(`^(` +
	`PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|LANG|LC_ALL|TZ|(WAYLAND_)?DISPLAY|DBUS_SESSION_BUS_ADDRESS|` +
	`SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|\w+_CA_BUNDLE|GIT_SSL_CA(INFO|PATH)|(PIP|DENO)_CERT|UV_NATIVE_TLS|` +
	`(?i:(HTTP|ALL|NO)_PROXY|NPM_CONFIG_(REGISTRY|CAFILE))|NODE_USE_(ENV_PROXY|SYSTEM_CA)|GO(PROXY|PRIVATE)|` +
	`(PIP|UV)_(EXTRA_)?INDEX_URL|UV_(DEFAULT_)?INDEX|XDG_\w+_(DIR|HOME)|` +
	`DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS|TLS_VERIFY|API_VERSION)|CONTAINER_(HOST|CONNECTION)|KUBECONFIG)=`)

// login is what a URL has before its host. That of ssh:// is only a user, unless it has a colon.
var login = regexp.MustCompile(`((?:https?|socks\w*)://)[^\s,]*@|(://|=)[^\s/:]*:[^\s/]*@`)

// HostEnv returns the variables of this process that processes on the host may see, without the logins in their URLs.
// It goes by a list, because a shell also holds the user's other credentials.
func HostEnv() []string {
	var env []string
	for _, entry := range os.Environ() {
		if hostVariables.MatchString(entry) {
			env = append(env, login.ReplaceAllString(entry, "$1$2"))
		}
	}
	slices.Sort(env)
	return env
}
