package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/textproto"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"speedwave/compose/gate"
	"speedwave/workers"
	"speedwave/workers/kit"
	"speedwave/workers/plugin"
	"speedwave/workers/wrapper"
)

// Worker is one entry of the config's workers. What a plugin's manifest asks for
// is copied here when it is added, so a later edit of the plugin gains it nothing.
type Worker struct {
	// Exactly one of these five is the source; with none, Command is.
	Type   string `yaml:"type,omitempty" json:"type,omitempty"`
	URL    string `yaml:"url,omitempty" json:"url,omitempty"`
	Plugin string `yaml:"plugin,omitempty" json:"plugin,omitempty"`
	Image  string `yaml:"image,omitempty" json:"image,omitempty"`
	NPX    string `yaml:"npx,omitempty" json:"npx,omitempty"`

	// Go is the main package of a plugin, and PluginImage its ready-made image. With neither, it has a Dockerfile.
	Go          string `yaml:"go,omitempty" json:"go,omitempty"`
	PluginImage string `yaml:"plugin_image,omitempty" json:"plugin_image,omitempty"`
	// Build identifies the contents of the plugin's folder, or of a packed npm package, when it was added.
	Build string `yaml:"build,omitempty" json:"build,omitempty"`
	// Bin is the program of the npm package, and BaseImage the image that it is installed on.
	Bin       string `yaml:"bin,omitempty" json:"bin,omitempty"`
	BaseImage string `yaml:"base_image,omitempty" json:"base_image,omitempty"`

	// Command is the whole command, or only the arguments for an npm package or a Go plugin.
	Command []string `yaml:"command,omitempty,flow" json:"command,omitempty"`
	// Dir is the working directory of a command on the host.
	Dir string `yaml:"dir,omitempty" json:"dir,omitempty"`
	// Port and Path are where the program serves HTTP. Without a port it speaks stdio.
	Port int    `yaml:"port,omitempty" json:"port,omitempty"`
	Path string `yaml:"path,omitempty" json:"path,omitempty"`

	// Settings are a built-in's own, environment variables for a program, or headers for a URL.
	Settings map[string]string `yaml:"settings,omitempty" json:"settings,omitempty"`
	// Secrets name files in tokens/: environment variables for a program, headers for a URL.
	Secrets    []string      `yaml:"secrets,omitempty,flow" json:"secrets,omitempty"`
	OAuth      bool          `yaml:"oauth,omitempty" json:"oauth,omitempty"`
	AllowHosts []string      `yaml:"allow_hosts,omitempty" json:"allow_hosts,omitempty"`
	Mounts     []string      `yaml:"mounts,omitempty" json:"mounts,omitempty"`
	Limits     plugin.Limits `yaml:"limits,omitempty" json:"limits,omitzero"`
	ReadOnly   bool          `yaml:"read_only,omitempty" json:"read_only,omitempty"`
}

// Source is the kind of a worker, named as its field in the config is.
type Source string

// The sources of a worker.
const (
	Builtin Source = "type"
	Remote  Source = "url"
	Plugin  Source = "plugin"
	Image   Source = "image"
	NPX     Source = "npx"
	Command Source = "command"
)

func (w Worker) sources() []Source {
	var given []Source
	for source, value := range map[Source]string{Builtin: w.Type, Remote: w.URL, Plugin: w.Plugin, Image: w.Image, NPX: w.NPX} {
		if value != "" {
			given = append(given, source)
		}
	}
	if len(given) == 0 && len(w.Command) > 0 {
		return []Source{Command}
	}
	slices.Sort(given)
	return given
}

// Source tells where the worker comes from. An entry that names none is the built-in of its own name.
func (w Worker) Source() Source { return append(w.sources(), Builtin)[0] }

// Origin describes the source for people.
func (w Worker) Origin() string {
	if w.Source() == Builtin {
		return "built-in " + w.Type
	}
	return string(w.Source()) + " " + cmp.Or(w.URL, w.Plugin, w.Image, w.NPX, strings.Join(w.Command, " "))
}

// Definition returns the built-in that the worker's type names, if it does.
func (w Worker) Definition() (kit.Definition, bool) {
	for _, definition := range workers.Builtins() {
		if definition.Type == w.Type {
			return definition, true
		}
	}
	return kit.Definition{}, false
}

