package pii

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// What the engine did with a value.
const (
	Tokenized = "tokenized"
	Passed    = "passed" // detected, and let through because its category is in log mode
	Restored  = "restored"
	// These two are for bytes that cannot be scanned, whose category is an entry of pii.unscanned in capitals.
	Withheld  = "withheld"
	Unscanned = "unscanned" // let through
)

// A Count says how many values of a category met an action.
type Count struct {
	Category string
	Action   string
	Count    int
}

// A Tally adds up what the engine does. The zero value is ready, a nil *Tally
// counts nothing, and it is safe for concurrent use.
type Tally struct {
	mu     sync.Mutex
	counts []Count // a few entries at most
}

// Counts returns the totals so far, ordered by category and action.
func (t *Tally) Counts() []Count {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(slices.Values(t.counts), func(a, b Count) int {
		return cmp.Or(cmp.Compare(a.Category, b.Category), cmp.Compare(a.Action, b.Action))
	})
}

func (t *Tally) add(category, action string, n int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range t.counts {
		if entry := &t.counts[i]; entry.Category == category && entry.Action == action {
			entry.Count += n
			return
		}
	}
	t.counts = append(t.counts, Count{strings.Clone(category), action, n}) // a copy lets go of the text around it
}
