package hub

import (
	"sync"
	"time"
)

const (
	// defaultTimeout ends a script before clients give up on it, after a minute.
	defaultTimeout = 55 * time.Second
	maxTimeout     = 10 * time.Minute
	// afterLongCall is the time left for using the result of a call that took
	// all of its tool's own limit.
	afterLongCall = 5 * time.Second
)

// A clock measures a script's running time against its limit. It stands still
// while a person is being asked.
type clock struct {
	mu      sync.Mutex
	timer   *time.Timer
	limit   time.Duration
	elastic bool // the caller named no limit
	used    time.Duration
	since   time.Time // zero while the clock stands
}

// start calls expire when the limit is used up. Zero means the default limit.
func (c *clock) start(limit time.Duration, expire func()) {
	c.limit, c.since = limit, time.Now()
	if limit == 0 {
		c.limit, c.elastic = defaultTimeout, true
	}
	c.timer = time.AfterFunc(c.limit, expire)
}

// pause must be followed by resume before the next pause.
func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used, c.since = c.elapsed(), time.Time{}
	c.timer.Stop()
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.since = time.Now()
	c.timer.Reset(c.limit - c.used)
}

// makeRoom stretches the default limit for a call with a limit of its own, so
// that a slow tool works without the model having to know that it is slow. A
// limit that the caller named holds.
func (c *clock) makeRoom(call time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.elastic {
		return
	}
	elapsed := c.elapsed()
	c.limit = max(c.limit, min(elapsed+call+afterLongCall, maxTimeout))
	if !c.since.IsZero() {
		c.timer.Reset(c.limit - elapsed)
	}
}

// stop ends the measurement, and returns the limit that applied in the end.
func (c *clock) stop() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer.Stop()
	return c.limit
}

func (c *clock) elapsed() time.Duration {
	if c.since.IsZero() {
		return c.used
	}
	return c.used + time.Since(c.since)
}
