package kit

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Notice says what the answer to the running call covers, where that is less
// than the call seems to ask for. The hub shows it beside the script's result,
// whatever the script does with the value.
func Notice(ctx context.Context, format string, args ...any) {
	if n, ok := ctx.Value(noticesKey{}).(*notices); ok {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.texts = slices.Compact(append(n.texts, fmt.Sprintf(format, args...)))
	}
}

type noticesKey struct{}

type notices struct {
	mu    sync.Mutex
	texts []string
}
