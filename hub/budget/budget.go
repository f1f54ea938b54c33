// Package budget keeps the large values that a process holds at once within its memory.
//
// Each piece of work has a [Share], which grows before the work allocates. The shares fill a pool. Work that does not fit
// there takes the one lane beside it, where it may grow as far as its own limits let it, or else waits. As the share in
// the lane never waits, shares cannot block each other for ever, and the process needs room for the pool and one
// largest piece of work. Small shares are not counted, so a small call goes on beside large ones.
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

// ErrBusy says that no room came in time.
var ErrBusy = errors.New("too much large data is being handled at once; try again shortly")

// A Budget is the memory of one process. It is safe for concurrent use, as its shares are.
type Budget struct {
	mu    sync.Mutex
	free  int           // in the pool
	lane  *Share        // nil while it is empty
	freed chan struct{} // closed when there is more room; nil while nobody waits
}

// New returns a budget whose pool has that many bytes.
func New(pool int) *Budget { return &Budget{free: pool} }

// A Share is the memory of one piece of work.
type Share struct {
	budget       *Budget
	size, pooled int
	closed       bool
}

// Open returns an empty share.
func (b *Budget) Open() *Share { return &Share{budget: b} }

// Grow waits until the share may hold n bytes more. It fails with ErrBusy, or with the error of ctx.
func (s *Share) Grow(ctx context.Context, n int) error {
	var expired <-chan time.Time
	for freed := s.resize(n); freed != nil; freed = s.resize(n) {
		if expired == nil {
			expired = time.After(Patience)
		}
		select {
		case <-freed:
		case <-expired:
			return ErrBusy
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Shrink gives back n bytes.
func (s *Share) Shrink(n int) { s.resize(-n) }

// Close gives back all. The share counts nothing afterwards.
func (s *Share) Close() {
	s.budget.mu.Lock()
	s.closed = true
	s.budget.mu.Unlock()
	s.resize(0)
}

// resize changes the share's size, or returns what to wait for before trying again.
func (s *Share) resize(by int) <-chan struct{} {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	counted, before, lane := s.size+by, b.free, b.lane
	if counted <= Small || s.closed {
		counted = 0
	}
	switch {
	case counted-s.pooled <= b.free:
		if b.lane == s {
			b.lane = nil
		}
	case b.lane == nil || b.lane == s:
		b.lane, counted = s, 0
	default:
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		return b.freed
	}
	b.free -= counted - s.pooled
	s.size, s.pooled = s.size+by, counted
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
