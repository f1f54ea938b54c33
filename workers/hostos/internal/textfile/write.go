package textfile

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
)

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
	if current, err := Read(root, name, int64(len(old))>>20+1); err != nil || !bytes.Equal(current, old) {
		return ErrChanged
	}
	// Reading a large file takes long enough for another program to append to it.
	if info, err := root.Stat(name); err != nil || info.Size() != int64(len(old)) {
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
