package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"speedwave/hub/mcpwire"
)

func (p processes) logFile(name string) string { return filepath.Join(p.logDir, name+".log") }

// log copies a process's log to w. With follow it goes on, across rotation, until ctx ends.
func (p processes) log(ctx context.Context, name string, follow bool, w io.Writer) error {
	var file *os.File
	defer func() { file.Close() }()
	for {
		// Looking before copying means that a file is read to its end after it was rotated away.
		current, err := os.Stat(p.logFile(name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		var open fs.FileInfo
		if file != nil {
			if _, err := io.Copy(w, file); err != nil {
				return err
			}
			open, _ = file.Stat()
		}
		if current != nil && !os.SameFile(current, open) {
			file.Close()
			if file, err = os.Open(p.logFile(name)); err != nil {
				return err
			}
			continue
		}
		if !follow {
			return nil
		}
		if !mcpwire.Pause(ctx, 200*time.Millisecond) {
			return nil
		}
	}
}
