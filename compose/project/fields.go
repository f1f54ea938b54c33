package project

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"speedwave/hub/policy"
)

// conform checks a tree against the type that it will be decoded into, so that
// an error can name the field's path, which the decoder's own do not. On the way
// it tidies what people type: Allow-Hosts for allow_hosts, one value for a list of one.
func conform(node *yaml.Node, t reflect.Type, path string) error {
	if strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!") {
		return fmt.Errorf("%s: starts with !, and YAML would drop that word (line %d); put the value in quotes", cmp.Or(path, "the file"), node.Line)
	}
	if node.Kind == yaml.AliasNode || isNull(node) {
		return nil // what an alias stands for is checked where it is written
	}
	wrong := func(want string) error {
		return fmt.Errorf("%s: must be %s (line %d)", cmp.Or(path, "the file"), want, node.Line)
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]()) {
		if err := node.Decode(reflect.New(t).Interface()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return conform(node, t.Elem(), path)
	case reflect.Struct, reflect.Map:
		if node.Kind != yaml.MappingNode {
			return wrong("lines of `name: value`")
		}
		return conformMapping(node, t, path)
	case reflect.Slice:
		if node.Kind == yaml.ScalarNode {
			only := *node
			*node = yaml.Node{Kind: yaml.SequenceNode, Line: only.Line, Content: []*yaml.Node{&only}}
		}
		if node.Kind != yaml.SequenceNode {
			return wrong("a list")
		}
		for i, item := range node.Content {
			at := fmt.Sprintf("%s[%d]", path, i)
			if isNull(item) { // the decoder would drop it
				return fmt.Errorf("%s: has no value (line %d); delete the item, or put ~, null or text after # in quotes", at, item.Line)
			}
			if err := conform(item, t.Elem(), at); err != nil {
				return err
			}
		}
		return nil
	}
	if node.Decode(reflect.New(t).Interface()) != nil {
		return wrong(cmp.Or(map[reflect.Kind]string{reflect.Bool: "true or false", reflect.String: "text"}[t.Kind()], "a number"))
	}
	return nil
}

func conformMapping(node *yaml.Node, t reflect.Type, path string) error {
	var fields map[string]reflect.Type
	if t.Kind() == reflect.Struct {
		fields = yamlFields(t)
	}
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.Tag == "!!merge" {
			continue
		}
		if tidy := fieldName(key.Value); fields[tidy] != nil {
			key.Value = tidy
		}
		at := strings.TrimPrefix(path+"."+key.Value, ".")
		if first, repeated := lines[key.Value]; repeated {
			return fmt.Errorf("%s: is given twice (lines %d and %d)", at, first, key.Line)
		}
		lines[key.Value] = key.Line
		valueType := fields[key.Value]
		if fields == nil {
			valueType = t.Elem()
		} else if valueType == nil {
			return fmt.Errorf("%s: is not a known field (line %d); the fields here are %s", at, key.Line, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		if err := conform(value, valueType, at); err != nil {
			return err
		}
		if t == reflect.TypeFor[policy.Rule]() && key.Value != "action" && (isNull(value) || value.Kind == yaml.ScalarNode && strings.TrimSpace(value.Value) == "") {
			return fmt.Errorf("%s: has no value (line %d), so the rule would match more than it says; give one, or delete the field", at, key.Line)
		}
	}
	return nil
}

func yamlFields(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

// fieldName is the one spelling of a field, or of a built-in's setting or secret.
func fieldName(typed string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(typed)), "-", "_")
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }
