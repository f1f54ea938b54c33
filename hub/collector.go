package hub

import (
	"os"
	"runtime/debug"
	"sync/atomic"

	"speedwave/hub/budget"
)

const (
	// The hub keeps little and passes much, so at Go's default it would collect
	// several times within one large result.
	gcPercent = 400
	// softMemoryLimit has it collect more often again well before it reaches
	// the limit of its container.
	softMemoryLimit = 512 << 20
	// idleTicks is how long the hub must have been idle to give memory back.
	idleTicks = 3
	// tidyTicks is how often it does so again, as polling many workers leaves garbage too.
	tidyTicks = 10
)

// tuneCollector leaves alone what the environment has set.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	budget.SoftLimit(softMemoryLimit)
}

// A heapTrimmer returns the heap's slack to the system while the hub is idle.
type heapTrimmer struct{ ticksSinceWork atomic.Int64 }

func (t *heapTrimmer) touch() { t.ticksSinceWork.Store(0) }

func (t *heapTrimmer) tick() {
	if t.ticksSinceWork.Add(1)%tidyTicks == idleTicks {
		debug.FreeOSMemory()
	}
}
