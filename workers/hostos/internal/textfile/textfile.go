// Package textfile reads and writes the files that people also edit by hand.
package textfile

import (
	"errors"
	"fmt"
	"os"

	"speedwave/hub/text"
)

// ErrEncoding describes decoded text that is not valid UTF-8.
var ErrEncoding = errors.New("it is not UTF-8 text; save it as UTF-8")

// Decode returns a file's text with every line ending in "\n". It leaves bytes that are not UTF-8 for the caller to
// refuse, because a calendar may fold a line in the middle of a character.
func Decode(data []byte) string { return text.UnixLines(string(text.Decode(data))) }

// OpenDir opens a private folder, which it creates if need be.
func OpenDir(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// Read returns a regular file of at most limit MiB.
func Read(root *os.Root, name string, limit int64) ([]byte, error) {
	info, err := root.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > limit<<20:
		return nil, fmt.Errorf("it is larger than %d MiB; split it", limit)
	}
	return root.ReadFile(name)
}
