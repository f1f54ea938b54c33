package engine

import (
	"reflect"
	"slices"

	"github.com/dop251/goja"
)

// This file has what the engine does in more than linear time, or with needless work.

// dense is the inside of an array that has no holes and no special items.
type dense struct {
	items  *[]goja.Value
	length *uint32
	count  *int
}

// denseOf reaches into the engine's private fields, as it has no way to drop a first item without moving the others.
// With another layout it finds nothing, and the engine's own methods are used.
func denseOf(value goja.Value) (d dense, found bool) {
	array, isObject := value.(*goja.Object)
	if !isObject {
		return d, false
	}
	inside := reflect.Indirect(reflect.ValueOf(array).Elem().FieldByName("self").Elem())
	if inside.Type().Name() != "arrayObject" {
		return d, false
	}
	special, extensible := field[int](inside, "propValueCount"), field[bool](inside, "extensible")
	resizable := field[bool](inside.FieldByName("lengthProp"), "writable")
	d = dense{field[[]goja.Value](inside, "values"), field[uint32](inside, "length"), field[int](inside, "objCount")}
	return d, d.items != nil && d.length != nil && d.count != nil && special != nil && extensible != nil && resizable != nil &&
		*special == 0 && *extensible && *resizable && len(*d.items) == int(*d.length) && *d.count == len(*d.items)
}

func field[T any](of reflect.Value, name string) *T {
	if f := of.FieldByName(name); f.IsValid() && f.Type() == reflect.TypeFor[T]() {
		return (*T)(f.Addr().UnsafePointer())
	}
	return nil
}

func (w *world) shift(_ string, call goja.FunctionCall, standard goja.Value) goja.Value {
	d, found := denseOf(call.This)
	if !found || *d.count == 0 {
		return w.callOn(call.This, standard)
	}
	first := (*d.items)[0]
	(*d.items)[0], *d.items, *d.length, *d.count = nil, (*d.items)[1:], *d.length-1, *d.count-1
	return first
}

// unshift moves the items at once, where the engine looks up each by its index.
func (w *world) unshift(_ string, call goja.FunctionCall, standard goja.Value) goja.Value {
	d, found := denseOf(call.This)
	if !found {
		return w.callOn(call.This, standard, call.Arguments...)
	}
	*d.items = slices.Insert(*d.items, 0, call.Arguments...)
	*d.length, *d.count = uint32(len(*d.items)), len(*d.items)
	return w.vm.ToValue(*d.count)
}

// steadyText has the long texts that were last searched, by where they lie in memory.
type steadyText map[[2]uintptr][2]goja.Value

// steadied is the hook [source.Steadied]. A regular expression compares each text with the last that it has searched:
// letter by letter if it is not ASCII, but at once if it came from Go.
func (w *world) steadied(call goja.FunctionCall) goja.Value {
	const short, most = 256, 8
	text, isText := call.Argument(0).(goja.String)
	inside := reflect.ValueOf(text)
	if !isText || text.Length() < short || inside.Kind() == reflect.String {
		return call.Argument(0)
	}
	place := [2]uintptr{inside.Pointer(), uintptr(text.Length())}
	if w.steady[place][0] == nil {
		if w.steady == nil || len(w.steady) == most {
			w.steady = steadyText{}
		}
		twin := w.vm.ToValue(text.String())
		if twin.(goja.String).Length(); !twin.StrictEquals(text) { // Go has no half of a surrogate pair
			twin = text
		}
		w.steady[place] = [2]goja.Value{twin, text} // the second keeps its place from being used again
	}
	return w.steady[place][0]
}