// BuiltinTypes returns the names of the built-in workers.
func BuiltinTypes() []string {
	var types []string
	for _, definition := range workers.Builtins() {
		types = append(types, definition.Type)
	}
	return types
}

// OnHost reports whether the worker runs on the user's machine in either runtime.
func (w Worker) OnHost() bool {
	definition, _ := w.Definition()
	return definition.OnHost || w.Source() == Command
}

// Direct reports whether the hub talks to the worker's URL itself, as there is no credential to keep from it.
func (w Worker) Direct() bool { return w.URL != "" && len(w.Secrets)+len(w.Settings) == 0 && !w.OAuth }

// SplitCommand returns the program that Command starts with, if it names one, and the arguments.
func (w Worker) SplitCommand() (program, args []string) {
	if len(w.Command) == 0 || w.NPX != "" || w.Go != "" || strings.HasPrefix(w.Command[0], "-") {
		return nil, w.Command
	}
	return w.Command[:1], w.Command[1:]
}

// Refers reports whether ${secret} stands in the worker's URL or arguments.
func (w Worker) Refers(secret string) bool {
	return strings.Contains(w.URL+strings.Join(w.Command, " "), "${"+secret+"}")
}

// Spelling returns the name of a setting or secret as the worker knows it.
func (w Worker) Spelling(typed string) string {
	if w.Source() == Builtin {
		return fieldName(typed)
	}
	typed = strings.TrimSpace(typed)
	if w.Source() == Plugin { // a manifest's names differ in more than case
		for name := range w.Settings {
			if strings.EqualFold(name, typed) {
				return name
			}
		}
	}
	return typed
}

var programs = []Source{Plugin, Image, NPX, Command}

// optionalFields say which sources each field is for. A field that would be ignored is an error.
var optionalFields = []struct {
	name    string
	isSet   func(Worker) bool
	sources []Source
}{
	{"go", func(w Worker) bool { return w.Go != "" }, []Source{Plugin}},
	{"plugin_image", func(w Worker) bool { return w.PluginImage != "" }, []Source{Plugin}},
	{"build", func(w Worker) bool { return w.Build != "" }, []Source{Plugin, NPX}},
	{"bin", func(w Worker) bool { return w.Bin != "" }, []Source{NPX}},
	{"base_image", func(w Worker) bool { return w.BaseImage != "" }, []Source{NPX}},
	{"command", func(w Worker) bool { return len(w.Command) > 0 }, programs},
	{"dir", func(w Worker) bool { return w.Dir != "" }, []Source{Command}},
	{"port", func(w Worker) bool { return w.Port != 0 }, programs},
	{"path", func(w Worker) bool { return w.Path != "" }, programs},
	{"secrets", func(w Worker) bool { return len(w.Secrets) > 0 }, []Source{Remote, Plugin, Image, NPX, Command}},
	{"oauth", func(w Worker) bool { return w.OAuth }, []Source{Remote}},
	{"allow_hosts", func(w Worker) bool { return len(w.AllowHosts) > 0 }, []Source{Builtin, Remote, Plugin, Image, NPX}},
	{"mounts", func(w Worker) bool { return len(w.Mounts) > 0 }, []Source{Plugin, Image, NPX}},
	{"limits", func(w Worker) bool { return w.Limits != plugin.Limits{} }, []Source{Builtin, Remote, Plugin, Image, NPX}},
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Checked returns the worker in its tidy form, or an error that starts with the field's path.
func (w Worker) Checked(name string) (Worker, error) {
	for _, text := range []*string{&w.Type, &w.URL, &w.Plugin, &w.Image, &w.NPX, &w.BaseImage} {
		*text = strings.TrimSpace(*text)
	}
	switch sources := w.sources(); {
	case len(sources) == 0:
		w.Type = name
	case len(sources) > 1:
		return w, fmt.Errorf("%s: cannot stand beside %s; a worker has one source", sources[0], sources[1])
	}
	w.Type = strings.ToLower(w.Type)
	for _, field := range optionalFields {
		if field.isSet(w) && !slices.Contains(field.sources, w.Source()) {
			return w, fmt.Errorf("%s: has no effect on a worker from %s", field.name, w.Origin())
		}
	}
	for _, check := range []func() error{w.checkSource, w.checkSettings, w.checkSecrets, w.checkRights} {
		if err := check(); err != nil {
			return w, err
		}
	}
	return w, nil
}

func (w *Worker) checkSource() error {
	if _, known := w.Definition(); w.Source() == Builtin && !known {
		return fmt.Errorf("type: there is no built-in %q; use one of %s, or a url, plugin, image, npx package or command", w.Type, strings.Join(BuiltinTypes(), ", "))
	}
	if w.URL != "" {
		u, err := url.Parse(w.URL)
		switch {
		case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https"):
			return errors.New("url: must start with http:// or https:// and name a host")
		case u.User != nil:
			return errors.New("url: must not hold a user or password; pass the header as a secret, with --secret-env or --secret-file")
		}
	}
	switch {
	case w.Plugin != "" && !filepath.IsAbs(w.Plugin):
		return errors.New("plugin: must be an absolute path")
	case w.Port < 0 || w.Port > 65535:
		return errors.New("port: must be a number from 1 to 65535")
	case w.Path != "" && (w.Port == 0 || !strings.HasPrefix(w.Path, "/")):
		return errors.New("path: must start with / and needs a port")
	}
	return nil
}

func (w *Worker) checkSettings() error {
	typed := w.Settings
	w.Settings = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(typed)) {
		name := w.Spelling(key)
		if _, repeated := w.Settings[name]; repeated {
			return fmt.Errorf("settings.%s: is given twice", name)
		}
		if w.Source() == Remote && !(httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(typed[key])) {
			return fmt.Errorf("settings: %q cannot be sent as a header", name)
		}
		if slices.Contains(programs, w.Source()) && !variableName.MatchString(name) {
			return fmt.Errorf("settings: %q cannot be the name of an environment variable", name)
		}
		w.Settings[name] = typed[key]
	}
	if definition, builtin := w.Definition(); builtin {
		if err := definition.Validate(w.Settings); err != nil {
			return fmt.Errorf("settings.%w", err)
		}
	}
	return nil
}

