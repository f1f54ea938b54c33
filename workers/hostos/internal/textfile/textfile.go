// Package textfile reads and writes the files that people also edit by hand.
package textfile

import (
	"errors"
	"fmt"
	"os"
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
