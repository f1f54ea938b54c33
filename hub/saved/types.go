package saved

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"speedwave/hub/text"
)

var typeToken = text.Pattern(`^\s*("[^"]*"|'[^']*'|-?\d+(?:\.\d+)?|[\w$]+|\[\]|\.?<|[^\s\w])`)

// A typeReader reads a type as JSDoc and TypeScript write it.
type typeReader struct {
	rest  string
	depth int
	err   error
}

// readType reads {type} at the start of a text. Without one, any value fits.
func readType(doc string) (_ *jsonschema.Schema, rest string, _ error) {
	r := typeReader{rest: doc}
	if !r.take("{") {
		return &jsonschema.Schema{}, doc, nil
	}
	schema := r.union()
	r.take("=")
	r.expect("}")
	return schema, r.rest, r.err
}

func (r *typeReader) next() string {
	found := typeToken().FindStringSubmatch(r.rest)
	if found == nil || r.err != nil {
		return ""
	}
	r.rest = r.rest[len(found[0]):]
	return found[1]
}

func (r *typeReader) take(tokens ...string) bool {
	before := r.rest
	if slices.Contains(tokens, r.next()) {
		return true
	}
	r.rest = before
	return false
}

func (r *typeReader) expect(token string) {
	if !r.take(token) && r.err == nil {
		r.err = fmt.Errorf("its type lacks a %s", token)
	}
}

func (r *typeReader) union() *jsonschema.Schema {
	if r.depth++; r.depth > 20 {
		r.err = errors.New("its type is nested too deeply")
		return &jsonschema.Schema{}
	}
	defer func() { r.depth-- }()
	var forms []*jsonschema.Schema
	for more := true; more; more = r.take("|") {
		if r.take("?") {
			forms = append(forms, &jsonschema.Schema{Type: "null"})
		}
		form := r.single()
		for levels := 0; levels < 20 && r.take("[]"); levels++ {
			form = &jsonschema.Schema{Type: "array", Items: form}
		}
		forms = append(forms, form)
	}
	if len(forms) == 1 {
		return forms[0]
	}
	return &jsonschema.Schema{AnyOf: forms}
}

func (r *typeReader) single() *jsonschema.Schema {
	token := r.next()
	var inner *jsonschema.Schema
	if r.take("<", ".<") {
		for inner = r.union(); r.take(","); { // of Record<K, V>, the last counts
			inner = r.union()
		}
		r.expect(">")
	}
	switch name := strings.ToLower(token); name {
	case "string", "number", "integer", "boolean", "null":
		return &jsonschema.Schema{Type: name}
	case "*", "any", "unknown":
		return &jsonschema.Schema{}
	case "undefined", "void":
		return &jsonschema.Schema{Type: "null"}
	case "array":
		return &jsonschema.Schema{Type: "array", Items: inner}
	case "object", "record":
		return &jsonschema.Schema{Type: "object", AdditionalProperties: inner}
	case "promise":
		return cmp.Or(inner, &jsonschema.Schema{})
	case "(":
		defer r.expect(")")
		return r.union()
	case "{":
		return r.object()
	}
	var constant any
	if json.Unmarshal([]byte(strings.ReplaceAll(token, "'", `"`)), &constant) != nil && r.err == nil {
		r.err = fmt.Errorf("%q is no type of JSON; use string, number, boolean, a list, an object, a union or a constant", token)
	}
	return &jsonschema.Schema{Const: &constant}
}

func (r *typeReader) object() *jsonschema.Schema {
	object := &jsonschema.Schema{Type: "object"}
	for r.err == nil && !r.take("}") {
		name, optional := strings.Trim(r.next(), `"'`), r.take("?")
		r.expect(":")
		if err := addMember(object, name, r.union(), optional); r.err == nil {
			r.err = err
		}
		r.take(",", ";")
	}
	return object
}

func addMember(object *jsonschema.Schema, name string, member *jsonschema.Schema, optional bool) error {
	if object.Properties[name] != nil {
		return fmt.Errorf("%s is there twice", name)
	} else if object.Properties == nil {
		object.Properties = map[string]*jsonschema.Schema{}
	}
	object.Properties[name], object.PropertyOrder = member, append(object.PropertyOrder, name)
	if !optional {
		object.Required = append(object.Required, name)
	}
	return nil
}
