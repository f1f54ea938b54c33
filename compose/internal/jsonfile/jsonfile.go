// Package jsonfile reads and writes the generated files through which the
// command and the roles that it starts talk to each other.
package jsonfile

import (
	"encoding/json"
	"fmt"

	"github.com/google/renameio/v2"

	"speedwave/hub/text"
)

// Read decodes the file at path.
func Read[T any](path string) (T, error) {
	var value T
	data, err := text.ReadBytes(path, text.MaxFile)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

// Encode returns the contents of a file that holds value.
func Encode(value any) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	return append(data, '\n'), err
}

// Write replaces the file at path atomically, for its owner alone to read.
func Write(path string, value any) error {
	data, err := Encode(value)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600)
}
