package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"speedwave/hub/text"
)

// sort is a merge sort, which calls the comparison a third less often than the engine's sort in place. Unlike that one,
// it takes -0 for equal.
func (w *world) sort(_ string, call goja.FunctionCall, standard goja.Value) goja.Value {
	d, found := denseOf(call.This)
	if !found || !isCallable(call.Argument(0)) {
		return w.callOn(call.This, standard, call.Arguments...)
	}
	items, order := slices.Clone(*d.items), make([]int32, len(*d.items))
	for i := range order {
		order[i] = int32(i)
	}
	precedes := byDifferences(call.Argument(0), items)
	if precedes == nil {
		precedes = w.byCalling(call.Argument(0), items)
	}
	mergeSort(order, make([]int32, len(order)/2), precedes)
	d, found = denseOf(call.This) // the comparison may have changed the array
	for to, from := range order {
		if found && to < len(*d.items) {
			(*d.items)[to] = items[from]
		} else {
			check(call.This.(*goja.Object).Set(strconv.Itoa(to), items[from]))
		}
	}
	return call.This
}

// An ordering reports whether the item at one index must go before the item at an earlier one.
type ordering func(later, earlier int32) bool

func (w *world) byCalling(comparison goja.Value, items []goja.Value) ordering {
	compare, pair := w.direct(comparison), make([]goja.Value, 2)
	return func(later, earlier int32) bool {
		if pair[0], pair[1] = items[later], items[earlier]; goja.IsUndefined(pair[0]) || goja.IsUndefined(pair[1]) {
			return !goja.IsUndefined(pair[0])
		}
		return compare(goja.FunctionCall{This: goja.Undefined(), Arguments: pair}).ToFloat() < 0
	}
}

const memberPath = `(\w+)((?:\.\w+|\[(?:0|[1-9]\d{0,8})\])*)`

var (
	arrow      = text.Pattern(`^\(\s*(\w+)\s*,\s*(\w+)\s*\)\s*=>(.*)$`)
	difference = text.Pattern(`^\s*` + memberPath + `\s*-\s*` + memberPath + `\s*$`)
)

// byDifferences reads the numbers once, for a comparison such as (a, b) => b.sum - a.sum || a.id - b.id. It returns nil
// for any other, and if one of the values is no number.
func byDifferences(comparison goja.Value, items []goja.Value) ordering {
	const worthwhile = 32
	if len(items) < worthwhile {
		return nil
	}
	function := arrow().FindStringSubmatch(comparison.String())
	if function == nil {
		return nil
	}
	var columns [][]float64
	for term := range strings.SplitSeq(function[3], "||") {
		sides := difference().FindStringSubmatch(term)
		if sides == nil || sides[2] != sides[4] {
			return nil
		}
		sign := map[[2]string]float64{{function[1], function[2]}: 1, {function[2], function[1]}: -1}[[2]string{sides[1], sides[3]}]
		path, column := strings.FieldsFunc(sides[2], func(r rune) bool { return strings.ContainsRune(".[]", r) }), make([]float64, len(items))
		for i, value := range items {
			for _, name := range path {
				object, isObject := value.(*goja.Object)
				if !isObject {
					return nil
				}
				value = object.Get(name)
			}
			if sign == 0 || !goja.IsNumber(value) {
				return nil
			}
			column[i] = sign * value.ToFloat()
		}
		columns = append(columns, column)
	}
	return func(later, earlier int32) bool {
		for _, column := range columns {
			if d := column[later] - column[earlier]; d < 0 || d > 0 { // NaN is neither
				return d < 0
			}
		}
		return false
	}
}

func mergeSort(items, spare []int32, precedes ordering) {
	half := len(items) / 2
	if half == 0 {
		return
	}
	mergeSort(items[:half], spare, precedes)
	mergeSort(items[half:], spare, precedes)
	if half >= 16 && !precedes(items[half], items[half-1]) { // lists often come sorted
		return
	}
	left, right := spare[:copy(spare, items[:half])], items[half:]
	for i := 0; len(left) > 0; i++ {
		if len(right) > 0 && precedes(right[0], left[0]) {
			items[i], right = right[0], right[1:]
		} else {
			items[i], left = left[0], left[1:]
		}
	}
}

// direct returns a function's own entry, which throws as the engine does and spares each call a frame.
func (w *world) direct(function goja.Value) func(goja.FunctionCall) goja.Value {
	if entry, ok := function.Export().(func(goja.FunctionCall) goja.Value); ok {
		return entry
	}
	return func(call goja.FunctionCall) goja.Value { return w.callOn(call.This, function, call.Arguments...) }
}
