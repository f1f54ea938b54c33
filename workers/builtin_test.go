package workers

import (
	"slices"
	"testing"

	"speedwave/workers/kit"
)

func TestEveryBuiltInIsFullyDeclared(t *testing.T) {
	for _, definition := range Builtins() {
		if !slices.Contains(definition.Settings, kit.CAFile) {
			t.Errorf("%s does not take ca_file", definition.Type)
		}
		seen := map[string]bool{}
		for _, tool := range definition.Tools() {
			if seen[tool.Name] || tool.Description == "" {
				t.Errorf("%s.%s is declared twice, or has no description", definition.Type, tool.Name)
			}
			seen[tool.Name] = true
			if schema, err := tool.InputSchema(); err != nil || schema.Type != "object" {
				t.Errorf("%s.%s: input: %v", definition.Type, tool.Name, err)
			}
			if _, err := tool.OutputSchema(); err != nil {
				t.Errorf("%s.%s: output: %v", definition.Type, tool.Name, err)
			}
		}
	}
}
