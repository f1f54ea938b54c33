package project

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"speedwave/compose/internal/yamlfile"
	"speedwave/hub/control"
	"speedwave/hub/pii"
	"speedwave/hub/policy"
	"speedwave/hub/text"
)

const (
	configVersion   = 1
	maxConfig       = 4 << 20
	maxInstructions = 4000
)

const newConfig = `# This project's workers, permissions (policy) and masking rules (pii).
# Edits take effect with "speedwave up", or when a client or a script starts.
# Never put a secret here: "speedwave worker set" stores those.
version: 1
`

// Config is a project's speedwave.yml. What a worker's entry means is left to package source.
type Config struct {
	Version int `yaml:"version"`
	// Project is the name under which a file in a repository is found.
	Project      string               `yaml:"project"`
	Instructions string               `yaml:"instructions"`
	Workers      map[string]yaml.Node `yaml:"workers"`
	Policy       policy.Rules         `yaml:"policy"`
	PII          pii.Rules            `yaml:"pii"`
	Audit        control.Audit        `yaml:"audit"`
	Agent        Agent                `yaml:"agent"`

	// Folder is where its relative paths start. It is empty unless the file is a repository's, and names its project.
	Folder string `yaml:"-"`
}

// CheckInstructions bounds what every search may add to the model's context.
func CheckInstructions(instructions string) error {
	if n := utf8.RuneCountInString(instructions); n > maxInstructions {
		return fmt.Errorf("instructions: has %d characters, and the limit is %d; the model gets them with each search", n, maxInstructions)
	}
	return nil
}

// Agent is what `speedwave agent` gives its container, beside what its flags add.
type Agent struct {
	Image      string   `yaml:"image"`
	AllowHosts []string `yaml:"allow_hosts"`
	Mounts     []string `yaml:"mounts"`
	Memory     string   `yaml:"memory"`
}

// Entry returns a worker's entry, or nil.
func (c Config) Entry(name string) *yaml.Node {
	if entry, found := c.Workers[name]; found {
		return &entry
	}
	return nil
}

// Config reads and checks speedwave.yml, or its trusted copy. A project without one has the default config.
func (p Project) Config() (Config, error) {
	data, err := text.ReadBytes(p.runningFile(), maxConfig)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Config{}, err
	}
	if target, linkErr := os.Readlink(p.Path(FileName)); linkErr == nil && err != nil && p.ownSource() == "" {
		return Config{}, fmt.Errorf("%s is a link to %s, which does not exist; put that file back, or delete the link", p.Path(FileName), target)
	} else if err != nil && p.Source() != "" {
		return Config{}, p.Untrusted("has not been trusted yet")
	}
	stored, trustErr := p.trust()
	if p.ownSource() == "" {
		stored.File = ""
	}
	config, err := p.readConfig(data, stored.File)
	return config, cmp.Or(trustErr, p.ConfigError(err))
}

// readConfig reads the text of a config. source is the file in a repository that it is or stands for, if any.
func (p Project) readConfig(data []byte, source string) (Config, error) {
	data, err := text.Read(bytes.NewReader(data), maxConfig)
	if err != nil {
		return Config{}, err
	}
	_, config, err := parseConfig(data)
	if name := projectName(config.Project); err == nil && name != "" && name != p.Name {
		err = fmt.Errorf("project: is %s, but this is project %s", name, p.Name)
	} else if name != "" && source != "" {
		config.Folder = filepath.Dir(source)
	}
	return config, err
}

// Untrusted returns the error for a source that differs from its trusted copy. why completes a sentence about the source.
func (p Project) Untrusted(why string) error {
	return fmt.Errorf("%s %s, and nothing in it takes effect before you have looked at it: run `speedwave trust -p %s`", p.Source(), why, p.Name)
}

// ConfigError words a mistake in speedwave.yml. It returns nil for nil.
func (p Project) ConfigError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w; correct the file and try again", p.ConfigFile(), err)
}

// parseConfig also returns the tree, which still has its comments.
func parseConfig(data []byte) (document *yaml.Node, config Config, err error) {
	if document, err = yamlfile.Parse(data); document == nil && err == nil {
		document, err = yamlfile.Parse(slices.Concat(data, []byte("\nversion: 1\n")))
	}
	if err != nil {
		return nil, config, err
	}
	// The version comes first: a newer file has fields that this release does not know.
	var header struct{ Version int }
	if document.Decode(&header) == nil && header.Version > configVersion {
		return nil, config, fmt.Errorf("version: %d needs a newer Speedwave, as this one reads version %d", header.Version, configVersion)
	}
	if err := yamlfile.Decode(document.Content[0], "", &config); err != nil {
		return nil, config, err
	}
	for _, name := range slices.Sorted(maps.Keys(config.Workers)) {
		if err := CheckName("worker", name); err != nil {
			return nil, config, fmt.Errorf("workers: %s", err.Error())
		}
	}
	return document, config, cmp.Or(checkBlanks(document), CheckInstructions(config.Instructions), errors.Join(config.Policy.Validate(), config.PII.Validate()))
}

// checkBlanks refuses a field of a rule that has no value, which would count as one that matches everything.
func checkBlanks(document *yaml.Node) error {
	var written struct {
		Policy struct{ Rules []map[string]yaml.Node }
	}
	err := document.Decode(&written)
	for i, rule := range written.Policy.Rules {
		for name, value := range rule {
			if name != "action" && (yamlfile.IsNull(&value) || value.Kind == yaml.ScalarNode && strings.TrimSpace(value.Value) == "") {
				return fmt.Errorf("policy.rules[%d].%s: has no value (line %d), so the rule would match more than it says; "+
					"give one, or delete the field", i, name, value.Line)
			}
		}
	}
	return err
}
