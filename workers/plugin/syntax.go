package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"
	"go.yaml.in/yaml/v3"
)

// A reader stores one YAML value, or says what is wrong with it at path.
// The library's own strict mode names lines and Go types, not fields.
type reader func(path string, node *yaml.Node) error

func (m *Manifest) decode(text []byte) error {
	var document yaml.Node
	stream := yaml.NewDecoder(bytes.NewReader(text))
	if err := stream.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return SyntaxError(err)
	}
	var next any
	if err := stream.Decode(&next); next != nil || (err != nil && !errors.Is(err, io.EOF)) {
		return errors.New("there is more than one YAML document; remove the second `---`")
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return fmt.Errorf("version: missing; a manifest is a YAML mapping that starts with `version: %d`", manifestVersion)
	}
	root := document.Content[0]
	if err := checkVersion(root); err != nil {
		return err
	}
	return fields(map[string]reader{
		"version":     func(string, *yaml.Node) error { return nil },
		"name":        line(&m.Name),
		"description": prose(&m.Description),
		"settings": list(&m.Settings, func(s *Setting) reader {
			return fields(map[string]reader{
				"name": line(&s.Name), "help": prose(&s.Help), "required": flag(&s.Required), "default": line(&s.Default),
			})
		}),
		"secrets": list(&m.Secrets, func(s *Secret) reader {
			return fields(map[string]reader{"name": line(&s.Name), "help": prose(&s.Help), "required": flag(&s.Required)})
		}),
		"allow_hosts": list(&m.AllowHosts, line),
		"limits": fields(map[string]reader{
			"memory": line(&m.Limits.Memory), "cpus": number(&m.Limits.CPUs), "pids": number(&m.Limits.Pids),
		}),
		"image":   line(&m.Image),
		"go":      line(&m.Go),
		"command": command(&m.Command),
		"port":    number(&m.Port),
		"path":    line(&m.Path),
	})("", root)
}

// SyntaxError adds the usual causes to an error of the YAML parser, whose own words seldom name one.
func SyntaxError(err error) error {
	const usualCauses = "look for uneven indentation, a tab or no-break space, a pasted ``` line, or a value with : or * that needs quotes"
	return fmt.Errorf("%s (%s)", strings.TrimPrefix(err.Error(), "yaml: "), usualCauses)
}

// checkVersion comes first, because a newer format explains any other surprise.
func checkVersion(root *yaml.Node) error {
	for pair := range slices.Chunk(root.Content, 2) {
		if pair[0].Value != "version" {
			continue
		}
		if given := pair[1].Value; given != fmt.Sprint(manifestVersion) {
			return fmt.Errorf("version: this release reads manifests of version %d, not %q; the field gives the format, "+
				"not the plugin's own version, so correct it or upgrade Speedwave", manifestVersion, given)
		}
		return nil
	}
	return fmt.Errorf("version: missing; add `version: %d`", manifestVersion)
}

func fields(known map[string]reader) reader {
	return func(path string, node *yaml.Node) error {
		names := strings.Join(slices.Sorted(maps.Keys(known)), ", ")
		if node.Kind != yaml.MappingNode {
			return fmt.Errorf("%s: must be a mapping with the fields %s", path, names)
		}
		seen := map[string]bool{}
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0].Value, resolved(pair[1])
			field := strings.TrimPrefix(path+"."+printable(key), ".")
			read, ok := known[key]
			switch reason := refusal(key); {
			case !ok && reason != "":
				return fmt.Errorf("%s: refused, because %s", field, reason)
			case !ok:
				return fmt.Errorf("%s: unknown field; the fields here are %s", field, names)
			case seen[key]:
				return fmt.Errorf("%s: given twice, the second time on line %d", field, pair[0].Line)
			}
			seen[key] = true
			if value.ShortTag() == "!!null" {
				continue
			}
			if err := read(field, value); err != nil {
				return err
			}
		}
		return nil
	}
}

func list[T any](to *[]T, item func(*T) reader) reader {
	return func(path string, node *yaml.Node) error {
		if node.Kind != yaml.SequenceNode {
			return fmt.Errorf("%s: must be a list, with `- ` before each item", path)
		}
		*to = make([]T, len(node.Content))
		for i, child := range node.Content {
			if err := item(&(*to)[i])(fmt.Sprintf("%s[%d]", path, i), resolved(child)); err != nil {
				return err
			}
		}
		return nil
	}
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// verbatim reads any scalar as it was typed, so that `default: 1.10` stays "1.10".
func verbatim(to *string) reader {
	return func(path string, node *yaml.Node) error {
		if node.Kind != yaml.ScalarNode {
			return fmt.Errorf("%s: must be text; put it in quotes", path)
		}
		*to = node.Value
		return nil
	}
}

// line reads text that is shown to the user for consent, where a control
// character could hide or forge the rest.
func line(to *string) reader {
	return shown(to, strings.TrimSpace)
}

func prose(to *string) reader {
	return shown(to, func(s string) string { return strings.Join(strings.Fields(s), " ") })
}

func shown(to *string, tidy func(string) string) reader {
	return func(path string, node *yaml.Node) error {
		if err := verbatim(to)(path, node); err != nil {
			return err
		}
		if *to = tidy(*to); printable(*to) != *to {
			return fmt.Errorf("%s: holds a line break or control character; remove it", path)
		}
		return nil
	}
}

func flag(to *bool) reader {
	return func(path string, node *yaml.Node) error {
		if node.Decode(to) != nil {
			return fmt.Errorf("%s: must be true or false, without quotes", path)
		}
		return nil
	}
}

// number also takes a quoted one, as compose files write `cpus: "0.5"`.
func number[T int | float64](to *T) reader {
	return func(path string, node *yaml.Node) error {
		var value float64
		unquoted := yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(node.Value)}
		if node.Kind != yaml.ScalarNode || unquoted.Decode(&value) != nil {
			return fmt.Errorf("%s: %q is not a number", path, node.Value)
		}
		if *to = T(value); float64(*to) != value {
			return fmt.Errorf("%s: %q is not a whole number", path, node.Value)
		}
		return nil
	}
}

func command(to *[]string) reader {
	return func(path string, node *yaml.Node) (err error) {
		if node.Kind != yaml.ScalarNode {
			return list(to, verbatim)(path, node)
		}
		words := shellwords.NewParser()
		if *to, err = words.Parse(node.Value); err != nil || words.Position >= 0 {
			return fmt.Errorf("%s: no shell reads this line; write it as a list, such as [sh, -c, \"a && b\"]", path)
		}
		return nil
	}
}
