package kit

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Ref is an argument that a script may give as an id or as a name.
type Ref string

// UnmarshalJSON keeps every digit of a number, and trims a string.
func (r *Ref) UnmarshalJSON(data []byte) error {
	text := string(data)
	if !strings.ContainsAny(text[:1], "-0123456789") {
		text = ""
		if err := json.Unmarshal(data, &text); err != nil {
			return err
		}
	}
	*r = Ref(strings.TrimSpace(text))
	return nil
}

// ID returns the reference as a number, if it is one.
func (r Ref) ID() (int64, bool) {
	id, err := strconv.ParseUint(string(r), 10, 63)
	return int64(id), err == nil
}

func schemaOf(t reflect.Type, input bool) (*jsonschema.Schema, error) {
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[Ref]():             {Types: []string{"string", "integer"}},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[json.RawMessage](): {},
	}})
	if err != nil {
		return nil, err
	}
	return schema, refine(schema, t, input, false)
}

// refine applies the kit's tags, and removes what would only lengthen a
// signature: nulls that never occur, and the closing of output objects.
func refine(schema *jsonschema.Schema, t reflect.Type, input, nullable bool) error {
	if !nullable {
		schema.Types = slices.DeleteFunc(slices.Clone(schema.Types), func(name string) bool { return name == "null" })
		if len(schema.Types) == 1 {
			schema.Type = schema.Types[0]
		}
		if len(schema.Types) <= 1 {
			schema.Types = nil
		}
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case schema.Items != nil:
		return refine(schema.Items, t.Elem(), input, false)
	case t.Kind() == reflect.Map:
		return refine(schema.AdditionalProperties, t.Elem(), input, false)
	case t.Kind() != reflect.Struct:
		return nil
	}
	if !input {
		schema.AdditionalProperties = nil
	}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		if property == nil {
			continue
		}
		nullable := field.Type.Kind() == reflect.Pointer && slices.Contains(schema.Required, name)
		if err := refine(property, field.Type, input, nullable); err != nil {
			return err
		}
		if err := applyTags(property, field.Tag); err != nil {
			return err
		}
	}
	return nil
}

func applyTags(property *jsonschema.Schema, tag reflect.StructTag) error {
	if property.Items != nil {
		property = property.Items
	}
	if values, ok := tag.Lookup("enum"); ok {
		for value := range strings.SplitSeq(values, ",") {
			property.Enum = append(property.Enum, value)
		}
	}
	if value, ok := tag.Lookup("minimum"); ok {
		minimum, err := strconv.ParseFloat(value, 64)
		property.Minimum = &minimum
		return err
	}
	return nil
}
