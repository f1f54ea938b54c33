package engine

import (
	"errors"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"speedwave/hub/fault"
)

// functionKinds evaluates to one function of each kind that has a constructor.
var functionKinds = sync.OnceValue(func() *goja.Program {
	return goja.MustCompile("", "[function(){}, async function(){}, function*(){}]", true)
})

// replacements are the standard methods that the engine lacks, or that ignore
// their locale. Each loads its library when it is first called.
var replacements = [...]struct {
	class, method   string
	static          bool
	library, export string
}{
	{"Array", "fromAsync", true, "data", "fromAsync"},
	{"Array", "toLocaleString", false, "intl", "arrayToLocaleString"},
	{"Number", "toLocaleString", false, "numbers", "toLocaleString"},
	{"BigInt", "toLocaleString", false, "numbers", "toLocaleString"},
	{"Date", "toLocaleString", false, "dates", "toLocaleString"},
	{"Date", "toLocaleDateString", false, "dates", "toLocaleDateString"},
	{"Date", "toLocaleTimeString", false, "dates", "toLocaleTimeString"},
}

func (w *world) amendBuiltins() {
	w.disarmConstructors()
	for i := range replacements {
		r := &replacements[i]
		w.replace(w.holder(r.class, r.static), r.method, func(call goja.FunctionCall) goja.Value {
			return w.callOn(call.This, w.library(r.library).Get(r.export), call.Arguments...)
		})
	}
	w.replace(w.holder("String", false), "localeCompare", w.localeCompare)

	json := w.holder("JSON", true)
	stringify := json.Get("stringify")
	w.replace(json, "parse", w.parseJSON)
	w.replace(json, "stringify", func(call goja.FunctionCall) goja.Value { return w.stringifyJSON(stringify, call) })
}

func (w *world) holder(class string, static bool) *goja.Object {
	holder := w.builtins.Get(class).(*goja.Object)
	if static {
		return holder
	}
	return holder.Get("prototype").(*goja.Object)
}

func (w *world) replace(holder *goja.Object, name string, f func(goja.FunctionCall) goja.Value) {
	check(holder.DefineDataProperty(name, w.function(name, f), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

// disarmConstructors cuts the only paths to the constructors that compile text.
func (w *world) disarmConstructors() {
	kinds := must(w.vm.RunProgram(functionKinds())).(*goja.Object)
	for i, name := range [...]string{"Function", "AsyncFunction", "GeneratorFunction"} {
		refuse := w.vm.ToValue(func(goja.ConstructorCall) *goja.Object {
			panic(w.newErrorOf("EvalError", fault.New(fault.BlockedAPI, "Code cannot be compiled from text. Write the function out.")))
		}).(*goja.Object)
		check(refuse.DefineDataProperty("name", w.vm.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
		prototype := kinds.GetIdx(int64(i)).(*goja.Object).Prototype()
		check(prototype.DefineDataProperty("constructor", refuse, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	}
}

// parseJSON is JSON.parse, with long integers kept whole as they are in results.
func (w *world) parseJSON(call goja.FunctionCall) goja.Value {
	text := call.Argument(0).String()
	value, err := decodeString(w.vm, w.objectProto, text)
	if errors.Is(err, errTooDeep) {
		panic(w.newErrorOf("RangeError", unreadable("JSON.parse", err)))
	}
	if err != nil {
		const shown = 40
		if len(text) > shown {
			text = "The text"
		} else {
			text = `"` + text + `"`
		}
		panic(must(w.vm.New(w.builtins.Get("SyntaxError"), w.vm.ToValue(text+" is not valid JSON: "+err.Error()))))
	}
	if _, ok := goja.AssertFunction(call.Argument(1)); ok {
		return w.call(w.library("data").Get("revive"), value, call.Argument(1))
	}
	return value
}

// stringifyJSON is JSON.stringify, which writes a BigInt as digits where the
// standard one would throw.
func (w *world) stringifyJSON(standard goja.Value, call goja.FunctionCall) (text goja.Value) {
	thrown := w.vm.Try(func() { text = w.call(standard, call.Arguments...) })
	if thrown == nil {
		return text
	}
	if cause, ok := thrown.Value().(*goja.Object); !ok || !strings.Contains(property(cause, "message"), "serialize a BigInt") {
		panic(thrown)
	}
	return w.call(w.library("data").Get("stringifyWithBigInts"), standard, call.Argument(0), call.Argument(1), call.Argument(2))
}
