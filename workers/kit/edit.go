package kit

import (
	"context"
	"strings"
	"sync"
)

// Keeps reports whether a text holds all of the one that it replaces, so that
// nothing is lost. Line ends and space around the text do not count.
func Keeps(text, former string) bool {
	return strings.Contains(strings.ReplaceAll(text, "\r", ""), strings.TrimSpace(strings.ReplaceAll(former, "\r", "")))
}

// A Turn lets one call at a time read something and write it back. Unlike a
// mutex, it is never given to a call that has ended. The zero value is free.
type Turn struct {
	once  sync.Once
	taken chan struct{}
}

// Take waits for the turn. Unless it fails, the caller must call Release.
func (t *Turn) Take(ctx context.Context) error {
	t.once.Do(func() { t.taken = make(chan struct{}, 1) })
	select {
	case t.taken <- struct{}{}:
		if ctx.Err() == nil {
			return nil
		}
		t.Release()
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Release gives the turn to the next call.
func (t *Turn) Release() { <-t.taken }
