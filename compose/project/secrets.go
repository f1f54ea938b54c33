package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"speedwave/hub/text"
)

// maxSecret leaves room for a private key with its certificate chain.
const maxSecret = 64 << 10

var secretName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// CheckSecretName refuses a name that cannot be a file in /tokens.
func CheckSecretName(name string) error {
	if len(name) > 100 || !secretName.MatchString(name) {
		return fmt.Errorf("%q is not a valid name for a secret; use letters, digits, _ and -", name)
	}
	return nil
}

// ReadSecret reads a credential as people save or paste one: without the byte
// order mark, spaces and line end around it. Errors never quote it.
func ReadSecret(r io.Reader) (string, error) {
	data, err := text.Read(r, maxSecret)
	value := strings.TrimSpace(string(data))
	switch {
	case err != nil:
		return "", err
	case value == "":
		return "", errors.New("it is empty")
	case strings.ContainsRune(value, 0):
		return "", errors.New("it is not text")
	}
	return value, nil
}

// ReadSecrets returns the credentials in a folder by name; none if the folder does not exist.
func ReadSecrets(dir string) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	secrets := map[string]string{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.IsDir() {
			continue // a write in progress, or an editor's or file browser's own
		}
		data, err := text.ReadBytes(filepath.Join(dir, entry.Name()), text.MaxFile)
		if err != nil {
			return nil, err
		}
		secrets[entry.Name()] = string(data)
	}
	return secrets, nil
}

// Secrets returns a worker's credentials by name.
func (p Project) Secrets(worker string) (map[string]string, error) {
	return ReadSecrets(p.TokensDir(worker))
}

// StoreSecret writes one of a worker's credentials.
func (p Project) StoreSecret(worker, name string, value []byte) error {
	return WriteFile(filepath.Join(p.TokensDir(worker), name), value)
}

// ReplaceSecrets leaves a worker with exactly the given credentials. The folder
// itself stays, because a container may have it mounted.
func (p Project) ReplaceSecrets(worker string, secrets map[string]string) error {
	old, err := p.Secrets(worker)
	if err != nil {
		return err
	}
	for name, value := range secrets {
		_, present := old[name]
		delete(old, name)
		if present && CheckSecretName(name) != nil {
			continue // a login's file may have been renewed since it was read, which spent the token in this copy
		}
		if err := p.StoreSecret(worker, name, []byte(value)); err != nil {
			return err
		}
	}
	for name := range old {
		if err := removeAll(filepath.Join(p.TokensDir(worker), name)); err != nil {
			return err
		}
	}
	return nil
}
