package redmine

import (
	"context"
	"sync"
	"time"
)

const (
	memorySpan = time.Minute
	maxEntries = 500
)

// memory keeps look-ups for a short while, so that a batch of a hundred calls
// asks for the list of statuses once.
type memory struct {
	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	// turn is held to read or load the other fields.
	turn   chan struct{}
	loaded time.Time
	value  any
	err    error
}

// lately is the oldest time from which a look-up is still used.
func lately() time.Time { return time.Now().Add(-memorySpan) }

func (m *memory) entry(key string) *entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries[key] == nil {
		if m.entries == nil || len(m.entries) >= maxEntries {
			m.entries = map[string]*entry{}
		}
		m.entries[key] = &entry{turn: make(chan struct{}, 1)}
	}
	return m.entries[key]
}

// recall returns what was loaded for key after since, or loads it. A failure is
// shared only with the callers who were already waiting for it.
func recall[T any](ctx context.Context, m *memory, key string, since time.Time, load func(context.Context) (T, error)) (value T, err error) {
	asked, e := time.Now(), m.entry(key)
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if e.err != nil {
		since = asked
	}
	if e.loaded.After(since) {
		return e.value.(T), e.err
	}
	value, err = load(ctx)
	if ctx.Err() == nil {
		e.loaded, e.value, e.err = time.Now(), value, err
	}
	return value, err
}

func (m *memory) forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries = nil
}
