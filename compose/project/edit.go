package project

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// SaveWorker adds a worker to speedwave.yml or changes it. Comments and the order of fields stay.
func (p Project) SaveWorker(name string, worker Worker) error {
	var entry yaml.Node
	if err := entry.Encode(worker); err != nil {
		return err
	}
	return p.editWorkers(func(workers *yaml.Node) { merge(child(workers, name), &entry) })
}

// DeleteWorker removes a worker's credentials and pins, and then its entry in speedwave.yml.
func (p Project) DeleteWorker(name string) error {
	if err := removeAll(p.TokensDir(name), p.pinsFile(name)); err != nil {
		return err
	}
	return p.editWorkers(func(workers *yaml.Node) {
		if at := indexOf(workers, name); at >= 0 {
			workers.Content = slices.Delete(workers.Content, at, at+2)
		}
	})
}

func (p Project) editWorkers(edit func(workers *yaml.Node)) error {
	document, err := p.document()
	if err != nil {
		return err
	}
	if _, err := decodeConfig(document); err != nil {
		return p.configError(err)
	}
	workers := child(asMapping(document.Content[0]), "workers")
	edit(asMapping(workers))

	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	// An alias elsewhere in the file may depend on what was just changed.
	var result yaml.Node
	if err = yaml.Unmarshal(text.Bytes(), &result); err == nil {
		_, err = decodeConfig(&result)
	}
	if err != nil {
		return fmt.Errorf("the change would break %s (%w); make it there by hand", p.ConfigFile(), err)
	}
	return WriteFile(p.ConfigFile(), text.Bytes())
}

// asMapping turns a key without a value, or with {}, into a block that can take entries.
func asMapping(node *yaml.Node) *yaml.Node {
	if len(node.Content) == 0 {
		node.Kind, node.Tag, node.Value, node.Style = yaml.MappingNode, "", "", 0
	}
	return node
}

func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// child returns the value of a key, which it adds if it is missing.
func child(mapping *yaml.Node, key string) *yaml.Node {
	if at := indexOf(mapping, key); at >= 0 {
		return mapping.Content[at+1]
	}
	value := &yaml.Node{}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value)
	return value
}

// merge gives node the value of next, and keeps the comments on whatever stays.
func merge(node, next *yaml.Node) {
	if node.Kind != yaml.MappingNode || next.Kind != yaml.MappingNode || len(node.Content) == 0 {
		for _, item := range next.Content {
			if at := slices.IndexFunc(node.Content, func(old *yaml.Node) bool { return old.Value == item.Value }); at >= 0 {
				keepComments(item, node.Content[at])
			}
		}
		keepComments(next, node)
		if node.Kind == yaml.SequenceNode {
			next.Style = node.Style
		}
		*node = *next
		return
	}
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		if indexOf(next, node.Content[i].Value) < 0 {
			node.Content = slices.Delete(node.Content, i, i+2)
		}
	}
	for i := 0; i < len(next.Content); i += 2 {
		merge(child(node, next.Content[i].Value), next.Content[i+1])
	}
}

func keepComments(node, old *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = old.HeadComment, old.LineComment, old.FootComment
	node.Anchor = cmp.Or(node.Anchor, old.Anchor)
}
