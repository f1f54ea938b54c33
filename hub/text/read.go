// Package text reads, escapes and shortens text that comes from outside. It imports nothing of Speedwave, so every
// package can use it.
package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/docker/go-units"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The errors of [Read] wrap these, for callers that have advice of their own. None quotes the input.
var (
	ErrTooLarge = errors.New("it is larger than the limit")
	ErrEncoding = errors.New("is not UTF-8")
)

// NewReader returns r as UTF-8. A byte order mark at the start is dropped, and UTF-16 that has one, as PowerShell
// writes it, is converted. All other input passes unchanged and unchecked.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode is [NewReader] for bytes that are in memory already.
func Decode(data []byte) []byte {
	decoded, _, _ := transform.Bytes(decoder(), data) // it does not fail
	return decoded
}

// Read returns all of r, decoded as by [NewReader]. It refuses more than limit bytes of text, and names the first line
// that is not UTF-8.
func Read(r io.Reader, limit int) ([]byte, error) {
	data, err := ReadAll(transform.NewReader(NewReader(r), encoding.UTF8Validator), limit)
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return nil, fmt.Errorf("line %d %w; save it as UTF-8", bytes.Count(data, []byte("\n"))+1, ErrEncoding)
	}
	return data, err
}

// ReadAll is [io.ReadAll], but stops and fails after limit bytes.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		sizes := []string{"bytes", "KiB", "MiB", "GiB"}
		return nil, fmt.Errorf("%w of %s", ErrTooLarge, units.CustomSize("%.4g %s", float64(limit), 1024, sizes))
	}
	return data, err
}

// MaxFile is the limit for a file that has none of its own, and far above any that Speedwave writes.
const MaxFile = 64 << 20

// ReadBytes is [os.ReadFile] with a limit, which also holds for a pipe or a device.
func ReadBytes(path string, limit int) ([]byte, error) { return fromFile(path, limit, ReadAll) }

// ReadFile is [Read] for a file. Its errors name the path.
func ReadFile(path string, limit int) ([]byte, error) { return fromFile(path, limit, Read) }

func fromFile(path string, limit int, read func(io.Reader, int) ([]byte, error)) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := read(file, limit)
	if errors.Is(err, ErrTooLarge) || errors.Is(err, ErrEncoding) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return data, err
}

// UnixLines ends every line with "\n", also those that ended with "\r\n" or "\r".
func UnixLines(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}
