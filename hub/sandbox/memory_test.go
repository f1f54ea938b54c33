//go:build !race

package sandbox

import (
	"strings"
	"testing"

	"speedwave/hub/internal/fault"
)

// The race detector needs more memory than the cap, so it runs without one.
func TestMemoryCap(t *testing.T) {
	t.Parallel()
	pool := newTestPool(t)
	for _, code := range []string{
		"'x'.repeat(2 ** 33).length",
		"new ArrayBuffer(2 ** 31).byteLength",
		"const keep = []; for (;;) keep.push(new ArrayBuffer(2 ** 24))",
	} {
		if _, failure := run(t, pool, nil, code); failure == nil || failure.Code != fault.LimitExceeded || !strings.Contains(failure.Message, "memory") {
			t.Errorf("%s: got %v", code, failure)
		}
	}
	mustReturn(t, pool, nil, "for (let i = 0; i < 100; i++) new ArrayBuffer(2 ** 24); 'garbage is collected'", "garbage is collected")
}
