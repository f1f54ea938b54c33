package calendar

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"speedwave/workers/hostos/internal/textfile"
)

const maxFileMiB = 64

// A Folder keeps one .ics file for each entry, in its subfolders calendar and
// reminders. It also reads and edits files with many entries, such as exports.
type Folder string

// Check makes sure that the folder exists.
func (f Folder) Check(context.Context) error { return os.MkdirAll(string(f), 0o700) }

func (f Folder) open() (*os.Root, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(string(f))
}

func (f Folder) find(ctx context.Context, q query) ([]*object, error) {
	root, err := f.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()

	if q.uid != "" { // an entry of our own is named after its UID
		o := readObject(root, q.kind.folder+"/"+path.Base(q.uid)+".ics")
		if o.err == nil && slices.ContainsFunc(o.series(q.kind, nil), func(s *series) bool { return s.uid == q.uid }) {
			return []*object{o}, nil
		}
	}
	var objects []*object
	err = fs.WalkDir(root.FS(), q.kind.folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			objects = append(objects, &object{name: name, err: err})
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() && strings.EqualFold(path.Ext(name), ".ics"):
			objects = append(objects, readObject(root, name))
		}
		return ctx.Err()
	})
	return objects, err
}

func readObject(root *os.Root, name string) *object {
	o := &object{name: name}
	var data []byte
	if data, o.err = textfile.Read(root, name, maxFileMiB); o.err == nil {
		o.version = digest(data)
		o.root, o.err = decode(data)
	}
	return o
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (f Folder) create(_ context.Context, k kind, uid string, data []byte) error {
	root, err := f.open()
	if err != nil {
		return err
	}
	defer root.Close()
	return textfile.Write(root, k.folder+"/"+uid+".ics", data)
}

func (f Folder) replace(_ context.Context, o *object, data []byte) error {
	root, err := f.open()
	if err != nil {
		return err
	}
	defer root.Close()
	if current, err := textfile.Read(root, o.name, maxFileMiB); err != nil || digest(current) != o.version {
		return errConflict
	}
	if data == nil {
		return root.Remove(o.name)
	}
	return textfile.Write(root, o.name, data)
}
