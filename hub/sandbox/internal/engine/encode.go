package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/sandbox/internal/wire"
)

// purpose decides what becomes of a value that JSON cannot hold.
type purpose int

const (
	forResult    purpose = iota // as JSON.stringify would, but never a silent {}
	forArguments                // an error: a tool must not get what was not meant
	forConsole                  // a word that names it
)

// encoder writes JavaScript values as compact JSON. Beyond JSON.stringify, it
// keeps what is in a BigInt, Map, Set, Error, iterator or settled promise.
type encoder struct {
	world   *world
	purpose purpose
	out     []byte
	open    []*goja.Object // the objects being written, outermost first
	key     string         // the innermost property, for errors

	media      []wire.Media
	mediaBytes int
	toldOfNaN  bool
	undefined  bool   // a value was left out, or written as null
	promised   bool   // a promise stood for its value
	junk       string // the first junk in the arguments, and where it is
}

func errTooLarge(p purpose) *fault.Error {
	if p == forArguments {
		return fault.New(fault.LimitExceeded, "The arguments of a call are larger than %d MB. Send less at a time.", wire.MaxValueBytes>>20)
	}
	return fault.New(fault.LimitExceeded, "The script's output is larger than %d MB. Return a summary, or fewer fields.", wire.MaxValueBytes>>20)
}

// show returns a value as the console prints it.
func (w *world) show(value goja.Value) string {
	if object, ok := value.(*goja.Object); goja.IsString(value) || ok && object.ClassName() == "Error" {
		return value.String()
	}
	return w.inspect(value)
}

func (w *world) inspect(value goja.Value) string {
	e := encoder{world: w, purpose: forConsole}
	e.encode(value)
	return string(e.out)
}

func (e *encoder) encode(value goja.Value) {
	switch v := value.(type) {
	case nil:
		e.encode(goja.Undefined())
	case *goja.Object:
		e.object(v)
	case *goja.Symbol:
		e.unfit("a Symbol", "Symbol("+v.String()+")")
	case goja.String:
		e.text(v.String())
	default:
		e.primitive(value)
	}
	if len(e.out)+e.mediaBytes > wire.MaxValueBytes {
		panic(errTooLarge(e.purpose))
	}
}

func (e *encoder) text(text string) {
	if e.purpose == forArguments && e.junk == "" {
		if word := e.world.junk.in(text); word != "" {
			e.junk = fmt.Sprintf("the text %.40q%s", word, e.place())
		}
	}
	e.out = mcpwire.AppendQuoted(e.out, text)
}

func (e *encoder) primitive(value goja.Value) {
	text := value.String()
	switch {
	case e.purpose == forConsole:
	case goja.IsUndefined(value):
		text, e.undefined = "null", true
		e.junk = cmp.Or(e.junk, "an undefined item"+e.place())
	case goja.IsNaN(value) || goja.IsInfinity(value):
		if e.purpose == forArguments {
			e.unfit(text, "")
		}
		if !e.toldOfNaN {
			e.toldOfNaN = true
			e.world.notices.add(fmt.Sprintf("The returned value holds %s%s, which JSON shows as null.", text, e.place()))
		}
		text = "null"
	}
	e.out = append(e.out, text...)
}

func (e *encoder) place() string {
	if e.key == "" {
		return ""
	}
	return " in " + strconv.Quote(e.key)
}

// unfit throws for a value that cannot be written, or prints its stand-in.
func (e *encoder) unfit(what, standIn string) {
	switch e.purpose {
	case forConsole:
		e.out = append(e.out, standIn...)
	case forArguments:
		panic(e.world.newError(fault.New(fault.InvalidArguments, "The arguments cannot be sent as JSON: they hold %s%s.", what, e.place())))
	default:
		panic(e.world.newError(fault.New(fault.ScriptError, "The returned value cannot be written as JSON: it holds %s%s.", what, e.place())))
	}
}

