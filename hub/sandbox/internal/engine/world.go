package engine

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/sandbox/internal/source"
	"speedwave/hub/sandbox/internal/wire"
)

// world is the runtime of one script, with all that the script has started.
type world struct {
	vm       *goja.Runtime
	hub      *link
	surface  surface
	script   *source.Script
	meanings wire.Meanings

	builtins       *goja.Object // the engine's own global object, out of the script's reach
	objectProto    *goja.Object
	libraries      map[string]*goja.Object
	workers        map[*goja.Object]*worker
	faults         map[*goja.Object]*fault.Error // the errors that carry a code of ours
	lastMiss       miss
	toldOfStandIns map[string]bool // by tool
	steady         steadyText
	requests       requests
	timers         timers
	notices        notices
	promises       promises
	trails         trails
	junk           junk
	tokens         tokens
	consoleBytes   int
	returned       bool // the script has its value; only calls in flight remain
	broken         bool // the engine panicked, so its shared state is suspect
}

func newWorld(hub *link) *world {
	vm := goja.New()
	w := &world{
		vm: vm, hub: hub,
		builtins:       vm.GlobalObject(),
		objectProto:    vm.NewObject().Prototype(),
		libraries:      map[string]*goja.Object{},
		workers:        map[*goja.Object]*worker{},
		faults:         map[*goja.Object]*fault.Error{},
		toldOfStandIns: map[string]bool{},
		requests:       requests{open: map[uint32]request{}},
		notices:        newNotices(),
	}
	vm.SetMaxCallStackSize(wire.MaxCallDepth)
	vm.SetPromiseRejectionTracker(w.notices.trackRejection)
	w.disarm("Function", "() => {}")
	w.disarm("AsyncFunction", "async () => {}")
	w.amendLiterals()
	w.watchPromises()
	vm.SetGlobalObject(vm.NewDynamicObject(&globals{world: w, values: map[string]goja.Value{}}))
	return w
}

// run runs a script and returns the frame that ends it.
func (w *world) run(code string) (end wire.Frame) {
	if failure := w.attempt(func() { end = w.evaluate(code) }); failure != nil {
		end = wire.Frame{Kind: wire.Failure, Body: wire.FailureBody(failure)}
	}
	if !w.broken && w.attempt(w.sendNotices) != nil {
		const notice = "A promise that the script did not await failed with a value that cannot be shown."
		w.hub.Queue(wire.Frame{Kind: wire.Notice, ID: wire.Gap, Body: []byte(notice)})
	}
	return end
}

func (w *world) evaluate(code string) wire.Frame {
	var failure *fault.Error
	w.script, failure = source.Compile(code, source.Setting{IsObject: w.surface.has, Meanings: w.meanings})
	if failure != nil {
		panic(failure)
	}
	if w.script.HasGenerators { // they are costly to set up, and only a script's own text can make one
		w.disarm("GeneratorFunction", "(function* () {})")
	}
	w.guardAllPredicates()
	w.amendNamed("Array", "sort", w.sort)
	w.amendNamed("Array", "shift", w.shift)
	w.amendNamed("Array", "unshift", w.unshift)
	if len(w.meanings.Texts) > 0 {
		w.watchTokens()
	}
	for _, literal := range w.script.Literals {
		w.junk.learn(literal)
	}
	outcome := w.call(must(w.vm.RunProgram(w.script.Program)), w.scriptHooks()...).Export().(*goja.Promise)
	for outcome.State() == goja.PromiseStatePending {
		w.step()
	}
	if outcome.State() == goja.PromiseStateRejected {
		panic(outcome.Result())
	}
	w.returned = true
	lateRead := w.requests.firstRead()
	if w.requests.inFlight > 0 {
		w.hub.Queue(wire.Frame{Kind: wire.Returned})
	}
	for w.requests.inFlight > 0 {
		w.receiveReply()
	}
	if n := len(w.timers.pending); n > 0 {
		w.notices.add(fmt.Sprintf("Timers still pending when the script returned were dropped (%d). Await any work that must finish.", n))
	}
	end := w.result(outcome.Result(), lateRead)
	w.promises.checkMasks()
	return end
}

