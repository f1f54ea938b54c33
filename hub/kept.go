package hub

import (
	"container/list"
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"speedwave/hub/budget"
	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
)

const (
	// keptBudget is the part of the hub's memory that kept values may take. Those used longest ago give way.
	keptBudget = 96 << 20
	keptFor    = time.Hour
	keptCost   = 256 // of an entry, however small its value
)

// A shelf holds kept values, in memory alone.
type shelf struct {
	memory *budget.Budget

	mu    sync.Mutex
	byID  map[string]*list.Element
	order list.List // of *keptValue, the one used last at the back
	size  int
}

type keptValue struct {
	pii.Kept
	id   string
	used time.Time
}

// put returns the value's id, or "" if it is too large.
func (s *shelf) put(value pii.Kept) string {
	size := value.Size() + keptCost
	if size > keptBudget {
		return ""
	}
	// Without digits and capitals, no rule takes it for a key or a number.
	id := "kept-" + strings.Map(func(r rune) rune { return 'a' + r%26 }, rand.Text())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byID[id] = s.order.PushBack(&keptValue{value, id, time.Now()})
	s.size += size
	s.memory.Reserve(size)
	s.drop()
	return id
}

func (s *shelf) get(id string) (pii.Kept, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drop(); s.byID[id] == nil {
		return pii.Kept{}, false
	}
	s.order.MoveToBack(s.byID[id])
	value := s.byID[id].Value.(*keptValue)
	value.used = time.Now()
	return value.Kept, true
}

// drop forgets what is too old or too much.
func (s *shelf) drop() {
	for oldest := s.order.Front(); oldest != nil; oldest = s.order.Front() {
		value := oldest.Value.(*keptValue)
		if s.size <= keptBudget && time.Since(value.used) < keptFor {
			return
		}
		s.order.Remove(oldest)
		delete(s.byID, value.id)
		s.size -= value.Size() + keptCost
		s.memory.Reserve(-value.Size() - keptCost)
	}
}

// keep serves the globals keep and kept.
func (x *execution) keep(ctx context.Context, method string, argument []byte) ([]byte, *fault.Error) {
	if method == "keep" {
		if id := x.hub.shelf.put(x.script.Keep(argument)); id != "" {
			return mcpwire.JSON(id), nil
		}
		return nil, fault.New(fault.LimitExceeded, "With its tokens the value is larger than %d MB, the room for all kept values. Keep fewer fields.", keptBudget>>20)
	}
	id, _ := x.script.Restore(x.script.Seal(argument), true, nil) // under a name such as token, an id is masked
	value, found := x.hub.shelf.get(strings.TrimSpace(mcpwire.Text(id)))
	if !found {
		return nil, fault.New(fault.InvalidArguments, "Nothing is kept under that id. A value is gone an hour after its last use, "+
			"when newer ones need its room, and when the hub restarts. Fetch the data again.")
	}
	if err := x.memory.admission(ctx)(ctx, value.Size()); err != nil {
		return nil, fault.New(fault.Busy, "The kept value is held back: %v.", err)
	}
	return x.script.Recall(value), nil
}
