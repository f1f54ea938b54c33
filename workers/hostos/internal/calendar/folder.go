package calendar

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"speedwave/hub/text"
	"speedwave/workers/hostos/internal/textfile"
)

const maxFileMiB = 64

// A Folder keeps one .ics file for each entry, in its subfolders calendar and reminders. It also reads and edits files
// with many entries, such as exports. It follows symbolic links anywhere: the person made them, and no argument of a
// call ever becomes a path.
type Folder string

// Check makes sure that the folder exists.
func (f Folder) Check(context.Context) error { return os.MkdirAll(string(f), 0o700) }

func (f Folder) find(ctx context.Context, q query) ([]*object, error) {
	var objects []*object
	seen := map[string]bool{} // links may lead to one place twice, or in a circle
	for queue := []string{q.kind.folder}; len(queue) > 0; queue = queue[1:] {
		name, info := queue[0], fs.FileInfo(nil)
		file, err := filepath.EvalSymlinks(filepath.Join(string(f), name))
		if err == nil {
			info, err = os.Stat(file)
		}
		switch {
		case err != nil || seen[file]:
		case info.IsDir():
			var entries []fs.DirEntry
			entries, err = os.ReadDir(file)
			for _, entry := range entries {
				if !strings.HasPrefix(entry.Name(), ".") {
					queue = append(queue, path.Join(name, entry.Name()))
				}
			}
		case !strings.EqualFold(path.Ext(name), ".ics"):
			continue
		default:
			var data []byte
			if data, err = textfile.Read(ctx, os.DirFS(filepath.Dir(file)), info.Name(), maxFileMiB); err == nil {
				o := decode(string(text.Decode(data)))
				o.name, o.content, objects = name, data, append(objects, o)
			}
		}
		if seen[file] = true; isFinal(err) || ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), err)
		} else if err != nil && f.has(name) {
			objects = append(objects, &object{name: name, err: err})
		}
	}
	return objects, nil
}

// has reports whether name is in the folder. A dangling link is, and a file that was just deleted is not.
func (f Folder) has(name string) bool {
	_, err := os.Lstat(filepath.Join(string(f), name))
	return !errors.Is(err, fs.ErrNotExist)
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
	target, err := filepath.EvalSymlinks(filepath.Join(string(f), o.name))
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer root.Close()
	file := filepath.Base(target)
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