// checkSecrets refuses two values for one variable or header, as only one could be used.
func (w *Worker) checkSecrets() error {
	filled := map[string]string{}
	for _, name := range w.Secrets {
		if err := CheckSecretName(name); err != nil {
			return fmt.Errorf("secrets: %w", err)
		}
		for _, variable := range wrapper.Variables(name) {
			if _, taken := w.Settings[variable]; taken {
				return fmt.Errorf("settings.%s: the secret %s fills that variable too; take the old one away with --unset", variable, name)
			}
		}
		if w.Source() != Remote || w.Refers(name) {
			continue
		}
		header := Header(name)
		if other, taken := filled[header]; taken && other != name {
			return fmt.Errorf("secrets: %s and %s both fill the header %s; take one away with --unset", other, name, header)
		}
		if filled[header] = name; w.OAuth && header == "Authorization" {
			return fmt.Errorf("oauth: the secret %s fills the same header; keep one, with --unset %[1]s or --oauth=false", name)
		}
	}
	return nil
}

// Header returns the header that a secret of a remote worker fills.
func Header(secret string) string {
	if strings.EqualFold(secret, "token") {
		return "Authorization"
	}
	return textproto.CanonicalMIMEHeaderKey(secret)
}

func (w *Worker) checkRights() error {
	typed := w.AllowHosts
	w.AllowHosts = nil
	for _, host := range typed {
		pattern, err := gate.ParsePattern(host)
		if err != nil {
			return fmt.Errorf("allow_hosts: %w", err)
		}
		if !slices.Contains(w.AllowHosts, string(pattern)) {
			w.AllowHosts = append(w.AllowHosts, string(pattern))
		}
	}
	for _, mount := range w.Mounts {
		if path, _ := ParseMount(mount); !filepath.IsAbs(path) {
			return fmt.Errorf("mounts: %q must be an absolute path", mount)
		}
	}
	if err := w.Limits.Validate(); err != nil {
		return fmt.Errorf("limits.%w", err)
	}
	return nil
}

// ParseMount reads PATH, PATH:ro or PATH:rw.
func ParseMount(text string) (path string, writable bool) {
	path = strings.TrimSpace(text)
	if at := strings.LastIndex(path, ":"); at >= 0 {
		if mode := strings.ToLower(path[at+1:]); mode == "ro" || mode == "rw" {
			path, writable = path[:at], mode == "rw"
		}
	}
	return filepath.Clean(path), writable
}
