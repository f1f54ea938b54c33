package detect

import (
	"hash/maphash"
	"sync/atomic"
)

// A memo remembers verdicts on words and on the names of fields, which texts repeat. An entry is a hash with the
// verdict in its lowest bytes, so it holds no text, and all goroutines can share it.
type memo[Verdict ~uint8 | ~uint16] [1 << 11]atomic.Uint64

var memoSeed = maphash.MakeSeed()

func (m *memo[Verdict]) of(name string, judge func(string) Verdict) Verdict {
	hash := maphash.String(memoSeed, name)
	slot := &m[hash%uint64(len(m))]
	entry := slot.Load()
	if entry>>16 != hash>>16 {
		entry = hash&^0xffff | uint64(judge(name))
		slot.Store(entry)
	}
	return Verdict(entry)
}
