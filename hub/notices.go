package hub

import (
	"maps"
	"slices"
	"sync"
)

// notices are what the hub has to tell about a script's calls, each once.
type notices struct {
	mu    sync.Mutex
	texts map[string]bool
}

func (n *notices) add(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.texts == nil {
		n.texts = map[string]bool{}
	}
	n.texts[text] = true
}

func (n *notices) list() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Sorted(maps.Keys(n.texts))
}
