package engine

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/dop251/goja"
)

// timers are ordered by when they are due, and then by when they were set.
type timers struct {
	pending []timer
	lastID  int64
}

type timer struct {
	id   int64
	due  time.Time
	fire func()
}

func (t *timers) add(delay goja.Value, fire func()) int64 {
	milliseconds := delay.ToFloat()
	if math.IsNaN(milliseconds) {
		milliseconds = 0
	}
	due := time.Now().Add(time.Duration(min(max(milliseconds, 0), math.MaxInt32) * float64(time.Millisecond)))
	t.lastID++
	at := sort.Search(len(t.pending), func(i int) bool { return t.pending[i].due.After(due) })
	t.pending = slices.Insert(t.pending, at, timer{t.lastID, due, fire})
	return t.lastID
}

func (t *timers) fireNext() {
	next := t.pending[0]
	t.pending = t.pending[1:]
	next.fire()
}

func (w *world) setTimeout(call goja.FunctionCall) goja.Value {
	callback := call.Argument(0)
	if _, ok := goja.AssertFunction(callback); !ok {
		panic(w.vm.NewTypeError("setTimeout takes a function and a delay. To pause, use await sleep(ms)"))
	}
	args := slices.Clone(call.Arguments[min(2, len(call.Arguments)):])
	return w.vm.ToValue(w.timers.add(call.Argument(1), func() { w.call(callback, args...) }))
}

func (w *world) clearTimeout(call goja.FunctionCall) goja.Value {
	id := call.Argument(0).ToInteger()
	w.timers.pending = slices.DeleteFunc(w.timers.pending, func(t timer) bool { return t.id == id })
	return goja.Undefined()
}

func (w *world) sleep(call goja.FunctionCall) goja.Value {
	promise, resolve, _ := w.vm.NewPromise()
	w.timers.add(call.Argument(0), func() { check(resolve(goja.Undefined())) })
	return w.vm.ToValue(promise)
}
