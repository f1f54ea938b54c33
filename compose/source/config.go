package source

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"speedwave/compose/internal/yamlfile"
	"speedwave/compose/project"
	"speedwave/workers/kit"
)

// Config is speedwave.yml with its entries read.
type Config struct {
	// File has the entries as they are written.
	File    project.Config
	Workers map[string]Worker
	// Scripts have the code of the saved scripts, by name.
	Scripts map[string]string
	// Stopped says, of each worker that is not to be started, why and how to mend that.
	Stopped map[string]string

	written map[string]string // see [relocation]
}

// Load reads and checks a project's speedwave.yml.
func Load(p project.Project, builtins []kit.Definition) (Config, error) {
	file, err := p.Config()
	if err != nil {
		return Config{}, err
	}
	config, err := Of(file, builtins)
	if err != nil {
		return config, p.ConfigError(err)
	}
	config.Scripts, err = p.Scripts()
	return config, err
}

// Of reads the entries of a config.
func Of(file project.Config, builtins []kit.Definition) (_ Config, err error) {
	config := Config{File: file, Workers: map[string]Worker{}, written: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(file.Workers)) {
		if config.Workers[name], err = readIn(name, file.Entry(name), builtins, config.relocation(false)); err != nil {
			return Config{}, err
		}
	}
	if file.Folder != "" {
		config.File.Agent.Mounts = slices.Clone(file.Agent.Mounts)
		config.relocation(false).mounts(config.File.Agent.Mounts)
	}
	return config, nil
}

// Entry returns a worker's entry with absolute paths, or nil.
func (c Config) Entry(name string) *yaml.Node {
	if w, found := c.Workers[name]; found {
		return w.Entry()
	}
	return nil
}

// Names returns those of the workers, in order.
func (c Config) Names() []string { return slices.Sorted(maps.Keys(c.Workers)) }

// Worker returns one worker, or an error that names the others.
func (c Config) Worker(p project.Project, name string) (Worker, error) {
	worker, found := c.Workers[name]
	switch {
	case found:
		return worker, nil
	case len(c.Workers) == 0:
		return worker, fmt.Errorf("project %s has no workers; add one with `speedwave worker add -p %[1]s`", p.Name)
	}
	return worker, fmt.Errorf("project %s has no worker %q; its workers are: %s", p.Name, name, strings.Join(c.Names(), ", "))
}

// Read returns the worker that an entry describes. An error starts with the field's path.
func Read(name string, entry *yaml.Node, builtins []kit.Definition) (Worker, error) {
	return readIn(name, entry, builtins, relocation{})
}

func readIn(name string, entry *yaml.Node, builtins []kit.Definition, r relocation) (Worker, error) {
	path := "workers." + name
	// Decoding tidies the tree, and an edit compares the one that was read.
	w, set, err := decode(name, yamlfile.Clone(entry), path, builtins)
	if err != nil {
		return w, err
	}
	w.relocate(r)
	if err := w.check(set); err != nil {
		return w, fmt.Errorf("%s.%w", path, err)
	}
	return w, nil
}

// decode reads an entry as every kind would, and keeps the first kind whose own field is set.
// It also returns the names of all the fields that are.
func decode(name string, entry *yaml.Node, path string, builtins []kit.Definition) (w Worker, set []string, err error) {
	w.Name = name
	joinLists(entry, builtins)
	targets := fieldHolders(&w.Grants, builtins)
	if err := yamlfile.Decode(entry, path, targets...); err != nil {
		return w, nil, err
	}
	for _, target := range targets {
		set = append(set, setFields(target)...)
	}
	at := max(0, slices.IndexFunc(kinds, func(k kind) bool { return slices.Contains(set, k.field) }))
	w.kind, w.Source = kinds[at], targets[at+1].(Source)
	return w, set, nil
}

// fieldHolders returns the structs that between them have all the fields of an entry: grants, and one for each kind.
func fieldHolders(grants *Grants, builtins []kit.Definition) []any {
	return append([]any{grants}, kit.Each(kinds, func(k kind) any { return k.empty(builtins) })...)
}

// joinLists writes the settings that are lists as --set takes them, with commas.
func joinLists(entry *yaml.Node, builtins []kit.Definition) {
	for _, definition := range builtins {
		for _, setting := range definition.Settings {
			var items []string
			value := yamlfile.Lookup(yamlfile.Lookup(entry, "settings"), setting.Name)
			if setting.Kind == kit.List && value != nil && value.Kind == yaml.SequenceNode && value.Decode(&items) == nil {
				*value = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.Join(items, ", ")}
			}
		}
	}
}

func setFields(target any) (names []string) {
	for name, value := range yamlfile.Fields(target) {
		if isCollection := value.Kind() == reflect.Slice || value.Kind() == reflect.Map; !value.IsZero() && (!isCollection || value.Len() > 0) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
