package engine

import (
	"math"
	"math/big"

	"github.com/dop251/goja"

	"speedwave/hub/sandbox/internal/source"
)

var hooks = [...]func(*world, goja.FunctionCall) goja.Value{
	source.Joined:   (*world).joined,
	source.Widened:  (*world).widened,
	source.Tested:   (*world).tested,
	source.Each:     (*world).each,
	source.Started:  (*world).started,
	source.Finished: (*world).finished,
	source.Steadied: (*world).steadied,
	source.Text:     (*world).text,
	source.Same:     func(_ *world, call goja.FunctionCall) goja.Value { return call.Argument(0) },
}

// scriptHooks returns the arguments of the script's function.
func (w *world) scriptHooks() []goja.Value {
	var values []goja.Value
	for _, h := range w.script.Hooks {
		values = append(values, w.vm.ToValue(func(call goja.FunctionCall) goja.Value { return hooks[h](w, call) }))
	}
	return values
}

// widened is the hook [source.Widened].
func (w *world) widened(call goja.FunctionCall) goja.Value {
	value := call.Argument(0)
	if goja.IsNumber(value) && !goja.IsInfinity(value) && value.ToFloat() == math.Trunc(value.ToFloat()) {
		whole, _ := big.NewFloat(value.ToFloat()).Int(nil)
		return w.vm.ToValue(whole)
	}
	return value
}

// text is the hook [source.Text].
func (w *world) text(call goja.FunctionCall) goja.Value {
	if value := call.Argument(0); goja.IsString(value) {
		return value
	}
	return w.call(w.runOurs("template hook", "(value) => `${value}`"), call.Argument(0))
}
