package engine

import (
	"fmt"

	"github.com/dop251/goja"
)

// promises notices a promise that is taken for its value, which JavaScript
// answers with undefined, {} or [object Promise]. It sits behind
// Promise.prototype, so it sees only the lookups that fail there, and it changes
// none of them.
type promises struct {
	world   *world
	misread string // the first such mistake
}

func (w *world) watchPromises() {
	w.promises.world = w
	prototype := w.builtins.Get("Promise").(*goja.Object).Get("prototype").(*goja.Object)
	check(prototype.SetPrototype(w.vm.NewDynamicObject(&w.promises)))
}

func (p *promises) Get(name string) goja.Value {
	// A script may keep marks of its own on promises, such as p.done = true.
	if p.misread != "" || name == "__proto__" || name == "constructor" || name == "hasOwnProperty" || p.world.script.AssignsMember(name) {
		return nil
	}
	switch name {
	case "toString", "valueOf", "toJSON":
		p.misread = "a promise was used in place of its value"
	default:
		p.misread = fmt.Sprintf("%q was read from a promise", name)
	}
	p.world.notices.add("An await is missing: " + p.misread + ". Write (await service.method({…})).property.")
	return nil
}

func (*promises) Set(string, goja.Value) bool { return false }
func (*promises) Has(string) bool             { return false }
func (*promises) Delete(string) bool          { return true }
func (*promises) Keys() []string              { return nil }

// expectAwait leaves a notice unless the promise is awaited or chained, both of
// which read its constructor.
func (w *world) expectAwait(promise *goja.Object, text string) {
	id := w.notices.add(text)
	getter := w.vm.ToValue(func(goja.FunctionCall) goja.Value {
		w.notices.withdraw(id)
		return w.builtins.Get("Promise")
	})
	check(promise.DefineAccessorProperty("constructor", getter, nil, goja.FLAG_TRUE, goja.FLAG_FALSE))
}
