package pii

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tink-crypto/tink-go/v2/daead/subtle"
)

const (
	keyFileName    = "keyring.json"
	keyFileVersion = 1
)

// keyFile is the stored keyring. The current key seals, and every listed key
// opens, so that a rotation leaves old tokens readable.
type keyFile struct {
	Version int             `json:"version"`
	Current byte            `json:"current"`
	Keys    map[byte][]byte `json:"keys"`
}

type keyring struct {
	current byte
	ciphers map[byte]*subtle.AESSIV
}

// CreateKeys puts a new keyring in dir, unless one is there.
func CreateKeys(dir string) error {
	if err := createKeys(dir); err != nil {
		return fmt.Errorf("cannot create the tokenization key: %w", err)
	}
	return nil
}

func createKeys(dir string) error {
	path := filepath.Join(dir, keyFileName)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".keyring-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())

	key := make([]byte, subtle.AESSIVKeySize)
	_, _ = rand.Read(key) // never fails
	file := keyFile{Version: keyFileVersion, Current: 1, Keys: map[byte][]byte{1: key}}
	if err := errors.Join(json.NewEncoder(draft).Encode(file), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace a key that another process has just made.
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func readKeys(dir string) (*keyring, error) {
	path := filepath.Join(dir, keyFileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no tokenization key at %s; `speedwave up` creates one", path)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the tokenization key: %w", err)
	}
	// The decoder's own error could quote key material.
	damaged := fmt.Errorf("the tokenization key at %s is damaged; restore it from a backup, "+
		"or delete it and run `speedwave up`, which makes existing tokens unreadable", path)

	var file keyFile
	err = json.Unmarshal(data, &file)
	if file.Version > keyFileVersion {
		return nil, fmt.Errorf("the tokenization key at %s has format version %d; upgrade Speedwave to use it",
			path, file.Version)
	}
	if err != nil || file.Version != keyFileVersion || file.Keys[file.Current] == nil {
		return nil, damaged
	}
	ring := &keyring{current: file.Current, ciphers: map[byte]*subtle.AESSIV{}}
	for id, key := range file.Keys {
		if ring.ciphers[id], err = subtle.NewAESSIV(key); err != nil {
			return nil, damaged
		}
	}
	return ring, nil
}
