package catalog

import (
	"cmp"
	"sync"
	"sync/atomic"

	"speedwave/hub/signature"
)

// maxLessons is how many results a tool's shape is learned from, apart from those that are too short to show one.
const maxLessons = 20

// results is what is known of a tool's results, in memory alone.
type results struct {
	lessons atomic.Int32

	mu        sync.Mutex
	shape     *signature.Shape // nil before the first result
	signature string           // empty until it is asked for
}

// Learn notes the shape of a masked result, if the tool declares none. isPersonal is asked about its keys.
func (t *Tool) Learn(result []byte, isPersonal func(key string) bool) {
	const telling, costly = 20, 256 << 10
	r := t.results
	if len(t.OutputSchema) > 0 || r.lessons.Load() >= maxLessons || !r.mu.TryLock() {
		return
	}
	defer r.mu.Unlock()
	if len(result) > telling {
		r.lessons.Add(int32(1 + min(len(result)/costly*4, maxLessons)))
	}
	r.shape, r.signature = cmp.Or(r.shape, new(signature.Shape)), ""
	r.shape.Learn(result, isPersonal)
}

// Signature returns the tool's TypeScript function type.
func (t *Tool) Signature() string {
	r := t.results
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.signature == "" {
		if r.signature = signature.Render(t.InputSchema, t.output()); r.shape != nil {
			r.signature += " /* result as seen so far */"
		}
	}
	return r.signature
}

// Result returns the type of its result, in at most room characters.
func (t *Tool) Result(room int) string {
	t.results.mu.Lock()
	defer t.results.mu.Unlock()
	return signature.Result(t.output(), room)
}

func (t *Tool) output() []byte {
	if t.results.shape != nil {
		return t.results.shape.Schema()
	}
	return t.OutputSchema
}

// Envelope returns the names of the members, if its results have shown to be objects that hold a list.
func (t *Tool) Envelope() []string {
	t.results.mu.Lock()
	defer t.results.mu.Unlock()
	return t.results.shape.Envelope()
}
