package yamlfile

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the JSON Schema of a mapping that [Decode] stores in structs. It has the fields' own spelling only.
func Schema(structs ...any) *jsonschema.Schema {
	s := &jsonschema.Schema{Types: []string{"object", "null"}, Properties: map[string]*jsonschema.Schema{}}
	s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	for _, target := range structs {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(target).Elem()) {
			if name := tagName(field); name != "" {
				s.Properties[name] = schemaOf(field.Type)
				for value := range strings.FieldsFuncSeq(field.Tag.Get("enum"), func(r rune) bool { return r == ',' }) {
					s.Properties[name].Enum = append(s.Properties[name].Enum, value)
				}
			}
		}
	}
	return s
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Struct:
		return Schema(reflect.New(t).Interface())
	case reflect.Map:
		return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: schemaOf(t.Elem())}
	case reflect.Slice: // a list of one may be written as its value
		return &jsonschema.Schema{Types: []string{"array", "string", "null"}, Items: schemaOf(t.Elem())}
	case reflect.String:
		return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	}
	return &jsonschema.Schema{Type: cmp.Or(map[reflect.Kind]string{reflect.Bool: "boolean", reflect.Int: "integer"}[t.Kind()], "number")}
}

func tagName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return strings.TrimPrefix(name, "-")
}
