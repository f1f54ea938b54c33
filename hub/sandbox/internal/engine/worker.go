package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/wire"
)

// worker is an object of the surface as one script sees it.
type worker struct {
	world   *world
	object  *object
	members map[string]goja.Value
}

// miss is an unknown method that a script read as undefined, because it may only test for it. If the script then calls
// it, explain turns the engine's error into UNKNOWN_METHOD.
type miss struct {
	object *object
	method string
}

func (w *world) newWorker(o *object) *goja.Object {
	k := &worker{world: w, object: o, members: map[string]goja.Value{}}
	value := w.vm.NewDynamicObject(k)
	w.workers[value] = k
	return value
}

func (k *worker) Get(name string) goja.Value {
	if member, ok := k.members[name]; ok {
		return member
	}
	w := k.world
	switch {
	case name == "then" || name == "toJSON" || name == "__proto__" || w.objectProto.Get(name) != nil:
		// The language looks for these when an object is awaited or printed,
		// which must not call a tool that happens to have such a name.
		if !k.object.has(name) || !w.script.Quotes(name) && !slices.Contains(k.object.Methods, name) {
			return nil
		}
	case k.object.has(name):
	case k.object.Open:
	case w.script.TestsMember(name):
		w.lastMiss = miss{k.object, name}
		return nil
	default:
		panic(w.newErrorOf("TypeError", k.object.unknownMethod(name)))
	}
	tool := k.object.Name + "." + name
	k.members[name] = w.function(name, func(call goja.FunctionCall) goja.Value { return k.invoke(tool, name, call) })
	return k.members[name]
}

func (k *worker) invoke(tool, method string, call goja.FunctionCall) goja.Value {
	w := k.world
	// Array.prototype.map adds an index and the array, which mean nothing here.
	fromMap := len(call.Arguments) == 3 && goja.IsNumber(call.Arguments[1])
	args := call.Argument(0)
	if first, ok := args.(*goja.Object); ok && first.ClassName() != "Array" && !fromMap && !goja.IsUndefined(call.Argument(1)) {
		return w.rejected(w.newError(fault.New(fault.InvalidArguments, "%s takes one object with all its arguments, but got %d values.", tool, len(call.Arguments))))
	}
	head := wire.CallHead(k.object.Name, method)
	e := encoder{world: w, purpose: forArguments, out: head}
	if goja.IsUndefined(args) || goja.IsNull(args) {
		e.out = append(e.out, "{}"...)
	} else if thrown := w.vm.Try(func() { e.encode(args) }); thrown != nil {
		return w.rejected(thrown.Value())
	}
	reads := k.object.Reads[method]
	if e.junk != "" && !reads {
		return w.rejected(w.newError(fault.New(fault.InvalidArguments, "%s was not called: its arguments hold %s, which JavaScript "+
			"made of a missing value or an object. Check the names of the properties, or give a default with ?? and a text in quotes.%s",
			tool, e.junk, strings.TrimRight(" "+w.lastShape(), " "))))
	}
	if e.junk != "" {
		w.notices.addGap(fmt.Sprintf("%s was asked with %s, which JavaScript made of a missing value or an object.", tool, e.junk))
	}
	asked := request{tool: tool, reads: reads}
	if w.trails.watcher != nil {
		asked.watcher = w.call(w.trails.watcher, w.vm.ToValue(string(e.out[len(head):])))
	}
	return w.request(asked, wire.Call, e.out)
}

func (k *worker) Set(name string, value goja.Value) bool {
	k.members[name] = value
	return true
}

func (k *worker) Has(name string) bool { return k.object.has(name) || k.members[name] != nil }
func (k *worker) Delete(string) bool   { return false }
func (k *worker) Keys() []string       { return slices.Clone(k.object.Methods) }
