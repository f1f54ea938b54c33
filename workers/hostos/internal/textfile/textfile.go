// Package textfile reads and writes the files that people also edit by hand.
package textfile

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"speedwave/workers/kit"
)

// OpenDir opens a private folder, which it creates if need be.
func OpenDir(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// Read returns a regular file of at most limit MiB, once the call has room for it.
func Read(ctx context.Context, dir fs.FS, name string, limit int64) ([]byte, error) {
	info, err := fs.Stat(dir, name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > limit<<20:
		return nil, fmt.Errorf("it is larger than %d MiB; split it", limit)
	}
	if err := kit.Hold(ctx, 2*int(info.Size())); err != nil { // its bytes, and its text
		return nil, err
	}
	return fs.ReadFile(dir, name)
}

// ErrChanged says that a write was given up so as not to undo another's.
var ErrChanged = errors.New("another program changed it in the meantime, so nothing was written: read it again and repeat the change")

// Create makes a file in one step, and fails if the name is taken.
func Create(ctx context.Context, root *os.Root, name string, data []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	return withDraft(ctx, root, name, data, func(draft string) error {
		err := root.Link(draft, name)
		if err != nil && !errors.Is(err, fs.ErrExist) { // a file system without hard links
			return root.Rename(draft, name)
		}
		return err
	})
}

// Append adds to a file in place, which loses nothing that another program appends.
func Append(ctx context.Context, root *os.Root, name string, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// Replace gives new content to a file that still holds old, and is no
// symbolic link. It keeps its mode, owner and hard links; a read-only one is refused.
func Replace(ctx context.Context, root *os.Root, name string, old, data []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return withDraft(ctx, root, name, data, func(draft string) error {
		stat := info.Sys().(*syscall.Stat_t)
		canStandIn := stat.Nlink == 1 && root.Chown(draft, int(stat.Uid), int(stat.Gid)) == nil && root.Chmod(draft, info.Mode()) == nil
		if err := Unchanged(root, name, old); err != nil {
			return err
		}
		if canStandIn { // readers and crashes then see the old content or the new
			return root.Rename(draft, name)
		}
		if _, err := file.Write(data); err != nil {
			return err
		}
		return errors.Join(file.Truncate(int64(len(data))), file.Sync())
	})
}

// Unchanged returns ErrChanged unless the file holds old.
func Unchanged(root *os.Root, name string, old []byte) error {
	current, err := Read(context.Background(), root.FS(), name, int64(len(old))>>20+1)
	info, errStat := root.Stat(name) // reading a large file takes long enough for another program to append to it
	if err != nil || errStat != nil || !bytes.Equal(current, old) || info.Size() != int64(len(old)) {
		return ErrChanged
	}
	return nil
}

// withDraft stores data in a hidden file beside name, and calls commit unless ctx has ended by then.
func withDraft(ctx context.Context, root *os.Root, name string, data []byte, commit func(draft string) error) error {
	draft := path.Join(path.Dir(name), "."+rand.Text()+".tmp")
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(draft) }() // it is gone if commit renamed it
	_, err = file.Write(data)
	if err := cmp.Or(errors.Join(err, file.Sync(), file.Close()), ctx.Err()); err != nil {
		return err
	}
	return commit(draft)
}

// A History is the folder that keeps what was replaced or deleted, because the model may have asked
// for the change without having read all of the present content.
type History string

// Keep stores data as name/TIME with the given suffix, such as notes/Plan/20270301T090000.000000Z.md.
func (h History) Keep(ctx context.Context, name, suffix string, data []byte) error {
	root, err := OpenDir(string(h))
	if err == nil {
		defer root.Close()
		err = Create(ctx, root, path.Join(name, time.Now().UTC().Format("20060102T150405.000000Z")+suffix), data)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed, as the former content could not be kept: %w", err)
	}
	return nil
}
