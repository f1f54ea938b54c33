// Package budget keeps the large values that a process holds at once within its memory.
//
// Each piece of work has a [Share], which grows before the work allocates. The shares fill a pool. Work that does not fit
// there takes the one lane beside it, where it may grow as far as its own limits let it, or else waits. As the share in
// the lane never waits, shares cannot block each other for ever, and the process needs room for the pool and one
// largest piece of work. Small shares are not counted, so a small call goes on beside large ones.
//
// Work is idle while it waits for another process. That process may first have to be rid of an answer which waits for
// room here. So idle work leaves the lane for the pool, which it may fill to twice its size. Where even that is too
// little, those that wait give way one by one.
package budget

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"sync"
	"time"
)

// Small is the size up to which a share is free. The number of such shares must be bounded in another way.
const Small = 256 << 10

// Patience is how long a share waits for room.
const Patience = 30 * time.Second

// standstill is how long idle work may stay in the lane before one share that waits gives way, and then the next.
const standstill = 2 * time.Second

// ErrBusy says that no room came in time.
var ErrBusy = errors.New("too much large data is being handled at once; try again shortly")

// A Budget is the memory of one process. It is safe for concurrent use, as its shares are.
type Budget struct {
	mu         sync.Mutex
	pool, free int
	lane       *Share        // nil while it is empty
	freed      chan struct{} // closed when there is more room; nil while nobody waits

	moved     time.Time // when the lane last changed, or a share gave way
	givingWay *Share    // until the lane changes
}

// New returns a budget whose pool has that many bytes.
func New(pool int) *Budget { return &Budget{pool: pool, free: pool} }

// A Share is the memory of one piece of work.
type Share struct {
	budget       *Budget
	size, pooled int
	closed, idle bool
}

// Reserve takes n bytes out of the pool, or for a negative n gives them back. It does not wait: it is for what stays
// beyond any piece of work, and whose owner keeps it well below the pool.
func (b *Budget) Reserve(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.free -= n; n < 0 && b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// Open returns an empty share.
func (b *Budget) Open() *Share { return &Share{budget: b} }

// Grow waits until the share may hold n bytes more. It fails with ErrBusy, or with the error of ctx.
func (s *Share) Grow(ctx context.Context, n int) error { return s.grow(ctx, n, false) }

// Queue is Grow for work that may go idle next. If that needs a good part of the pool and holds nothing yet, it leaves
// the lane to others for half of its patience.
func (s *Share) Queue(ctx context.Context, n int) error { return s.grow(ctx, n, true) }

func (s *Share) grow(ctx context.Context, n int, queues bool) error {
	const lookEvery = standstill / 8
	var look <-chan time.Time
	for waited := time.Duration(0); waited < Patience; {
		freed := s.resize(n, queues && waited < Patience/2)
		if freed == nil {
			return nil
		} else if look == nil {
			look = time.Tick(lookEvery)
		}
		select {
		case <-freed:
		case <-look:
			if waited += lookEvery; !queues && s.givesWay() {
				return ErrBusy
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ErrBusy
}

func (s *Share) givesWay() bool {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lane != nil && b.lane.idle && time.Since(b.moved) >= standstill {
		b.moved, b.givingWay = time.Now(), s
	}
	return b.givingWay == s
}

// Shrink gives back n bytes.
func (s *Share) Shrink(n int) { s.resize(-n, false) }

// SetIdle says whether the work only waits for another process.
func (s *Share) SetIdle(idle bool) { s.set(&s.idle, idle) }

// Close gives back all. The share counts nothing afterwards.
func (s *Share) Close() { s.set(&s.closed, true) }

func (s *Share) set(flag *bool, to bool) {
	s.budget.mu.Lock()
	*flag = to
	s.budget.mu.Unlock()
	s.resize(0, false)
}

// resize changes the share's size, or returns what to wait for before trying again.
func (s *Share) resize(by int, queues bool) <-chan struct{} {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	counted, before, lane := s.size+by, b.free, b.lane
	if counted <= Small || s.closed {
		counted = 0
	}
	switch {
	case counted-s.pooled <= max(b.free, 0):
		if b.lane == s {
			b.lane = nil
		}
	case b.lane == s || b.lane == nil && (!queues || s.pooled > 0 || counted > b.pool || counted < b.pool/16):
		b.lane, counted = s, 0
	default:
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		return b.freed
	}
	b.free -= counted - s.pooled
	s.size, s.pooled = s.size+by, counted
	if lane == s || b.lane == s {
		b.moved, b.givingWay = time.Now(), nil
	}
	if l := b.lane; l != nil && l.idle && l.size <= b.free+b.pool {
		b.lane, b.free, l.pooled, b.givingWay = nil, b.free-l.size, l.size, nil
	}
	if b.freed != nil && (b.free > before || lane != nil && b.lane == nil) {
		close(b.freed)
		b.freed = nil
	}
	return nil
}

// Reader returns a reader that calls grow with each amount that it has read. So a sender that stalls holds room only
// for what it has sent, and one that has to wait is held back by the connection.
func Reader(r io.ReadCloser, grow func(n int) error) io.ReadCloser { return reader{r, grow} }

type reader struct {
	io.ReadCloser
	grow func(int) error
}

func (r reader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if failure := r.grow(n); failure != nil {
		return n, failure
	}
	return n, err
}

// SoftLimit has the collector keep the process near that many bytes, unless GOMEMLIMIT says otherwise.
func SoftLimit(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}
