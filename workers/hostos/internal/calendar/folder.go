package calendar

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"speedwave/workers/hostos/internal/textfile"
)

const maxFileMiB = 64

// A Folder keeps one .ics file for each entry, in its subfolders calendar and
// reminders. It also reads and edits files with many entries, such as exports.
// It follows symbolic links anywhere: the person made them, and no argument of a
// call ever becomes a path.
type Folder string

// Check makes sure that the folder exists.
func (f Folder) Check(context.Context) error { return os.MkdirAll(string(f), 0o700) }

// openAt returns the folder and the name of the file that name leads to.
func (f Folder) openAt(name string) (*os.Root, string, error) {
	file, err := filepath.EvalSymlinks(filepath.Join(string(f), name))
	if err != nil {
		return nil, "", err
	}
	root, err := os.OpenRoot(filepath.Dir(file))
	return root, filepath.Base(file), err
}

func (f Folder) find(ctx context.Context, q query) ([]*object, error) {
	if _, err := os.Lstat(filepath.Join(string(f), q.kind.folder)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var objects []*object
	seen := map[string]bool{} // links may lead to one place twice, or in a circle
	var visit func(name string) error
	visit = func(name string) error {
		file, err := filepath.EvalSymlinks(filepath.Join(string(f), name))
		if err != nil {
			return err
		}
		info, err := os.Stat(file)
		if err != nil || seen[file] || !info.IsDir() && !strings.EqualFold(path.Ext(name), ".ics") {
			return err
		}
		seen[file] = true
		if !info.IsDir() {
			o, err := f.read(name, q.uid)
			if o != nil {
				objects = append(objects, o)
			}
			return err
		}
		entries, err := os.ReadDir(file)
		for _, entry := range entries {
			if child := path.Join(name, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && ctx.Err() == nil {
				if err := visit(child); err != nil && f.has(child) {
					objects = append(objects, &object{name: child, err: err})
				}
			}
		}
		return err
	}
	if err := visit(q.kind.folder); err != nil {
		objects = append(objects, &object{name: q.kind.folder, err: err})
	}
	return objects, ctx.Err()
}

// has reports whether name is in the folder. A dangling link is, and a file that was just deleted is not.
func (f Folder) has(name string) bool {
	_, err := os.Lstat(filepath.Join(string(f), name))
	return !errors.Is(err, fs.ErrNotExist)
}

// read returns nil for a file that does not mention uid, which spares a look-up most of the parsing.
func (f Folder) read(name, uid string) (*object, error) {
	root, file, err := f.openAt(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	data, err := textfile.Read(root, file, maxFileMiB)
	if err != nil || uid != "" && !strings.Contains(unfold(data), uid) {
		return nil, err
	}
	o := &object{name: name, content: data}
	o.root, o.err = decode(data)
	return o, nil
}

func (f Folder) create(ctx context.Context, k kind, uid string, data []byte) error {
	root, err := textfile.OpenDir(filepath.Join(string(f), k.folder))
	if err != nil {
		return err
	}
	defer root.Close()
	return textfile.Create(ctx, root, uid+".ics", data)
}

func (f Folder) replace(ctx context.Context, o *object, data []byte) error {
	root, file, err := f.openAt(o.name)
	if err != nil {
		return err
	}
	defer root.Close()
	if data != nil {
		return textfile.Replace(ctx, root, file, o.content, data)
	}
	if err := errors.Join(ctx.Err(), textfile.Unchanged(root, file, o.content)); err != nil {
		return err
	}
	if err := root.Remove(file); err != nil || !f.has(o.name) {
		return err
	}
	return os.Remove(filepath.Join(string(f), o.name)) // the link to it
}
