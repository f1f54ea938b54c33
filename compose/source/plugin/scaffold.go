package plugin

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The files end in .txt, or the go command would take the folder for a module.
//
//go:embed template
var template embed.FS

// Scaffold writes a small Go plugin called name into dir, which must be empty
// or not exist yet.
func Scaffold(dir, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	present, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(present) > 0 {
		return fmt.Errorf("%s already has files in it; choose another name or folder", dir)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	files, _ := template.ReadDir("template") // what is embedded can always be read
	for _, file := range files {
		text, _ := template.ReadFile("template/" + file.Name())
		text = bytes.ReplaceAll(text, []byte("{{name}}"), []byte(name))
		if err := os.WriteFile(filepath.Join(dir, strings.TrimSuffix(file.Name(), ".txt")), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}
