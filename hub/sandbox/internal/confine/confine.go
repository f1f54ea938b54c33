// Package confine takes from a process what running scripts does not need.
//
// On Linux the kernel caps its memory and refuses every system call that could
// open a file or socket, start a program or signal another process. Elsewhere
// the process watches its own memory, and nothing else is enforced.
package confine

import (
	"runtime"
	"runtime/debug"
	"time"
)

// Self confines the calling process for good. When it needs more than memory
// bytes, it dies with "out of memory" on its standard error.
func Self(memory int64) error {
	time.Local = time.UTC
	// A script is one thread; a second would only let its garbage collector
	// take a core from the hub.
	runtime.GOMAXPROCS(1)
	// Collect garbage hard before the cap is hit.
	debug.SetMemoryLimit(memory * 5 / 8)
	// Recursion through built-ins or async functions should end here, at once:
	// the engine takes quadratic time to unwind it from its own limit.
	debug.SetMaxStack(16 << 20)
	debug.SetTraceback("none")
	return restrict(memory)
}
