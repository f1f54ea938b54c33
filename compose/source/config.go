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
}

// Load reads and checks a project's speedwave.yml.
func Load(p project.Project, builtins []kit.Definition) (Config, error) {
	file, err := p.Config()
	if err != nil {
		return Config{}, err
	}
	config := Config{File: file, Workers: map[string]Worker{}}
	for _, name := range slices.Sorted(maps.Keys(file.Workers)) {
		if config.Workers[name], err = Read(name, file.Entry(name), builtins); err != nil {
			return Config{}, p.ConfigError(err)
		}
	}
	return config, nil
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
	path := "workers." + name
	w, set, err := decode(name, entry, path, builtins)
	if err != nil {
		return w, err
	}
	if err := w.check(set); err != nil {
		return w, fmt.Errorf("%s.%w", path, err)
	}
	return w, nil
}

// decode reads an entry as every kind would, and keeps the first kind whose own field is set.
// It also returns the names of all the fields that are.
func decode(name string, entry *yaml.Node, path string, builtins []kit.Definition) (w Worker, set []string, err error) {
	w.Name = name
	targets := []any{&w.Grants}
	for _, k := range kinds {
		targets = append(targets, k.empty(builtins))
	}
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

func setFields(target any) (names []string) {
	for name, value := range yamlfile.Fields(target) {
		if isCollection := value.Kind() == reflect.Slice || value.Kind() == reflect.Map; !value.IsZero() && (!isCollection || value.Len() > 0) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
