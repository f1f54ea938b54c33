package engine

import (
	"math/big"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
)

// functionKind is a sort of function whose constructor compiles text.
type functionKind struct {
	constructor string
	sample      func() *goja.Program
}

func newFunctionKind(constructor, sample string) functionKind {
	return functionKind{constructor, sync.OnceValue(func() *goja.Program { return goja.MustCompile("", sample, true) })}
}

var (
	plainFunctions = newFunctionKind("Function", "() => {}")
	asyncFunctions = newFunctionKind("AsyncFunction", "async () => {}")
	// generators are costly to set up, and only a script's own text can make one.
	generators = newFunctionKind("GeneratorFunction", "(function* () {})")
)

// disarm replaces the constructor of a kind of function with one that throws. Scripts have no other way to reach it.
func (w *world) disarm(kind functionKind) {
	refuse := w.vm.ToValue(func(goja.ConstructorCall) *goja.Object {
		panic(w.newErrorOf("EvalError", fault.New(fault.BlockedAPI, "Code cannot be compiled from text. Write the function out.")))
	}).(*goja.Object)
	check(refuse.DefineDataProperty("name", w.vm.ToValue(kind.constructor), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	prototype := must(w.vm.RunProgram(kind.sample())).(*goja.Object).Prototype()
	check(prototype.DefineDataProperty("constructor", refuse, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

// amendLiterals replaces the methods that ignore their locale, on the values
// that a script can make without naming a global.
func (w *world) amendLiterals() {
	prototypeOf := func(sample any) *goja.Object { return w.vm.ToValue(sample).ToObject(w.vm).Prototype() }
	w.delegate(prototypeOf(0), "toLocaleString", "numbers")
	w.delegate(prototypeOf(new(big.Int)), "toLocaleString", "numbers")
	w.delegate(prototypeOf(w.vm.NewArray()), "toLocaleString", "intl")
	w.replace(prototypeOf(""), "localeCompare", w.localeCompare)
}

// standard returns a standard global, amended where the engine falls short.
func (w *world) standard(name string) goja.Value {
	value := w.builtins.Get(name)
	switch global, _ := value.(*goja.Object); name {
	case "Array":
		w.delegate(global, "fromAsync", "data")
	case "Date":
		return w.amendDate(global)
	case "Error":
		// Classes written for Node.js call this, and the stack is there already.
		w.replace(global, "captureStackTrace", func(goja.FunctionCall) goja.Value { return goja.Undefined() })
	case "JSON":
		stringify := global.Get("stringify")
		w.replace(global, "parse", w.parseJSON)
		w.replace(global, "stringify", func(call goja.FunctionCall) goja.Value { return w.stringifyJSON(stringify, call) })
	default:
		if strings.HasSuffix(name, "Array") {
			w.guardPredicates(func() *goja.Object { return global.Get("prototype").(*goja.Object) })
		}
	}
	return value
}

// delegate hands a method to a library, which is loaded by its first call.
func (w *world) delegate(holder *goja.Object, method, library string) {
	w.replace(holder, method, func(call goja.FunctionCall) goja.Value {
		return w.callOn(call.This, w.library(library).Get(method), call.Arguments...)
	})
}

func (w *world) replace(holder *goja.Object, method string, f func(goja.FunctionCall) goja.Value) {
	check(holder.DefineDataProperty(method, w.function(method, f), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

// parseJSON is JSON.parse, with long integers kept whole as they are in results.
func (w *world) parseJSON(call goja.FunctionCall) goja.Value {
	text := call.Argument(0).String()
	w.requireJSON(text)
	value := w.decode(text)
	if isCallable(call.Argument(1)) {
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