// step waits for one reply or timer, and runs all that follows from it.
func (w *world) step() {
	switch {
	case len(w.timers.pending) > 0:
		wait := time.Until(w.timers.pending[0].due)
		if (wait > 0 || w.requests.inFlight > 0) && w.hub.ready(max(0, wait)) {
			w.receiveReply()
		} else if !time.Now().Before(w.timers.pending[0].due) {
			w.timers.fireNext()
		}
	case w.requests.inFlight > 0:
		w.receiveReply()
	default:
		panic(fault.New(fault.ScriptError, "The script awaits a promise that can never settle: no call or timer is pending. Check that each new Promise is resolved."))
	}
}

// result encodes the script's value. lateRead names a tool that was still reading when the script returned.
func (w *world) result(value goja.Value, lateRead string) wire.Frame {
	e := encoder{world: w, purpose: forResult}
	defer func() {
		if lateRead != "" && !e.promised {
			w.notices.add("The script returned before a call of " + lateRead +
				" had ended, so its value may lack what follows from that. Await each call.")
		}
	}()
	if goja.IsString(value) {
		text := value.String()
		if len(text) > wire.MaxValueBytes {
			panic(errTooLarge(forResult))
		}
		return wire.Frame{Kind: wire.Text, Body: []byte(text)}
	}
	if goja.IsUndefined(value) && w.consoleBytes == 0 {
		w.notices.add(strings.TrimSpace("The script returned no value. To see one, end with return and the value. " + w.lastShape()))
	}
	e.encode(value)
	if e.undefined && !goja.IsUndefined(value) && len(bytes.Trim(e.out, "[]{},nul")) == 0 {
		w.notices.add(strings.TrimSpace("The returned value holds only undefined. Check the names of the properties that it reads. " + w.lastShape()))
	}
	for _, media := range e.media {
		w.hub.Queue(wire.Frame{Kind: wire.Attachment, Body: mcpwire.JSON(media)})
	}
	return wire.Frame{Kind: wire.Value, Body: e.out}
}

// attempt runs f and reports how it failed.
//
// As in the engine, failures travel as panics. A JavaScript value can be caught
// by the script; a *fault.Error passes through its catch and finally blocks.
func (w *world) attempt(f func()) (failure *fault.Error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *fault.Error:
			failure = cause
		case *goja.StackOverflowError:
			failure = fault.New(fault.LimitExceeded, "Maximum call stack size exceeded: calls may nest %d deep. Look for endless recursion.", wire.MaxCallDepth)
		default:
			w.broken = true
			failure = fault.New(fault.ScriptError, "The JavaScript engine failed (%v). Write that step in another way.", cause)
		}
	}()
	if thrown := w.vm.Try(f); thrown != nil {
		w.notices.fatal = thrown.Value()
		if w.vm.Try(func() { failure = w.explain(thrown.Value()) }) != nil {
			failure = fault.New(fault.ScriptError, "The script threw a value that cannot be shown.")
		}
	}
	return failure
}

// OutOfMemory is the failure of a script that needs more than it may have.
func OutOfMemory() *fault.Error {
	return fault.New(fault.LimitExceeded, "The script ran out of memory; the limit is %d MB. Work page by page, and keep only the fields that you need.", wire.MaxMemoryBytes>>20)
}

// call calls a JavaScript function, and lets what that throws pass.
func (w *world) call(function goja.Value, args ...goja.Value) goja.Value {
	return w.callOn(goja.Undefined(), function, args...)
}

func (w *world) callOn(this, function goja.Value, args ...goja.Value) goja.Value {
	callable, ok := goja.AssertFunction(function)
	if !ok {
		panic(w.vm.NewTypeError("A built-in that the sandbox needs was replaced by something that is not a function"))
	}
	return must(callable(this, args...))
}

// function returns a JavaScript function of that name.
func (w *world) function(name string, f any) *goja.Object {
	function := w.vm.ToValue(f).(*goja.Object)
	check(function.DefineDataProperty("name", w.vm.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	return function
}

// check throws an error of the engine on to the script.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