func (e *encoder) object(object *goja.Object) {
	if slices.Contains(e.open, object) {
		e.unfit("a circular reference", "[Circular]")
		return
	}
	if len(e.open) >= wire.MaxNesting {
		panic(fault.New(fault.LimitExceeded, "A value is nested more than %d levels deep. Flatten it.", wire.MaxNesting))
	}
	e.open = append(e.open, object)
	e.content(object)
	e.open = e.open[:len(e.open)-1]
}

// content writes an object, which may be more than its properties.
func (e *encoder) content(object *goja.Object) {
	w, class := e.world, object.ClassName()
	if k := w.workers[object]; k != nil {
		e.text(fmt.Sprintf("[service %s: %s]", k.object.Name, strings.Join(k.object.Methods, ", ")))
		return
	}
	if isPromise(object) {
		e.promise(object.Export().(*goja.Promise))
		return
	}
	if class == "Date" && e.purpose == forArguments && goja.IsNaN(object.ToNumber()) {
		e.unfit("an invalid Date", "")
	}
	toJSON := object.Get("toJSON")
	if isCallable(toJSON) && e.instead(object, w.callOn(object, toJSON, w.vm.ToValue(e.key))) {
		return
	}
	prototype := object.Prototype()
	switch isPlain := prototype == w.objectProto || prototype == nil; {
	case class == "Array":
		e.array(object)
	case !isPlain && isCallable(object):
		e.unfit("a function that was not called", "[Function]")
	case object.GetSymbol(goja.SymAsyncIterator) != nil:
		e.unfit("an async iterable that was not read with collectPages or for await", "[AsyncIterable]")
	case isPlain || !e.instead(object, w.call(w.library("data").Get("plain"), object)):
		e.properties(object)
	}
}

// instead writes a substitute for an object, and reports whether it is another value than the object.
func (e *encoder) instead(object, substitute goja.Value) bool {
	if substitute != object {
		e.encode(substitute)
	}
	return substitute != object
}

// promise writes the value of a settled promise in a result. Any other promise cannot be written.
func (e *encoder) promise(promise *goja.Promise) {
	switch {
	case e.purpose != forResult || promise.State() == goja.PromiseStatePending:
		e.unfit("a promise that was not awaited", "[Promise: await it first]")
	case promise.State() == goja.PromiseStateRejected:
		panic(promise.Result())
	default:
		e.promised = true
		delete(e.world.promises.masks, promise)
		e.encode(promise.Result())
	}
}

func (e *encoder) array(array *goja.Object) {
	e.out = append(e.out, '[')
	for i := range array.Get("length").ToInteger() {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		e.encode(array.GetIdx(i))
	}
	e.out = append(e.out, ']')
}

func (e *encoder) properties(object *goja.Object) {
	keys := object.Keys()
	attached := e.purpose == forResult && slices.Contains(keys, "mimeType") && e.attach(object)
	outerKey, first := e.key, true
	e.out = append(e.out, '{')
	for _, key := range keys {
		value := object.Get(key)
		if value == nil || goja.IsUndefined(value) && e.purpose != forConsole || e.purpose == forResult && isCallable(value) {
			e.undefined = e.undefined || goja.IsUndefined(value)
			continue
		}
		if attached && key == "data" {
			value = e.world.vm.ToValue("(attached)")
		}
		if !first {
			e.out = append(e.out, ',')
		}
		first, e.key = false, key
		e.text(key)
		e.out = append(e.out, ':')
		e.encode(value)
	}
	e.key = outerKey
	e.out = append(e.out, '}')
}

// attach takes an image or audio block out of the text.
func (e *encoder) attach(block *goja.Object) bool {
	media := wire.Media{Type: property(block, "type"), MIMEType: property(block, "mimeType"), Data: property(block, "data")}
	if !media.Valid() {
		return false
	}
	e.media = append(e.media, media)
	e.mediaBytes += len(media.Data) + len(media.MIMEType) + 64 // and the rest of its frame
	return true
}

func isCallable(value goja.Value) bool {
	_, ok := goja.AssertFunction(value)
	return ok
}
