// Package textfile reads and writes the files that people also edit by hand.
package textfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrEncoding describes decoded text that is not valid UTF-8.
var ErrEncoding = errors.New("it is not UTF-8 text; save it as UTF-8")

// Decode honours a byte order mark and ends every line with "\n". Bytes that
// are not UTF-8 stay as they are, for the caller to refuse.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // these decoders do not fail
	return UnixLines(string(text))
}

// UnixLines ends every line with "\n".
func UnixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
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

// Write replaces or creates a file in one step: readers and crashes see the
// old content or the new.
func Write(root *os.Root, name string, data []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	draft := path.Join(path.Dir(name), "."+rand.Text()+".tmp")
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft)
	}
	return err
}
