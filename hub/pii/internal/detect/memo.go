package detect

import (
	"hash/maphash"
	"sync/atomic"
)

// A memo remembers verdicts on the names of fields, as the rows of a list repeat them. An entry is a name's hash with
// the verdict in its lowest byte, so it holds no text, and all goroutines can share it.
type memo[Verdict ~uint8] [1 << 10]atomic.Uint64

var memoSeed = maphash.MakeSeed()

func (m *memo[Verdict]) of(name string, judge func(string) Verdict) Verdict {
	hash := maphash.String(memoSeed, name)
	slot := &m[hash%uint64(len(m))]
	entry := slot.Load()
	if entry>>8 != hash>>8 {
		entry = hash&^0xff | uint64(judge(name))
		slot.Store(entry)
	}
	return Verdict(entry)
}
