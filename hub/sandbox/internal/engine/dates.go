package engine

import (
	"time"

	"speedwave/hub/text"

	"github.com/dop251/goja"
)

// amendDate returns the global Date. The engine leaves it to Go which moment is meant by a local time that the clocks
// skip or repeat, and Go may answer a missing midnight with the day before. So whatever takes one is corrected.
func (w *world) amendDate(standard *goja.Object) goja.Value {
	prototype := w.prototypeOf("Date")
	for _, method := range [...]string{"toLocaleString", "toLocaleDateString", "toLocaleTimeString"} {
		w.delegate(prototype, method, "dates")
	}
	if time.Local == time.UTC {
		return standard
	}
	getTime, setTime, parse, utc := prototype.Get("getTime"), prototype.Get("setTime"), standard.Get("parse"), standard.Get("UTC")
	construct, _ := goja.AssertConstructor(standard)

	for _, field := range [...]string{"FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"} {
		setUTC := prototype.Get("setUTC" + field)
		w.replace(prototype, "set"+field, func(call goja.FunctionCall) goja.Value {
			if before := w.callOn(call.This, getTime); !goja.IsNaN(before) {
				w.callOn(call.This, setTime, w.vm.ToValue(before.ToInteger()+offsetAt(before.ToInteger())))
			}
			return w.callOn(call.This, setTime, w.fromLocal(w.callOn(call.This, setUTC, call.Arguments...)))
		})
	}
	parseLocally := func(text goja.Value) goja.Value {
		parsed := w.call(parse, text)
		if at := parsed.ToInteger(); offsetAt(at-day) == offsetAt(at+day) || namesZone().MatchString(text.String()) {
			return parsed
		}
		for _, suffix := range [...]string{"Z", " UTC"} {
			if clock := w.call(parse, w.vm.ToValue(text.String()+suffix)); !goja.IsNaN(clock) {
				return w.fromLocal(clock)
			}
		}
		return parsed
	}
	w.replace(standard, "parse", func(call goja.FunctionCall) goja.Value { return parseLocally(call.Argument(0)) })
	date := w.vm.ToValue(w.vm.NewProxy(standard, &goja.ProxyTrapConfig{
		Construct: func(_ *goja.Object, args []goja.Value, class *goja.Object) *goja.Object {
			if len(args) > 1 {
				args = []goja.Value{w.fromLocal(w.call(utc, args...))}
			} else if len(args) == 1 && goja.IsString(args[0]) {
				args = []goja.Value{parseLocally(args[0])}
			}
			return must(construct(class, args...))
		},
	}))
	// The engine's instanceof does not see through a proxy.
	check(standard.DefineDataPropertySymbol(goja.SymHasInstance, w.vm.ToValue(func(call goja.FunctionCall) goja.Value {
		return w.callOn(call.This.ToObject(w.vm).Get("prototype"), w.objectProto.Get("isPrototypeOf"), call.Argument(0))
	}), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	define(prototype, "constructor", date)
	return date
}

// namesZone matches a date that is not local: one with a zone or an offset, or an ISO date alone.
var namesZone = text.Pattern(`(?i)\d\s*z\b|\b(gmt|utc?|[ecmp][sd]t)\b|:[\d.]+\s*[+-]\d|^\d{4}(-\d\d){0,2}$`)

const day = 24 * 60 * 60 * 1000

// fromLocal returns the moment at which the local clock shows what a clock in UTC shows at the given one. As the
// language says, the offset from before a change of the clocks holds, unless that time exists only after it.
func (w *world) fromLocal(clock goja.Value) goja.Value {
	if goja.IsNaN(clock) {
		return clock
	}
	shown := clock.ToInteger()
	before, after := offsetAt(shown-day), offsetAt(shown+day)
	if before != after && offsetAt(shown-before) != before && offsetAt(shown-after) == after {
		return w.vm.ToValue(shown - after)
	}
	return w.vm.ToValue(shown - before)
}

// offsetAt returns how far the local clock is ahead of UTC at a moment. Both are in milliseconds.
func offsetAt(moment int64) int64 {
	_, seconds := time.UnixMilli(moment).Zone()
	return int64(seconds) * 1000
}
