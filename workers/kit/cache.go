package kit

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	cacheSpan  = time.Minute
	maxEntries = 500
)

// A Cache keeps look-ups for a short while, so that a batch of a hundred calls
// asks for the list of statuses once.
type Cache struct {
	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	// turn is held to read or load the other fields.
	turn   *semaphore.Weighted
	loaded time.Time
	value  any
	err    error
}

// StillFresh returns the time after which a look-up must have been made to be used again.
func StillFresh() time.Time { return time.Now().Add(-cacheSpan) }

func (cache *Cache) entry(key string) *entry {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.entries[key] == nil {
		if cache.entries == nil || len(cache.entries) >= maxEntries {
			cache.entries = map[string]*entry{}
		}
		cache.entries[key] = &entry{turn: semaphore.NewWeighted(1)}
	}
	return cache.entries[key]
}

// Cached returns what was loaded for key after since, or loads it. A failure is
// shared only with the callers who were already waiting for it.
func Cached[T any](ctx context.Context, cache *Cache, key string, since time.Time, load func(context.Context) (T, error)) (value T, err error) {
	asked, e := time.Now(), cache.entry(key)
	if err := e.turn.Acquire(ctx, 1); err != nil {
		return value, err
	}
	defer e.turn.Release(1)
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

// Forget empties the cache.
func (cache *Cache) Forget() {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.entries = nil
}
