package source

import (
	"cmp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"speedwave/compose/internal/jsonfile"
	"speedwave/compose/internal/yamlfile"
	"speedwave/compose/project"
	"speedwave/workers/kit"
)

// Schema returns the JSON Schema of speedwave.yml, for editors.
func Schema(builtins []kit.Definition) ([]byte, error) {
	entry := yamlfile.Schema(fieldHolders(&Grants{}, builtins)...)
	for _, flag := range Flags() {
		entry.Properties[yamlfile.FieldName(flag.Name)].Description = strings.ReplaceAll(flag.Usage, "`", "")
	}
	settings := entry.Properties["settings"]
	settings.Properties = map[string]*jsonschema.Schema{}
	for _, definition := range builtins {
		entry.Properties["type"].Enum = append(entry.Properties["type"].Enum, definition.Type)
		for _, setting := range definition.Settings {
			known := cmp.Or(settings.Properties[setting.Name], &jsonschema.Schema{})
			known.Description = strings.TrimSpace(known.Description + "\n" + definition.Type + ": " + setting.Help)
			settings.Properties[setting.Name] = known
		}
	}
	file := yamlfile.Schema(&project.Config{})
	file.Schema, file.Title = "http://json-schema.org/draft-07/schema#", project.FileName
	file.Properties["workers"].AdditionalProperties = entry
	return jsonfile.Encode(file)
}
