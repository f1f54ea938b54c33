package engine

import "github.com/dop251/goja"

// trails lets paginate see the calls that its callback makes, also after an await and while other code runs. It is the
// engine's AsyncContextTracker, which carries the watcher across each await.
type trails struct {
	// watcher, if set, is called with the arguments of each call that the running function makes, as JSON. It
	// returns the function to call with the result.
	watcher goja.Value
}

func (t *trails) Grab() any         { return t.watcher }
func (t *trails) Resumed(saved any) { t.watcher, _ = saved.(goja.Value) }
func (t *trails) Exited()           { t.watcher = nil }

// follow calls a function, and shows all of its calls to a watcher.
func (w *world) follow(call goja.FunctionCall) goja.Value {
	w.vm.SetAsyncContextTracker(&w.trails)
	outer := w.trails.watcher
	w.trails.watcher = call.Argument(1)
	defer func() { w.trails.watcher = outer }()
	return w.call(call.Argument(0))
}
