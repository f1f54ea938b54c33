package engine

import (
	"math/big"
	"strings"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
)

// disarm replaces the constructor of a kind of function, which compiles text, with one that throws. Scripts have no
// other way to reach it. sample is the source of a function of that kind.
func (w *world) disarm(constructor, sample string) {
	refuse := w.function(constructor, func(goja.ConstructorCall) *goja.Object {
		panic(w.newErrorOf("EvalError", fault.New(fault.BlockedAPI, "Code cannot be compiled from text. Write the function out.")))
	})
	define(w.runOurs(constructor, sample).(*goja.Object).Prototype(), "constructor", refuse)
}

// amendLiterals replaces the methods that ignore their locale, on the values
// that a script can make without naming a global.
func (w *world) amendLiterals() {
	w.delegate(w.prototypeOf("Number"), "toLocaleString", "numbers")
	w.delegate(w.prototypeOf("BigInt"), "toLocaleString", "numbers")
	w.delegate(w.prototypeOf("Array"), "toLocaleString", "intl")
	w.replace(w.prototypeOf("String"), "localeCompare", w.localeCompare)
}

// samples lead to the prototypes that every script needs, and spare it the making of their constructors.
var samples = map[string]any{"Number": 0, "BigInt": new(big.Int), "String": "", "Array": []any{}}

// prototypeOf returns the prototype of a standard class.
func (w *world) prototypeOf(class string) *goja.Object {
	if sample := samples[class]; sample != nil {
		return w.vm.ToValue(sample).ToObject(w.vm).Prototype()
	}
	return w.builtins.Get(class).(*goja.Object).Get("prototype").(*goja.Object)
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
		w.replace(global, "parse", w.parseJSON)
		w.amend(global, "stringify", w.stringifyJSON)
	default:
		if strings.HasSuffix(name, "Array") { // a typed one
			w.guardPredicates(name)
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
	define(holder, method, w.function(method, f))
}

// define sets a property that is not enumerable, as a method is.
func define(holder *goja.Object, name string, value goja.Value) {
	check(holder.DefineDataProperty(name, value, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

// An amendment takes the place of a standard method, which it may call.
type amendment func(method string, call goja.FunctionCall, standard goja.Value) goja.Value

func (w *world) amend(holder *goja.Object, method string, f amendment) {
	if standard := holder.Get(method); standard != nil {
		w.replace(holder, method, func(call goja.FunctionCall) goja.Value { return f(method, call, standard) })
	}
}

// amendNamed amends those methods of a class that the script names, so that other scripts start no slower.
func (w *world) amendNamed(class, methods string, f amendment) {
	for method := range strings.FieldsSeq(methods) {
		if w.script.Names(method) {
			w.amend(w.prototypeOf(class), method, f)
		}
	}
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
func (w *world) stringifyJSON(_ string, call goja.FunctionCall, standard goja.Value) (text goja.Value) {
	thrown := w.vm.Try(func() { text = w.call(standard, call.Arguments...) })
	if thrown == nil {
		return text
	}
	if cause, ok := thrown.Value().(*goja.Object); !ok || !strings.Contains(property(cause, "message"), "serialize a BigInt") {
		panic(thrown)
	}
	return w.call(w.library("data").Get("stringifyWithBigInts"), standard, call.Argument(0), call.Argument(1), call.Argument(2))
}
