// Package saved reads the JSDoc of a saved script, which says what the script does and what its args are.
package saved

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
)

// Service is the object whose methods the saved scripts are.
const Service = "saved"

// A Script is code with what its JSDoc says.
type Script struct {
	Code, Description string
	// Input and Output are JSON Schemas. Output is nil without @returns.
	Input, Output json.RawMessage

	input    *jsonschema.Schema
	defaults map[string]json.RawMessage
}

const inside = `((?:[^*]|\*+[^*/])*)\**`

var (
	// comment matches the JSDoc that opens a script, or that of its entry point. Any other is a helper's.
	comment   = text.Pattern(`^(?:[\s\x{FEFF}]|(?://|` + "```" + `).*\n)*/\*\*` + inside + `\*/|/\*\*` + inside + `\*/\s*(?:export\s+default|(?:async\s+function|function|const)\s+main\b)`)
	margin    = text.Pattern(`(?m)^[ \t]*\*?[ \t]?`)
	tagStart  = text.Pattern(`(?:^|\s)@(\w+)`)
	parameter = text.Pattern(`(?s)^\s*(?:\[\s*([\w$.]+)\s*(?:=\s*(.*?))?\s*\](?:\s|$)|([\w$.]+))\s*-?\s*(.*)$`)
)

// Parse reads a script. Its error names the tag that it cannot read.
func Parse(code string) (Script, error) {
	s, input, doc := Script{Code: code, defaults: map[string]json.RawMessage{}}, &jsonschema.Schema{Type: "object"}, ""
	if found := comment().FindStringSubmatch(text.UnixLines(code)); found != nil {
		doc = margin().ReplaceAllString(found[1]+found[2], "")
	}
	tags, parts := tagStart().FindAllStringSubmatch(doc, -1), tagStart().Split(doc, -1)
	s.Description = strings.TrimSpace(parts[0])
	for i, tag := range tags {
		var err error
		switch body := strings.TrimSpace(parts[i+1]); strings.ToLower(tag[1]) {
		case "param", "arg", "argument", "property", "prop":
			err = s.addParameter(input, body)
		case "return", "returns":
			if result, _, unread := readType(body); unread == nil && strings.HasPrefix(body, "{") { // or else it is learned
				s.Output = mcpwire.JSON(result)
			}
		case "description", "summary":
			s.Description = strings.TrimSpace(s.Description + "\n" + body)
		}
		if err != nil {
			return s, fmt.Errorf("@%s %s: %w", tag[1], text.Abridge(parts[i+1], 60), err)
		}
	}
	if len(input.Properties) > 0 { // a misspelt argument would be passed over
		input.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	}
	s.Input, s.input = mcpwire.JSON(input), input
	return s, nil
}

func (s *Script) addParameter(input *jsonschema.Schema, body string) error {
	property, rest, err := readType(body)
	found := parameter().FindStringSubmatch(rest)
	if err != nil || found == nil {
		return cmp.Or(err, errors.New("write it as @param {type} name, or [name] if it is optional"))
	}
	if !strings.HasPrefix(body, "{") && strings.HasPrefix(found[4], "{") { // the type may follow the name
		if property, found[4], err = readType(found[4]); err != nil {
			return err
		}
	}
	name := strings.TrimPrefix(found[1]+found[3], "args.")
	if name == "args" { // the whole, whose members may follow
		input.Properties, input.Required, input.PropertyOrder = property.Properties, property.Required, property.PropertyOrder
		return nil
	}
	for outer, inner, nested := strings.Cut(name, "."); nested; outer, inner, nested = strings.Cut(name, ".") {
		if input, name = input.Properties[outer], inner; input == nil || found[2] != "" {
			return fmt.Errorf("%s needs a @param above it, and its members can have no default", outer)
		}
	}
	if property.Description = strings.Join(strings.Fields(found[4]), " "); found[2] != "" {
		if property.Default = valueFor(property, found[2], strings.Trim(found[2], "'")); property.Default == nil {
			return errors.New("its default does not fit its type")
		}
		s.defaults[name] = property.Default
	}
	typed, _, _ := strings.Cut(body, "}")
	return addMember(input, name, property, found[1] != "" || strings.HasSuffix(typed, "="))
}

// WithDefaults adds to a JSON object the arguments that it lacks, and that have a default.
func (s Script) WithDefaults(arguments []byte) []byte {
	given, _ := mcpwire.MembersOf(arguments) // they have been validated
	all := maps.Clone(s.defaults)
	for name, value := range given {
		all[name] = value
	}
	return mcpwire.JSON(all)
}

// Argument returns what a text that a person has typed means for the argument of that name: 123 is a number, unless
// only a string fits. It returns nil if neither does, or the script does not declare the argument.
func (s Script) Argument(name, typed string) json.RawMessage {
	if s.input == nil || s.input.Properties[name] == nil || bytes.Equal(mcpwire.JSON(s.input.Properties[name]), []byte("true")) {
		return nil
	}
	return valueFor(s.input.Properties[name], typed, typed)
}

func valueFor(property *jsonschema.Schema, asJSON, asText string) json.RawMessage {
	resolved, err := property.Resolve(nil)
	for _, reading := range []json.RawMessage{[]byte(asJSON), mcpwire.JSON(asText)} {
		var value any
		if err == nil && json.Unmarshal(reading, &value) == nil && resolved.Validate(value) == nil {
			return reading
		}
	}
	return nil
}

// Described returns a script whose JSDoc begins with a description.
func Described(code, description string) string {
	description = strings.ReplaceAll(description, "*/", "* /")
	if at := comment().FindStringSubmatchIndex(code); at != nil {
		start := max(at[2], at[4])
		return code[:start] + " " + description + "\n *" + code[start:]
	}
	return "/** " + description + " */\n" + code
}
