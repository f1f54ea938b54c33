package engine

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
)

// promises fails a script that takes a promise for its value, where JavaScript would go on with undefined, true, {} or
// [object Promise]. It is the prototype of Promise.prototype, so Get sees each property that a promise lacks.
type promises struct {
	world     *world
	running   []any                  // the promises of the async callbacks that the latest forEach started
	eachValue goja.Value             // what that forEach returned
	masks     map[*goja.Promise]bool // the promises of mask that nothing has awaited yet
}

func (w *world) watchPromises() {
	w.promises = promises{world: w, masks: map[*goja.Promise]bool{}}
	check(w.prototypeOf("Promise").SetPrototype(w.vm.NewDynamicObject(&w.promises)))
}

func (w *world) missingAwait(mistake string) *goja.Object {
	return w.vm.NewTypeError("An await is missing: %s", mistake)
}

func (p *promises) Get(name string) goja.Value {
	// A script may keep marks of its own on promises, such as p.done = true.
	if name == "__proto__" || name == "constructor" || name == "hasOwnProperty" || p.world.script.AssignsMember(name) {
		return nil
	}
	if name == "toString" || name == "valueOf" || name == "toJSON" {
		panic(p.world.missingAwait("a promise was used in place of its value"))
	}
	panic(p.world.missingAwait(fmt.Sprintf("%q was read from a promise. Write (await service.method({…})).property", name)))
}

func (*promises) Set(string, goja.Value) bool { return false }
func (*promises) Has(string) bool             { return false }
func (*promises) Delete(string) bool          { return true }
func (*promises) Keys() []string              { return nil }

func isPromise(value goja.Value) bool {
	object, ok := value.(*goja.Object)
	return ok && object.ExportType() == reflect.TypeFor[*goja.Promise]()
}

func isAsyncFunction(value goja.Value) bool {
	object, ok := value.(*goja.Object)
	if !ok {
		return false
	}
	tag := object.GetSymbol(goja.SymToStringTag)
	return tag != nil && tag.String() == "AsyncFunction"
}

// tested is the hook [source.Tested].
func (w *world) tested(call goja.FunctionCall) goja.Value {
	if isPromise(call.Argument(0)) {
		panic(w.missingAwait("a promise was tested, compared or spread in place of its value"))
	}
	return call.Argument(0)
}

// guardPredicates makes filter, find and the like fail if their callback answers with a promise, which is always true.
func (w *world) guardPredicates(class string) {
	w.amendNamed(class, "filter find findIndex findLast findLastIndex some every flatMap", w.guardPredicate)
}

func (w *world) guardPredicate(method string, call goja.FunctionCall, standard goja.Value) goja.Value {
	if !isCallable(call.Argument(0)) {
		return w.callOn(call.This, standard, call.Arguments...)
	}
	refuse := func(isAsync bool) {
		if isAsync {
			panic(w.vm.NewTypeError("%s cannot wait for an async callback. Get the answers first: "+
				"const answers = await Promise.all(items.map(callback)); items.%[1]s((_, i) => answers[i])", method))
		}
	}
	refuse(isAsyncFunction(call.Argument(0)))
	predicate := w.direct(call.Argument(0))
	return w.callOn(call.This, standard, w.vm.ToValue(func(item goja.FunctionCall) goja.Value {
		answer := predicate(item)
		refuse(method != "flatMap" && isPromise(answer)) // a list of promises is a sound thing to make
		return answer
	}), call.Argument(1))
}

// guardAllPredicates covers arrays and iterators, which a script can have without naming a global.
func (w *world) guardAllPredicates() {
	w.guardPredicates("Array")
	makers := []string{"keys", "values", "entries", "matchAll", "iterator", "Iterator"}
	if w.script.HasGenerators || slices.ContainsFunc(makers, w.script.Names) {
		w.guardPredicates("Iterator")
	}
}

// each is the hook [source.Each]. It wraps an async callback so that its promises are collected in running.
func (w *world) each(call goja.FunctionCall) goja.Value {
	callback := call.Argument(0)
	if !isAsyncFunction(callback) {
		return callback
	}
	if !call.Argument(1).ToBoolean() {
		panic(w.vm.NewTypeError("forEach cannot wait for an async callback here. Write await Promise.all(items.map(callback)), in an async function"))
	}
	return w.vm.ToValue(func(item goja.FunctionCall) goja.Value {
		// A forEach inside this callback waits for its own callbacks only.
		others := w.promises.running
		w.promises.running = nil
		promise := w.callOn(item.This, callback, item.Arguments...)
		others = append(others, promise)
		w.promises.running = others
		return promise
	})
}

// started is the hook [source.Started].
func (w *world) started(call goja.FunctionCall) goja.Value {
	if w.promises.eachValue = call.Argument(0); isPromise(w.promises.eachValue) {
		w.promises.running = nil // this forEach is the script's own, and takes care of its callbacks
	}
	return w.vm.ToValue(len(w.promises.running) > 0)
}

// finished is the hook [source.Finished].
func (w *world) finished(goja.FunctionCall) goja.Value {
	running := w.promises.running
	if w.promises.running = nil; len(running) == 0 {
		return w.promises.eachValue
	}
	return w.call(w.library("batch").Get("outlast"), w.vm.NewArray(running...))
}

// expectAwait keeps a promise of mask in masks until the script uses it. Both await and then read a promise's
// constructor, so a getter there sees that happen.
func (w *world) expectAwait(object *goja.Object) {
	promise := object.Export().(*goja.Promise)
	w.promises.masks[promise] = true
	getter := w.vm.ToValue(func(goja.FunctionCall) goja.Value {
		delete(w.promises.masks, promise)
		return w.builtins.Get("Promise")
	})
	check(object.DefineAccessorProperty("constructor", getter, nil, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

func (p *promises) checkMasks() {
	if len(p.masks) > 0 {
		panic(fault.New(fault.ScriptError, "An await is missing: mask returns a promise, which equals no token. Write await mask(text)."))
	}
}
