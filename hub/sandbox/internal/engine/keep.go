package engine

import (
	"github.com/dop251/goja"

	"speedwave/hub/mcpwire"
	"speedwave/hub/sandbox/internal/wire"
)

// keep sends a value to the hub, which holds it for later scripts.
func (w *world) keep(call goja.FunctionCall) goja.Value {
	e := encoder{world: w, purpose: forArguments, out: wire.CallHead("", "keep")}
	if thrown := w.vm.Try(func() { e.encode(call.Argument(0)) }); thrown != nil {
		return w.rejected(thrown.Value())
	}
	if e.junk != "" { // a later script would take it for data
		w.notices.addGap("The kept value holds " + e.junk + ", which JavaScript made of a missing value or an object.")
	}
	return w.request(request{tool: "keep"}, wire.Call, e.out)
}

func (w *world) kept(call goja.FunctionCall) goja.Value {
	return w.request(request{tool: "kept", reads: true}, wire.Call, mcpwire.AppendQuoted(wire.CallHead("", "kept"), call.Argument(0).String()))
}

// A standIn is the result of a call that a dry run has not sent. Each of its members is a stand-in too, so that a script
// which only reports or passes on its results goes on, and all of its writes are listed.
type standIn struct {
	world *world
	tool  string
}

func (s *standIn) Get(name string) goja.Value {
	w := s.world
	switch name {
	case "then", "constructor":
		return nil
	case "toJSON", "toString", "valueOf":
		return w.vm.ToValue(func() string { return wire.NotSent })
	}
	notice := "The script needs the result of " + s.tool + ", which a dry run does not have. From there on, a real run may make other calls."
	if !w.toldOfStandIns[s.tool] {
		w.toldOfStandIns[s.tool] = true
		w.notices.add(notice)
	}
	return w.vm.NewDynamicObject(s)
}

func (*standIn) Set(string, goja.Value) bool { return true }
func (*standIn) Has(string) bool             { return false }
func (*standIn) Delete(string) bool          { return true }
func (s *standIn) Keys() []string {
	s.Get("") // a spread needs the result too
	return nil
}
