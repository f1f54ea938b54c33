package kit

import (
	"cmp"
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

// must is for what fails only if a tool is declared wrongly, which the first test of its worker shows.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func schemaOf(t reflect.Type, input bool) *jsonschema.Schema {
	schema := must(jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[Ref]():             {Types: []string{"string", "integer"}},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[json.RawMessage](): {},
	}}))
	refine(schema, t, input, false)
	return schema
}

// refine applies the kit's tags, and removes what would only lengthen a
// signature: nulls that never occur, and the closing of output objects.
func refine(schema *jsonschema.Schema, t reflect.Type, input, nullable bool) {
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
		refine(schema.Items, t.Elem(), input, false)
	case t.Kind() == reflect.Map:
		refine(schema.AdditionalProperties, t.Elem(), input, false)
	case t.Kind() == reflect.Struct:
		if !input {
			schema.AdditionalProperties = nil
		}
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := schema.Properties[name]; property != nil {
				nullable := field.Type.Kind() == reflect.Pointer && slices.Contains(schema.Required, name)
				refine(property, field.Type, input, nullable)
				applyTags(cmp.Or(property.Items, property), field.Tag)
			}
		}
	}
}

func applyTags(property *jsonschema.Schema, tag reflect.StructTag) {
	if values, ok := tag.Lookup("enum"); ok {
		for value := range strings.SplitSeq(values, ",") {
			property.Enum = append(property.Enum, value)
		}
	}
	if value, ok := tag.Lookup("minimum"); ok {
		property.Minimum = new(must(strconv.ParseFloat(value, 64)))
	}
}
