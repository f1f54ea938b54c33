package audit

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"
)

// A cursor is a follower's place in one log.
type cursor struct {
	files
	file   *os.File // nil until the log has an active file
	offset int64
	// seen are the rotated files that need no reading.
	seen []string
}

// newCursor takes over a view, and stands after its last finished line.
func newCursor(f files, v *view) (*cursor, error) {
	c := &cursor{files: f, file: v.active, offset: v.size, seen: v.paths}
	if v.active == nil {
		return c, nil
	}
	err := scanBackward(v.active, v.size, func(l line) bool {
		if l.unfinished && !intact(l.text) {
			c.offset = l.start
		}
		return false
	})
	if errors.Is(err, errStop) {
		err = nil
	}
	return c, err
}

func (c *cursor) close() {
	if c.file != nil {
		_ = c.file.Close()
	}
}

// news yields the records written since the last time, and then any read error.
func (c *cursor) news(yield func(*entry, error) bool) {
	if err := c.advance(yield); err != nil && !errors.Is(err, errStop) {
		yield(nil, err)
	}
}

func (c *cursor) advance(yield func(*entry, error) bool) error {
	var held fs.FileInfo
	if c.file != nil {
		var err error
		if held, err = c.file.Stat(); err != nil {
			return err
		}
		// Ask before reading: a file that has been rotated no longer grows.
		rotated := !isAt(held, c.active())
		if err := c.drain(yield); err != nil || !rotated {
			return err
		}
	}
	v, err := c.view()
	if err != nil {
		return err
	}
	c.close()
	c.file, c.offset = v.active, 0
	// The log may have rotated more than once since the last look.
	for i, path := range v.paths {
		if v.isActive(i) || slices.Contains(c.seen, path) || isAt(held, path) {
			continue
		}
		for e, err := range (&view{paths: []string{path}}).entries(oldestFirst) {
			if !yield(e, err) {
				return errStop
			}
		}
	}
	c.seen = v.paths
	if c.file == nil {
		return nil
	}
	return c.drain(yield)
}

func (c *cursor) drain(yield func(*entry, error) bool) error {
	info, err := c.file.Stat()
	if err != nil {
		return err
	}
	// The file shrinks when a failed write is taken back.
	if c.offset = min(c.offset, info.Size()); c.offset == info.Size() {
		return nil
	}
	return scanForward(c.file, c.offset, info.Size(), func(l line) bool {
		if l.unfinished {
			return true
		}
		c.offset, l.path = l.end, c.active()
		return len(l.text) == 0 || yield(parse(l, time.Now()), nil)
	})
}
