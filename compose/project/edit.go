package project

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"speedwave/hub/policy"
)

// An Edit is a change to speedwave.yml that concerns one worker. Comments and the order of fields stay.
type Edit struct {
	Name string
	// Old is the entry as it was read, and New what takes its place. nil is no entry, so with neither it is left alone.
	Old, New *Worker
	// AddRules and DropRules change the policy.
	AddRules, DropRules []policy.Rule
}

// Apply makes an edit, unless somebody has changed the entry since it was read.
// undo takes back this edit and nothing else, whatever has been saved in the file meanwhile.
func (p Project) Apply(edit Edit) (undo func() error, err error) {
	before, err := os.ReadFile(p.ConfigFile())
	if err != nil {
		return nil, err
	}
	after, inverse, err := p.edited(before, edit)
	if err != nil {
		return nil, err
	}
	return func() error {
		now, err := os.ReadFile(p.ConfigFile())
		if err == nil && !bytes.Equal(now, after) {
			before, _, err = p.edited(now, inverse)
		}
		if err != nil {
			return fmt.Errorf("the change to worker %s is still in the file: %w", edit.Name, err)
		}
		return WriteFile(p.ConfigFile(), before)
	}, WriteFile(p.ConfigFile(), after)
}

// edited returns a config's text with an edit made, and the edit that takes it back.
func (p Project) edited(text []byte, edit Edit) (result []byte, inverse Edit, err error) {
	document, config, err := parseConfig(text)
	if err != nil {
		return nil, inverse, p.configError(err)
	}
	root := asBlock(document.Content[0], yaml.MappingNode)
	if entry := config.Entry(edit.Name); edit.Old != edit.New && !reflect.DeepEqual(entry, edit.New) {
		if !reflect.DeepEqual(entry, edit.Old) {
			return nil, inverse, fmt.Errorf("the entry of %s in %s was edited meanwhile, and stays as it was saved", edit.Name, p.ConfigFile())
		}
		if err := setEntry(root, edit.Name, edit.New); err != nil {
			return nil, inverse, err
		}
	}
	inverse = Edit{Name: edit.Name}
	if inverse.DropRules, inverse.AddRules, err = editRules(root, config.Policy.Rules, edit); err != nil {
		return nil, inverse, err
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return nil, inverse, err
	}
	// The parser itself loses a comment where several stand apart between two entries.
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); bytes.HasPrefix(line, []byte("#")) && !bytes.Contains(out.Bytes(), line) {
			fmt.Fprintf(&out, "%s\n", line)
		}
	}
	// An alias elsewhere in the file may depend on what was just changed.
	_, changed, err := parseConfig(out.Bytes())
	if err == nil && len(changed.Policy.Rules) != len(config.Policy.Rules)+len(inverse.DropRules)-len(inverse.AddRules) {
		err = errors.New("policy.rules: is written with an alias")
	}
	if err != nil {
		return nil, inverse, fmt.Errorf("the change would break %s (%w); make it there by hand", p.ConfigFile(), err)
	}
	if edit.Old != edit.New {
		inverse.Old, inverse.New = changed.Entry(edit.Name), edit.Old
	}
	return out.Bytes(), inverse, nil
}

// Entry returns the worker of that name, or nil.
func (c Config) Entry(name string) *Worker {
	if worker, found := c.Workers[name]; found {
		return &worker
	}
	return nil
}

func setEntry(root *yaml.Node, name string, worker *Worker) error {
	workers := asBlock(child(root, "workers"), yaml.MappingNode)
	if worker == nil {
		removeKey(workers, indexOf(workers, name), root.Content[indexOf(root, "workers")])
		return nil
	}
	var entry yaml.Node
	if err := entry.Encode(worker); err != nil {
		return err
	}
	merge(child(workers, name), &entry)
	return nil
}

// editRules returns the rules that it added and dropped; one that is there already is not added again.
func editRules(root *yaml.Node, rules []policy.Rule, edit Edit) (added, dropped []policy.Rule, err error) {
	if len(edit.AddRules)+len(edit.DropRules) == 0 {
		return nil, nil, nil
	}
	list := asBlock(child(asBlock(child(root, "policy"), yaml.MappingNode), "rules"), yaml.SequenceNode)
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
		return slices.Index([]policy.Action{policy.Allow, policy.Ask, policy.Deny}, policy.Action(strings.ToLower(strings.TrimSpace(string(r.Action)))))
	}
	for i, other := range rules {
		if strictness(other) < strictness(rule) && (policy.Rules{Rules: rules[i : i+1]}).CheckWorkers([]string{rule.Worker}) == nil {
			return i
		}
	}
	return len(rules)
}
