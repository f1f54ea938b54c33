// Package yamlfile reads the YAML that people write, strictly, and edits it without losing their comments.
//
// The library's own strict mode names lines and Go types. Here an error starts with the field's path, and what people
// type is tidied on the way: Allow-Hosts for allow_hosts, one value for a list of one, a number in quotes.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Parse returns the one document in data, which is nil if data holds only comments.
func Parse(data []byte) (*yaml.Node, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err == nil {
		if err = decoder.Decode(&second); err == nil && !IsNull(second.Content[0]) {
			return nil, fmt.Errorf("line %d: a second document starts with ---, and would be ignored", second.Line)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s (look for uneven indentation, a tab or no-break space, a pasted ``` line, "+
			"or a value with : or * that needs quotes)", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if weight := 0; outweighs(&document, &weight) {
		return nil, errors.New("it holds too many values, or its aliases stand for too many")
	}
	return &document, nil
}

// outweighs adds up roughly what a tree costs to decode, until that is too much. Aliases let a small file stand for an
// endless one, and the decoder compares each key of a mapping with every other.
func outweighs(node *yaml.Node, weight *int) bool {
	const perValue, limit = 64, 32 << 20
	if node = cmp.Or(node.Alias, node); node.Kind == yaml.MappingNode {
		*weight += len(node.Content) * len(node.Content)
	}
	*weight += perValue + len(node.Value)
	return *weight > limit || slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return outweighs(n, weight) })
}

// UnknownField is the error for a field that the structs lack.
type UnknownField struct {
	Path, Name string
	Line       int
	Known      []string
}

func (e *UnknownField) Error() string {
	return fmt.Sprintf("%s: is not a known field (line %d); the fields here are %s", e.Path, e.Line, strings.Join(e.Known, ", "))
}

// Decode stores the mapping at path in structs, which between them have to have each of its fields.
func Decode(node *yaml.Node, path string, structs ...any) error {
	fields := map[string]reflect.Value{}
	for _, target := range structs {
		maps.Copy(fields, Fields(target))
	}
	if err := checkMapping(node, fields, nil, path); err != nil {
		return err
	}
	for _, target := range structs {
		if err := node.Decode(target); err != nil {
			return errors.New(strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " "))
		}
	}
	return nil
}

// Fields returns the fields of the struct that target points to, by their names in YAML.
func Fields(target any) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	value := reflect.ValueOf(target).Elem()
	for _, field := range reflect.VisibleFields(value.Type()) {
		if name := tagName(field); name != "" {
			fields[name] = value.FieldByIndex(field.Index)
		}
	}
	return fields
}

// FieldName is the one spelling of a field's name.
func FieldName(typed string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(typed)), "-", "_")
}

// IsNull reports whether a value is missing, as after a name with nothing behind its colon.
func IsNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func wrong(node *yaml.Node, path, want string) error {
	return fmt.Errorf("%s: must be %s (line %d)", cmp.Or(path, "the file"), want, node.Line)
}

// checkValue compares a tree with the type that it will be decoded into.
func checkValue(node *yaml.Node, t reflect.Type, path string) error {
	target := cmp.Or(node.Alias, node)
	switch {
	case strings.HasPrefix(target.Tag, "!") && !strings.HasPrefix(target.Tag, "!!"):
		return fmt.Errorf("%s: starts with !, and YAML would drop that word (line %d); put the value in quotes", path, node.Line)
	case IsNull(target), t == reflect.TypeFor[yaml.Node]():
		return nil
	case reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]()):
		if err := target.Decode(reflect.New(t).Interface()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return checkValue(node, t.Elem(), path)
	case reflect.Struct:
		return checkMapping(target, Fields(reflect.New(t).Interface()), nil, path)
	case reflect.Map:
		return checkMapping(target, nil, t.Elem(), path)
	case reflect.Slice:
		return checkList(node, t.Elem(), path)
	case reflect.String:
	default:
		target.Tag, target.Style, target.Value = "", 0, strings.TrimSpace(target.Value) // as if it had no quotes
	}
	if target.Decode(reflect.New(t).Interface()) != nil || t.Kind() == reflect.Int && target.ShortTag() != "!!int" {
		wanted := map[reflect.Kind]string{reflect.Bool: "true or false", reflect.String: "text", reflect.Int: "a whole number"}
		return wrong(node, path, cmp.Or(wanted[t.Kind()], "a number"))
	}
	return nil
}

func checkList(node *yaml.Node, item reflect.Type, path string) error {
	if cmp.Or(node.Alias, node).Kind == yaml.ScalarNode {
		only := *node
		*node = yaml.Node{Kind: yaml.SequenceNode, Line: only.Line, Content: []*yaml.Node{&only}}
	}
	if node = cmp.Or(node.Alias, node); node.Kind != yaml.SequenceNode {
		return wrong(node, path, "a list")
	}
	for i, child := range node.Content {
		at := fmt.Sprintf("%s[%d]", path, i)
		if IsNull(child) { // the decoder would drop it
			return fmt.Errorf("%s: has no value (line %d); delete the item, or put ~, null or text after # in quotes", at, child.Line)
		}
		if err := checkValue(child, item, at); err != nil {
			return err
		}
	}
	return nil
}

// checkMapping checks a struct by its fields, or a map by the type of each value.
func checkMapping(node *yaml.Node, fields map[string]reflect.Value, each reflect.Type, path string) error {
	if node = cmp.Or(node.Alias, node); IsNull(node) {
		return nil
	} else if node.Kind != yaml.MappingNode {
		return wrong(node, path, "lines of `name: value`")
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Tag == "!!merge" {
			merged := pair[1:]
			if value.Kind == yaml.SequenceNode {
				merged = value.Content
			}
			for _, other := range merged {
				if err := checkMapping(other, fields, each, path); err != nil {
					return err
				}
			}
			continue
		}
		field, known := fields[FieldName(key.Value)]
		valueType := each
		if known {
			key.Value, valueType = FieldName(key.Value), field.Type()
		}
		at := strings.TrimPrefix(path+"."+key.Value, ".")
		if first, repeated := lines[key.Value]; repeated {
			return fmt.Errorf("%s: is given twice (lines %d and %d)", at, first, key.Line)
		}
		if lines[key.Value] = key.Line; valueType == nil {
			return &UnknownField{Path: at, Name: key.Value, Line: key.Line, Known: slices.Sorted(maps.Keys(fields))}
		}
		if err := checkValue(value, valueType, at); err != nil {
			return err
		}
	}
	return nil
}
