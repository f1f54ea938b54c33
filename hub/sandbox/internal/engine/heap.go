package engine

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// ballastSize is that of an array which makes the collector wait until a script has allocated three times as much.
	// The array is never touched, so it takes no real memory.
	ballastSize = 16 << 20
	// collectAbove is the heap that is worth collecting between scripts.
	collectAbove = 8 << 20
	// retireAbove is the size at which a child is replaced, so that the next
	// script has the whole memory allowance.
	retireAbove = 192 << 20
)

// heap moves garbage collection from during a script to after it, when nobody
// waits and almost nothing is alive.
type heap struct {
	ballast []byte
	sizes   [2]metrics.Sample
}

func newHeap() *heap {
	debug.SetGCPercent(300)
	return &heap{
		ballast: make([]byte, ballastSize),
		sizes:   [2]metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}},
	}
}

// grewLarge measures the heap, and reports whether the child should retire.
func (h *heap) grewLarge() bool {
	metrics.Read(h.sizes[:])
	return h.sizes[0].Value.Uint64() > retireAbove
}

// collectIfDue collects garbage if grewLarge has measured enough of it.
func (h *heap) collectIfDue() {
	if h.sizes[1].Value.Uint64() > uint64(len(h.ballast))+collectAbove {
		runtime.GC()
	}
}
