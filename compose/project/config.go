package project

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"speedwave/hub/pii"
	"speedwave/hub/policy"
	"speedwave/workers/plugin"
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

// Config is a project's speedwave.yml.
type Config struct {
	Version int               `yaml:"version"`
	Workers map[string]Worker `yaml:"workers"`
	Policy  policy.Rules      `yaml:"policy"`
	PII     pii.Rules         `yaml:"pii"`
}

// WorkerNames returns the names of the workers in order.
func (c Config) WorkerNames() []string { return slices.Sorted(maps.Keys(c.Workers)) }

// Config reads and checks speedwave.yml. A project without one has the default config.
func (p Project) Config() (Config, error) {
	data, err := os.ReadFile(p.ConfigFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Config{}, err
	}
	if target, linkErr := os.Readlink(p.ConfigFile()); err != nil && linkErr == nil {
		return Config{}, fmt.Errorf("%s is a link to %s, which does not exist; put that file back, or delete the link", p.ConfigFile(), target)
	}
	_, config, err := parseConfig(data)
	return config, p.configError(err)
}

// Worker returns one worker of the config.
func (p Project) Worker(name string) (Worker, error) {
	config, err := p.Config()
	if err != nil {
		return Worker{}, err
	}
	worker, found := config.Workers[name]
	switch {
	case found:
		return worker, nil
	case len(config.Workers) == 0:
		return worker, fmt.Errorf("project %s has no workers; add one with `speedwave worker add`", p.Name)
	}
	return worker, fmt.Errorf("project %s has no worker %q; its workers are: %s", p.Name, name, strings.Join(config.WorkerNames(), ", "))
}

func (p Project) configError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w; correct the file and try again", p.ConfigFile(), err)
}

// parseConfig also returns the tree, which still has its comments.
func parseConfig(data []byte) (*yaml.Node, Config, error) {
	if len(data) > maxConfig {
		return nil, Config{}, fmt.Errorf("it is larger than the limit of %d MiB", maxConfig>>20)
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) { // empty, or only comments
		err = yaml.Unmarshal(slices.Concat(data, []byte("\nversion: 1\n")), &document)
	} else if err == nil {
		if err = decoder.Decode(&second); err == nil && !isNull(second.Content[0]) {
			return nil, Config{}, fmt.Errorf("line %d: a second document starts with ---, and would be ignored", second.Line)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, Config{}, plugin.SyntaxError(err)
	}
	config, err := decodeConfig(&document)
	return &document, config, err
}

func decodeConfig(document *yaml.Node) (Config, error) {
	var config Config
	// The version comes first: a newer file has fields that this release does not know.
	var header struct{ Version int }
	if document.Decode(&header) == nil && header.Version > configVersion {
		return config, fmt.Errorf("version: %d needs a newer Speedwave, as this one reads version %d", header.Version, configVersion)
	}
	if err := conform(document.Content[0], reflect.TypeOf(config), ""); err != nil {
		return config, err
	}
	if err := document.Decode(&config); err != nil {
		return config, errors.New(strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " "))
	}
	for _, name := range config.WorkerNames() {
		if err := CheckName("worker", name); err != nil {
			return config, fmt.Errorf("workers: %s", err.Error())
		}
		worker, err := config.Workers[name].Checked(name)
		if err != nil {
			return config, fmt.Errorf("workers.%s.%w", name, err)
		}
		config.Workers[name] = worker
	}
	return config, errors.Join(config.Policy.Validate(), config.PII.Validate())
}
