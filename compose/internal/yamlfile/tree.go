package yamlfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// AsBlock turns a key without a value, or with {} or [], into a block that can take entries.
func AsBlock(node *yaml.Node, kind yaml.Kind) *yaml.Node {
	if len(node.Content) == 0 {
		node.Kind, node.Tag, node.Value, node.Style = kind, "", "", 0
		node.HeadComment, node.LineComment = joinComments(node.HeadComment, node.LineComment), "" // a block has no line of its own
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

// Lookup returns the value of a mapping's field in any spelling, or nil.
func Lookup(mapping *yaml.Node, field string) *yaml.Node {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if FieldName(mapping.Content[i].Value) == field {
			return cmp.Or(mapping.Content[i+1].Alias, mapping.Content[i+1])
		}
	}
	return nil
}

// Clone returns a copy of a tree, with a copy of its value for each alias. [Parse] has bounded those.
func Clone(node *yaml.Node) *yaml.Node {
	clone := *cmp.Or(node.Alias, node)
	clone.Content = slices.Clone(clone.Content)
	for i, child := range clone.Content {
		clone.Content[i] = Clone(child)
	}
	return &clone
}

// Child returns the value of a key, which it adds if it is missing.
func Child(mapping *yaml.Node, key string) *yaml.Node {
	if at := indexOf(mapping, key); at >= 0 {
		return mapping.Content[at+1]
	}
	value := &yaml.Node{}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value)
	return value
}

// Merge gives node the value of next, and keeps the comments on whatever stays.
func Merge(node, next *yaml.Node) {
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
	for i := 0; i < len(next.Content); i += 2 {
		Merge(Child(node, next.Content[i].Value), next.Content[i+1])
	}
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		if indexOf(next, node.Content[i].Value) < 0 {
			removeKey(node, i, node)
		}
	}
}

// Remove deletes a key from the mapping under name.
func Remove(root *yaml.Node, name, key string) {
	mapping := Child(root, name)
	removeKey(mapping, indexOf(mapping, key), root.Content[indexOf(root, name)])
}

// removeKey deletes the entry at an index of a mapping, but not the comments above and below it, which may be about
// anything. They go to a neighbour, or below parent if there is none.
func removeKey(mapping *yaml.Node, at int, parent *yaml.Node) {
	kept := []string{mapping.Content[at].HeadComment, commentsBelow(mapping.Content[at+1]), mapping.Content[at].FootComment}
	switch mapping.Content = slices.Delete(mapping.Content, at, at+2); {
	case at < len(mapping.Content):
		mapping.Content[at].HeadComment = joinComments(append(kept, mapping.Content[at].HeadComment)...)
	case at > 0:
		mapping.Content[at-2].FootComment = joinComments(mapping.Content[at-2].FootComment, joinComments(kept...))
	default:
		parent.FootComment = joinComments(append(kept, parent.FootComment)...)
	}
}

// commentsBelow returns the comments after a value's last line, which the parser hangs on its innermost parts.
func commentsBelow(node *yaml.Node) string {
	last := len(node.Content) - 1
	switch {
	case last < 0:
		return node.FootComment
	case node.Kind == yaml.MappingNode:
		return joinComments(commentsBelow(node.Content[last]), node.Content[last-1].FootComment, node.FootComment)
	}
	return joinComments(commentsBelow(node.Content[last]), node.FootComment)
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}

func keepComments(node, old *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = old.HeadComment, old.LineComment, old.FootComment
	node.Anchor = cmp.Or(node.Anchor, old.Anchor)
}

// Format returns the text of a document that was parsed from original and then edited.
func Format(document *yaml.Node, original []byte) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(document)
	// The parser itself loses a comment where several stand apart between two entries.
	for line := range bytes.Lines(original) {
		if line = bytes.TrimSpace(line); bytes.HasPrefix(line, []byte("#")) && !bytes.Contains(out.Bytes(), line) {
			fmt.Fprintf(&out, "%s\n", line)
		}
	}
	return out.Bytes(), err
}
