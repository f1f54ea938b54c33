package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"speedwave/compose/internal/yamlfile"
	"speedwave/hub/pii"
	"speedwave/hub/policy"
	"speedwave/hub/text"
)

const (
	configVersion = 1
	maxConfig     = 4 << 20
)

const newConfig = `# This project's workers, permissions (policy) and masking rules (pii).
# Edits take effect with "speedwave up", or when a client or a script starts.
# Never put a secret here: "speedwave worker set" stores those.
version: 1
`

// Config is a project's speedwave.yml. What a worker's entry means is left to package source.
type Config struct {
	Version int                  `yaml:"version"`
	Workers map[string]yaml.Node `yaml:"workers"`
	Policy  policy.Rules         `yaml:"policy"`
	PII     pii.Rules            `yaml:"pii"`
	Agent   Agent                `yaml:"agent"`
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

// Config reads and checks speedwave.yml. A project without one has the default config.
func (p Project) Config() (Config, error) {
	data, err := text.ReadFile(p.ConfigFile(), maxConfig)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Config{}, err
	}
	if target, linkErr := os.Readlink(p.ConfigFile()); err != nil && linkErr == nil {
		return Config{}, fmt.Errorf("%s is a link to %s, which does not exist; put that file back, or delete the link", p.ConfigFile(), target)
	}
	_, config, err := parseConfig(data)
	return config, p.ConfigError(err)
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
	return document, config, cmp.Or(checkBlanks(document), errors.Join(config.Policy.Validate(), config.PII.Validate()))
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
