package pii

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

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
	file    keyFile
	current byte
	ciphers map[byte]*subtle.AESSIV
}

// KeyFile returns the path of the keyring in dir, for a process that loads its engine again when that changes.
func KeyFile(dir string) string { return filepath.Join(dir, keyFileName) }

// CreateKeys puts a new keyring in dir, unless one is there.
func CreateKeys(dir string) error {
	if err := createKeys(dir); err != nil {
		return fmt.Errorf("cannot create the tokenization key: %w", err)
	}
	return nil
}

func createKeys(dir string) error {
	path := KeyFile(dir)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace a key that another process has just made.
	err := writeWithNewKey(dir, keyFile{Version: keyFileVersion, Keys: map[byte][]byte{}}, 1, os.Link)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// RotateKeys adds a key to the keyring in dir, which seals from then on. Callers have to take turns.
func RotateKeys(dir string) error {
	ring, err := readKeys(dir)
	if err != nil {
		return err
	}
	last := slices.Max(slices.Collect(maps.Keys(ring.file.Keys)))
	if last == math.MaxUint8 {
		return fmt.Errorf("the keyring at %s is full, as a token can name only %d keys; it is unchanged. For another "+
			"key, move the file away and run `speedwave up`, which makes existing tokens unreadable", KeyFile(dir), last)
	}
	if err := writeWithNewKey(dir, ring.file, last+1, os.Rename); err != nil {
		return fmt.Errorf("cannot save the new tokenization key: %w", err)
	}
	return nil
}

// writeWithNewKey writes all of the file before it puts it in place, so that no reader sees a part.
func writeWithNewKey(dir string, file keyFile, id byte, place func(draft, path string) error) error {
	draft, err := os.CreateTemp(dir, ".keyring-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())

	file.Current, file.Keys[id] = id, make([]byte, subtle.AESSIVKeySize)
	_, _ = rand.Read(file.Keys[id]) // never fails
	if err := errors.Join(json.NewEncoder(draft).Encode(file), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return place(draft.Name(), KeyFile(dir))
}

func readKeys(dir string) (*keyring, error) {
	path := KeyFile(dir)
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
	ring := &keyring{file: file, current: file.Current, ciphers: map[byte]*subtle.AESSIV{}}
	for id, key := range file.Keys {
		if ring.ciphers[id], err = subtle.NewAESSIV(key); err != nil {
			return nil, damaged
		}
	}
	return ring, nil
}
