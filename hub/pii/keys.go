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

	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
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
	keys    map[byte][]byte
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
	draft, err := os.CreateTemp(dir, ".keyring-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())

	_, err = draft.Write(withNewKey(map[byte][]byte{}, 1))
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace a key that another process has just made.
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// RotateKeys adds a key to the keyring in dir, which seals from then on. Callers have to take turns, and replace has
// to write the file so that no reader sees a part.
func RotateKeys(dir string, replace func(path string, content []byte) error) error {
	ring, err := readKeys(dir)
	if err != nil {
		return err
	}
	last := slices.Max(slices.Collect(maps.Keys(ring.keys)))
	if last == math.MaxUint8 {
		return fmt.Errorf("the keyring at %s is full, as a token can name only %d keys; it is unchanged. For another "+
			"key, move the file away and run `speedwave up`, which makes existing tokens unreadable",
			KeyFile(dir), last)
	}
	return replace(KeyFile(dir), withNewKey(ring.keys, last+1))
}

func withNewKey(keys map[byte][]byte, id byte) []byte {
	keys[id] = make([]byte, subtle.AESSIVKeySize)
	_, _ = rand.Read(keys[id]) // never fails
	return append(mcpwire.JSON(keyFile{Version: keyFileVersion, Current: id, Keys: keys}), '\n')
}

func readKeys(dir string) (*keyring, error) {
	path := KeyFile(dir)
	data, err := text.ReadBytes(path, text.MaxFile)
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
	ring := &keyring{keys: file.Keys, current: file.Current, ciphers: map[byte]*subtle.AESSIV{}}
	for id, key := range file.Keys {
		if ring.ciphers[id], err = subtle.NewAESSIV(key); err != nil {
			return nil, damaged
		}
	}
	return ring, nil
}
