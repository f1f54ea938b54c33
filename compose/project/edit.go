package project

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"speedwave/compose/internal/yamlfile"
	"speedwave/hub/policy"
	"speedwave/hub/text"
)

// An Edit is a change to speedwave.yml that concerns one worker. Comments and the order of fields stay.
type Edit struct {
	Name string
	// Old is the entry as it was read, and New what takes its place. nil is no entry, so with neither it is left alone.
	Old, New *yaml.Node
	// AddRules and DropRules change the policy.
	AddRules, DropRules []policy.Rule
}

// Apply makes an edit, unless somebody has changed the entry since it was read.
// undo takes back this edit and nothing else, whatever has been saved in the file meanwhile.
func (p Project) Apply(edit Edit) (undo func() error, err error) {
	before, err := text.ReadBytes(p.runningFile(), text.MaxFile)
	if err != nil {
		return nil, err
	}
	after, inverse, err := p.edited(before, edit)
	if err != nil {
		return nil, err
	}
	return func() error {
		now, err := text.ReadBytes(p.runningFile(), text.MaxFile)
		if err == nil && !bytes.Equal(now, after) {
			before, _, err = p.edited(now, inverse)
		}
		if err != nil {
			return fmt.Errorf("the change to worker %s is still in the file: %w", edit.Name, err)
		}
		return WriteFile(p.runningFile(), before)
	}, WriteFile(p.runningFile(), after)
}

// edited returns a config's text with an edit made, and the edit that takes it back.
func (p Project) edited(file []byte, edit Edit) (result []byte, inverse Edit, err error) {
	file = text.Decode(file)
	document, config, err := parseConfig(file)
	if err != nil {
		return nil, inverse, p.ConfigError(err)
	}
	root := yamlfile.AsBlock(document.Content[0], yaml.MappingNode)
	switch entry := config.Entry(edit.Name); {
	case edit.Old == edit.New, SameEntry(entry, edit.New):
	case !SameEntry(entry, edit.Old):
		return nil, inverse, fmt.Errorf("the entry of %s in %s was edited meanwhile, and stays as it was saved", edit.Name, p.ConfigFile())
	case edit.New == nil:
		yamlfile.Remove(root, "workers", edit.Name)
	default:
		yamlfile.Merge(yamlfile.Child(yamlfile.AsBlock(yamlfile.Child(root, "workers"), yaml.MappingNode), edit.Name), edit.New)
	}
	inverse = Edit{Name: edit.Name, Old: edit.New, New: edit.Old}
	if inverse.DropRules, inverse.AddRules, err = editRules(root, config.Policy.Rules, edit); err != nil {
		return nil, inverse, err
	}
	if result, err = yamlfile.Format(document, file); err == nil {
		_, _, err = parseConfig(result) // an alias elsewhere in the file may depend on what was just changed
	}
	if err != nil {
		return nil, inverse, fmt.Errorf("the change would break %s (%w); make it there by hand", p.ConfigFile(), err)
	}
	return result, inverse, nil
}

// SameEntry compares values, and not how they are written.
func SameEntry(a, b *yaml.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	var first, second any
	return a.Decode(&first) == nil && b.Decode(&second) == nil && reflect.DeepEqual(first, second)
}

// editRules returns the rules that it added and dropped; one that is there already is not added again.
func editRules(root *yaml.Node, rules []policy.Rule, edit Edit) (added, dropped []policy.Rule, err error) {
	if len(edit.AddRules)+len(edit.DropRules) == 0 {
		return nil, nil, nil
	}
	section := yamlfile.AsBlock(yamlfile.Child(root, "policy"), yaml.MappingNode)
	list := yamlfile.AsBlock(yamlfile.Child(section, "rules"), yaml.SequenceNode)
	if len(list.Content) != len(rules) {
		return nil, nil, errors.New("policy.rules: is written with an alias, so change it by hand")
	}
	rules = slices.Clone(rules)
	find := func(rule policy.Rule) int {
		return slices.IndexFunc(rules, func(other policy.Rule) bool { return reflect.DeepEqual(rule, other) })
	}
	for _, rule := range edit.DropRules {
		if at := find(rule); at >= 0 {
			rules, list.Content, dropped = slices.Delete(rules, at, at+1), slices.Delete(list.Content, at, at+1), append(dropped, rule)
		}
	}
	for _, rule := range edit.AddRules {
		at := place(rule, rules)
		if found := find(rule); found >= 0 && found <= at {
			continue
		}
		node := &yaml.Node{}
		if err := node.Encode(rule); err != nil {
			return nil, nil, err
		}
		node.Style = yaml.FlowStyle
		rules, list.Content, added = slices.Insert(rules, at, rule), slices.Insert(list.Content, at, node), append(added, rule)
	}
	return added, dropped, nil
}

// place returns where a new rule for one worker goes: before the first laxer rule that could decide in its stead.
func place(rule policy.Rule, rules []policy.Rule) int {
	strictness := func(r policy.Rule) int {
		return slices.Index([]policy.Action{policy.Allow, policy.Ask, policy.Deny}, r.Does())
	}
	for i, other := range rules {
		if strictness(other) < strictness(rule) && (policy.Rules{Rules: rules[i : i+1]}).CheckWorkers([]string{rule.Worker}) == nil {
			return i
		}
	}
	return len(rules)
}

// Export returns the text of the config for a repository: with the project's name, and with these entries of workers.
func (p Project) Export(entries map[string]*yaml.Node, agentMounts []string) ([]byte, error) {
	file, err := text.ReadFile(p.runningFile(), maxConfig)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = []byte(newConfig), nil
	}
	document, _, parseErr := parseConfig(file)
	if err := cmp.Or(err, p.ConfigError(parseErr)); err != nil {
		return nil, err
	}
	root := yamlfile.AsBlock(document.Content[0], yaml.MappingNode)
	if yamlfile.Lookup(root, "project") == nil {
		yamlfile.Child(root, "project").SetString(p.Name)
		at := min(2, len(root.Content)-2) // after the version
		root.Content = slices.Concat(root.Content[:at], root.Content[len(root.Content)-2:], root.Content[at:len(root.Content)-2])
	}
	for name, entry := range entries {
		yamlfile.Merge(yamlfile.Child(yamlfile.Child(root, "workers"), name), entry)
	}
	if mounts := yamlfile.Lookup(yamlfile.Lookup(root, "agent"), "mounts"); mounts != nil {
		_ = mounts.Encode(agentMounts) // texts, which always encode
	}
	if file, err = yamlfile.Format(document, file); !bytes.Contains(file, []byte(schemaLine)) {
		file = append([]byte(schemaLine), file...)
	}
	return file, err
}

// SchemaFile is where a repository has the JSON Schema of its config, and schemaLine tells editors so.
const (
	SchemaFile = SharedDir + "/schema.json"
	schemaLine = "# yaml-language-server: $schema=" + SchemaFile + "\n"
)
