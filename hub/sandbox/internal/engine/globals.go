package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/source"
)

// isStandard reports whether scripts may have this global of the engine. It is a list of what is allowed, so that a
// later version of the engine cannot add a global unseen.
func isStandard(name string) bool {
	switch name {
	case "undefined", "NaN", "Infinity", "Object", "Array", "String", "Number", "Boolean", "BigInt", "Symbol", "JSON", "Math",
		"Date", "RegExp", "Promise", "Map", "Set", "WeakMap", "WeakSet", "Iterator", "Proxy", "Reflect",
		"Error", "AggregateError", "TypeError", "RangeError", "ReferenceError", "SyntaxError", "EvalError", "URIError",
		"ArrayBuffer", "DataView", "Uint8Array", "Uint8ClampedArray", "Int8Array", "Uint16Array", "Int16Array", "Uint32Array",
		"Int32Array", "Float16Array", "Float32Array", "Float64Array", "BigInt64Array", "BigUint64Array",
		"isNaN", "isFinite", "parseInt", "parseFloat", "escape", "unescape",
		"encodeURI", "encodeURIComponent", "decodeURI", "decodeURIComponent":
		return true
	}
	return false
}

// provision is a global of ours: a function in Go, or an export of a library.
type provision struct {
	name    string
	native  func(*world, goja.FunctionCall) goja.Value
	library string
	// yields says that a worker may have its name, and then hides it.
	yields bool
}

var provisions = [...]provision{
	{name: "batch", library: "batch"},
	{name: "paginate", library: "paging"},
	{name: "collectPages", library: "paging"},
	{name: "mask", native: (*world).mask},
	{name: "keep", native: (*world).keep, yields: true},
	{name: "kept", native: (*world).kept, yields: true},
	{name: "args", yields: true},
	{name: "sleep", native: (*world).sleep},
	{name: "setTimeout", native: (*world).setTimeout},
	{name: "clearTimeout", native: (*world).clearTimeout},
	{name: "console", library: "console"},
	{name: "structuredClone", library: "data"},
	{name: "atob", library: "text"},
	{name: "btoa", library: "text"},
	{name: "TextEncoder", library: "text"},
	{name: "TextDecoder", library: "text"},
	{name: "URL", library: "url"},
	{name: "URLSearchParams", library: "url"},
	{name: "Intl", library: "intl"},
}

// provisionOf returns the zero value for a name that is none.
func provisionOf(name string) provision {
	if i := slices.IndexFunc(provisions[:], func(p provision) bool { return p.name == name }); i >= 0 {
		return provisions[i]
	}
	return provision{}
}

func provisionNames() (names []string) {
	for _, p := range provisions {
		names = append(names, p.name)
	}
	return names
}

func isGlobal(name string) bool {
	return name == "globalThis" || isStandard(name) || provisionOf(name).name != ""
}

// Reserved reports whether scripts could not refer to an object of that name.
func Reserved(name string) bool {
	return isGlobal(name) && !provisionOf(name).yields || source.Reserved(name)
}

// globals is a script's global object. A nil value is a deleted global.
type globals struct {
	world  *world
	values map[string]goja.Value
}

func (g *globals) Get(name string) goja.Value {
	value, ok := g.values[name]
	if !ok {
		if value = g.create(name); value != nil {
			g.values[name] = value
		}
	}
	return value
}

func (g *globals) create(name string) goja.Value {
	w := g.world
	switch p := provisionOf(name); {
	case isStandard(name):
		return w.standard(name)
	case name == "globalThis":
		return w.vm.GlobalObject()
	case w.surface.has(name):
		return w.newWorker(w.surface.object(name))
	case name == "args":
		w.meet(inPlace(w.meanings.Args))
		return w.decode(cmp.Or(inPlace(w.meanings.Args), "{}"))
	case p.library != "":
		return w.library(p.library).Get(name)
	case p.native != nil:
		return w.function(name, func(call goja.FunctionCall) goja.Value { return p.native(w, call) })
	case w.script.NeedsGlobal(name) && w.objectProto.Get(name) == nil:
		if failure := w.undefinedName(name); failure != nil {
			panic(w.newErrorOf("ReferenceError", failure))
		}
	}
	return nil
}

// undefinedName says what a script may have meant by a name, or returns nil to leave the error to the engine.
func (w *world) undefinedName(name string) *fault.Error {
	if !w.script.Calls(name) {
		return w.surface.unknownGlobal(name, 0) // more likely a variable than a misspelt service
	}
	if failure := w.surface.unknownGlobal(name, slipsIn(name)); failure != nil {
		return failure
	}
	if w.script.AwaitsMethodOf(name) {
		services := cmp.Or(strings.Join(w.surface.names(), ", "), "none yet")
		return fault.New(fault.UnknownMethod, "%s is not defined. Find functions with search_tools. The services are: %s.", name, services)
	}
	return fault.New(fault.ScriptError, "%s is not defined. Scripts have the services, JavaScript's own built-ins, and %s.",
		name, strings.Join(provisionNames(), ", "))
}

func (g *globals) Has(name string) bool {
	if value, ok := g.values[name]; ok {
		return value != nil
	}
	return isGlobal(name) || g.world.surface.has(name)
}

func (g *globals) Set(name string, value goja.Value) bool {
	if name == "undefined" || name == "NaN" || name == "Infinity" {
		return false
	}
	g.values[name] = value
	return true
}

func (g *globals) Delete(name string) bool { return g.Set(name, nil) }

// Keys leaves out the standard built-ins, which are not enumerable anywhere.
func (g *globals) Keys() []string {
	names := slices.Concat(g.world.surface.names(), provisionNames(), slices.Collect(maps.Keys(g.values)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return isStandard(name) || name == "globalThis" || !g.Has(name)
	})
}
