package hub

import (
	"context"
	"sync"
	"sync/atomic"

	"speedwave/hub/budget"
)

// The hub shares its container with the scripts' processes. Twice its pool and one largest script fit there.
const (
	memoryPool = 256 << 20
	// A result is held as it came, unescaped, decoded and masked.
	resultCopies = 4
	// The script's process keeps a result as text and as values, perhaps until it ends.
	scriptCopies = 2
	// smallResult is not worth counting, and largeResult has the results of a script take turns.
	smallResult, largeResult = 32 << 10, 1 << 20
	// maxNoted bounds the names and tokens that the hub keeps for a script.
	maxNoted = 256 << 20
)

// scriptMemory is the part of the hub's memory that one script uses.
type scriptMemory struct {
	*budget.Share
	turn chan struct{} // full while a large result is in the hub

	mu             sync.Mutex
	largest, noted int
	sent, inHand   int          // calls that have not returned, and large replies that have not been handed on
	masking        atomic.Int64 // taken for the values of the result that is being masked
}

// admission returns what admits the bytes of one call's reply. They count until the call has ended.
func (m *scriptMemory) admission(call context.Context) func(context.Context, int) error {
	received, counted, hasTurn := 0, 0, false
	return func(ctx context.Context, n int) error {
		if received += n; received-counted <= smallResult {
			return nil
		}
		if received > largeResult && !hasTurn {
			select {
			case m.turn <- struct{}{}:
				hasTurn = true
				context.AfterFunc(call, func() { <-m.turn })
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if counted == 0 {
			m.track(&m.inHand, 1)
			context.AfterFunc(call, func() { m.track(&m.inHand, -1) })
		}
		step := received - counted
		if err := m.Grow(ctx, resultCopies*step+scriptCopies*m.raise(&m.largest, received)); err != nil {
			return err
		}
		counted = received
		context.AfterFunc(call, func() { m.Shrink(resultCopies * step) })
		return nil
	}
}

// track changes sent or inHand, and tells the budget whether the script only waits for workers.
func (m *scriptMemory) track(count *int, by int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*count += by
	m.SetIdle(m.sent > 0 && m.inHand == 0)
}

// admitValues takes room while a result is masked, as a short one may hold a million values. keep gives it back.
func (m *scriptMemory) admitValues(ctx context.Context, n int) error {
	err := m.Grow(ctx, n)
	if err == nil {
		m.masking.Add(int64(n))
	}
	return err
}

// keep counts what the hub has noted for the script so far, in place of what masking took.
func (m *scriptMemory) keep(ctx context.Context, noted int) error {
	if noted <= smallResult {
		noted = 0
	}
	if more := m.raise(&m.noted, noted) - int(m.masking.Swap(0)); more != 0 {
		return m.Grow(ctx, more)
	}
	return nil
}

// raise lifts a high-water mark, and returns by how much.
func (m *scriptMemory) raise(mark *int, to int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	by := max(0, to-*mark)
	*mark += by
	return by
}
