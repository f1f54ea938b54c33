package clients

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"text/scanner"
	"time"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"speedwave/hub/text"
)

// A syntax reads and edits one kind of config file. Edits leave the text around
// them as it was.
type syntax interface {
	// standard returns the file's data as plain JSON.
	standard(text []byte) ([]byte, error)
	// exact returns it in values that set writes back with the same types and digits.
	exact(text []byte) (map[string]any, error)
	// set creates or replaces the value at a path of keys.
	set(text []byte, path []string, value any) ([]byte, error)
	remove(text []byte, path []string) ([]byte, error)
}

// maxFile is far above Claude Code's file, which also holds its history.
const maxFile = 128 << 20

// A document is a config file, with the edits made to it so far.
type document struct {
	path   string
	syntax syntax
	// stored is nil for a file that does not exist. mark is its byte order mark, if any, and text what follows that.
	stored, mark, text []byte
	// steps say what the edits do, for people.
	steps []string
}

func (d *document) did(format string, args ...any) {
	d.steps = append(d.steps, fmt.Sprintf(format, args...))
}

// An editor holds the documents of one command, so that each read sees the edits before it.
type editor struct {
	Machine
	documents []*document
}

func (e *editor) open(path string) (*document, error) {
	for _, d := range e.documents {
		if d.path == path {
			return d, nil
		}
	}
	d, err := load(path)
	if err == nil {
		e.documents = append(e.documents, d)
	}
	return d, err
}

// load reads a file. One that does not exist is an empty document.
func load(path string) (*document, error) {
	d, maxValues := &document{path: path, syntax: jsonc{}}, 1_000_000
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		d.syntax, maxValues = tomlTables{}, 30_000 // its parser compares each key with all others
	}
	var err error
	if d.stored, err = readFile(path); err != nil {
		return nil, err
	}
	// Edits are written back in UTF-8, so decoding may have done no more than drop a mark.
	d.text = text.Decode(d.stored)
	if d.mark = bytes.TrimSuffix(d.stored, d.text); !utf8.Valid(d.mark) {
		return nil, fmt.Errorf("%s is saved as UTF-16; save it as UTF-8 and try again", path)
	}
	if err := checkShape(d.text, maxValues); err != nil {
		return nil, fmt.Errorf("%s: %w; correct the file and try again", path, err)
	}
	return d, nil
}

// readFile returns a file as it is stored, which a backup needs, or nil if there is none.
func readFile(path string) ([]byte, error) {
	data, err := text.ReadBytes(path, maxFile)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return data, err
}

// checkShape refuses what would exhaust the parsers, which recurse and take some hundred bytes for each value.
// Go's strings and comments are close enough to those of JSON and TOML to skip them.
func checkShape(data []byte, maxValues int) error {
	const maxDepth = 1000
	tokens := new(scanner.Scanner).Init(bytes.NewReader(data))
	tokens.Mode = scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	tokens.Error = func(*scanner.Scanner, string) {}
	for depth, values := 0, 0; depth <= maxDepth && values <= maxValues; {
		switch tokens.Scan() {
		case scanner.EOF:
			return nil
		case '[', '{':
			depth, values = depth+1, values+1
		case ']', '}':
			depth = max(0, depth-1)
		case ',', '.', '=':
			values++
		}
	}
	return fmt.Errorf("it has over %d levels or over %d values (line %d)", maxDepth, maxValues, tokens.Line)
}

// get decodes the value at a path of keys, if there is one.
func (d *document) get(into any, path ...string) error {
	value, err := d.syntax.standard(d.text)
	if err != nil {
		return fmt.Errorf("%s: %w; correct the file and try again", d.path, err)
	}
	for i, key := range path {
		var object map[string]json.RawMessage
		if err := json.Unmarshal(value, &object); err != nil {
			return d.misshapen(path[:i], err)
		}
		if value = object[key]; value == nil {
			return nil
		}
	}
	if err := json.Unmarshal(value, into); err != nil {
		return d.misshapen(path, err)
	}
	return nil
}

func (d *document) misshapen(path []string, err error) error {
	return fmt.Errorf("%s: %s; correct the file and try again", d.path, wrongType(path, err))
}

// wrongType words a decoding error without Go's names for types.
func wrongType(path []string, err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err.Error()
	}
	where := strings.Trim(strings.Join(path, ".")+"."+wrong.Field, ".")
	if where == "" {
		where = "the top level"
	}
	return fmt.Sprintf("%s: unexpected %s", where, wrong.Value)
}

func (d *document) set(value any, path ...string) error {
	return d.accept(d.syntax.set(d.text, path, value))
}

func (d *document) remove(path ...string) error {
	return d.accept(d.syntax.remove(d.text, path))
}

// accept takes an edit only if the result still parses.
func (d *document) accept(text []byte, err error) error {
	if err == nil {
		_, err = d.syntax.standard(text)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be edited as it is laid out (%w); edit it by hand, with the text that --print gives", d.path, err)
	}
	d.text = text
	return nil
}

// newline is the line end that a text uses.
func newline(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// A Change is an edit of one file that has not been written yet.
type Change struct {
	Path string
	// Steps say what the edit does, for people.
	Steps []string

	before, after []byte
}

// changes returns the edits, those of the file that was opened last first. So if a write fails, no secret is left
// without its .gitignore, and no server without its proxy.
func (e *editor) changes() []Change {
	var changes []Change
	for _, d := range slices.Backward(e.documents) {
		if after := slices.Concat(d.mark, d.text); !bytes.Equal(after, d.stored) {
			changes = append(changes, Change{Path: d.path, Steps: d.steps, before: d.stored, after: after})
		}
	}
	return changes
}

// Apply writes the change atomically. It returns the path of a backup of the
// old file in Speedwave's home, or "" if there was no file.
func (c Change) Apply(home string) (backup string, err error) {
	// The client may be running, and writes the file too.
	if now, err := readFile(c.Path); err != nil {
		return "", err
	} else if !bytes.Equal(now, c.before) {
		return "", fmt.Errorf("%s changed while it was being edited; run the command again", c.Path)
	}
	target, err := filepath.EvalSymlinks(c.Path)
	if c.before == nil {
		if link, err := os.Readlink(c.Path); err == nil {
			return "", fmt.Errorf("%s is a link to %s, which does not exist; create that file or remove the link", c.Path, link)
		}
		target, err = c.Path, os.MkdirAll(filepath.Dir(c.Path), 0o700)
	} else if err == nil {
		backup, err = c.backUp(filepath.Join(home, "backups"))
	}
	if err != nil {
		return "", err
	}
	return backup, renameio.WriteFile(target, c.after, 0o600, renameio.WithTempDir(filepath.Dir(target)))
}

// backUp makes a private copy, since these files hold credentials.
func (c Change) backUp(folder string) (string, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", fmt.Errorf("back up %s: %w", c.Path, err)
	}
	file, err := os.CreateTemp(folder, strings.TrimPrefix(filepath.Base(c.Path), ".")+time.Now().Format(".20060102-150405")+"-*.bak")
	if err != nil {
		return "", fmt.Errorf("back up %s: %w", c.Path, err)
	}
	_, err = file.Write(c.before)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", fmt.Errorf("back up %s: %w", c.Path, errors.Join(err, os.Remove(file.Name())))
	}
	return file.Name(), nil
}
