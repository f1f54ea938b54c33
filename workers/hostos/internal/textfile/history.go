package textfile

import (
	"context"
	"fmt"
	"path"
	"time"
)

// A History is the folder that keeps what was replaced or deleted, because the model may have asked
// for the change without having read all of the present content.
type History string

// Keep stores data as name/TIME with the given suffix, such as
// notes/Plan/20270301T090000.000000Z.md.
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
