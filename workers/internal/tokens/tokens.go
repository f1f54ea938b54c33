// Package tokens reads a worker's credentials: one file per name in a folder.
package tokens

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Read returns the credential of worker called name, without the byte order mark and
// line end that an editor may have saved with it.
func Read(dir, worker, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q is not the name of a secret", name)
	}
	content, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the secret %s is not set; run: %s", name, SetCommand(worker, name))
	}
	if err != nil {
		return "", fmt.Errorf("read the secret %s: %w", name, err)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff")), nil
}

// SetCommand returns the command that replaces a secret of a worker, whose
// name may be unknown.
func SetCommand(worker, name string) string {
	return fmt.Sprintf("speedwave worker set %s --secret-file %s=PATH", cmp.Or(worker, "WORKER"), name)
}
