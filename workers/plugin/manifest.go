// Package plugin reads the folders that `speedwave worker add --plugin` takes,
// and writes the one that `speedwave worker new` starts from.
//
// A manifest is somebody else's text, and it is all that a user reviews before
// adding a plugin. So it is read strictly: a field that is not understood is an
// error, never ignored, and a request that the hardening rules forbid is
// refused by name. Every error starts with the path of its field.
package plugin

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// ManifestFile is the name of the manifest in a plugin's folder.
const ManifestFile = "speedwave-plugin.yml"

const (
	manifestVersion  = 1
	maxManifestBytes = 256 << 10
)

// Manifest says what a plugin is and what it asks for. Exactly one of Image,
// Go and Dockerfile is set.
type Manifest struct {
	// Dir is the absolute path of the plugin's folder.
	Dir string

	Name        string
	Description string
	Settings    []Setting
	Secrets     []Secret
	AllowHosts  []string
	Limits      Limits

	// Image is a ready-made image.
	Image string
	// Go is a main package relative to Dir, such as "." or "./cmd/server".
	Go string
	// Dockerfile reports that the image is built from the Dockerfile in Dir.
	Dockerfile bool

	// Command replaces the image's own. With Go, it holds the program's arguments.
	Command []string
	// Port is where the program serves HTTP, at Path. With 0 it speaks stdio.
	Port int
	Path string
}

// Setting is a value that is not secret. It reaches the program as an
// environment variable.
type Setting struct {
	Name     string
	Help     string
	Required bool
	Default  string
}

// Secret is a credential. It reaches the program as a file in /tokens and as
// an environment variable.
type Secret struct {
	Name     string
	Help     string
	Required bool
}

// Load reads and checks the manifest of the plugin in dir, which may also be
// the path of the manifest itself.
func Load(dir string) (*Manifest, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if filepath.Base(dir) == ManifestFile {
		dir = filepath.Dir(dir)
	}
	text, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	m := &Manifest{Dir: dir, Dockerfile: exists(filepath.Join(dir, "Dockerfile"))}
	if err = m.decode(text); err == nil {
		err = m.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%w (in %s)", err, filepath.Join(dir, ManifestFile))
	}
	return m, nil
}

func readManifest(dir string) ([]byte, error) {
	file, err := os.Open(filepath.Join(dir, ManifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		switch {
		case !exists(dir):
			return nil, fmt.Errorf("the folder %s does not exist; `speedwave worker new NAME` writes a plugin", dir)
		case exists(filepath.Join(dir, "speedwave-plugin.yaml")):
			return nil, fmt.Errorf("%s has a speedwave-plugin.yaml; rename it to %s", dir, ManifestFile)
		}
		return nil, fmt.Errorf("%s has no %s; `speedwave worker new NAME` writes an example", dir, ManifestFile)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxManifestBytes+1))
	if len(text) > maxManifestBytes {
		return nil, fmt.Errorf("%s is larger than %d KiB, the most that a manifest may be", file.Name(), maxManifestBytes>>10)
	}
	return text, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
