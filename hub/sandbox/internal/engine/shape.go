package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// lastShape describes the result of the latest call, or returns "". Few tools declare their result, so a model has to
// guess it, and would otherwise spend a turn on looking.
func (w *world) lastShape() string {
	last := w.requests.latest
	if last.value == nil || last.tool == "mask" {
		return ""
	}
	shape := fmt.Sprintf("%s returned %s.", last.tool, shapeOf(last.value, shapeDepth))
	if w.script.Calls("batch") {
		return "batch gives {results, errors}. " + shape
	}
	return shape
}

const shapeDepth = 3

// shapeOf names the keys of a value, down to a depth, and none of its data.
func shapeOf(value goja.Value, depth int) string {
	const room = 200
	object, isObject := value.(*goja.Object)
	switch {
	case value == nil || goja.IsUndefined(value) || goja.IsNull(value):
		return "null"
	case goja.IsString(value):
		return "a string"
	case goja.IsNumber(value):
		return "a number"
	case goja.IsBigInt(value):
		return "a BigInt"
	case !isObject:
		return "a boolean"
	case depth == 0:
		return "…"
	case object.ClassName() == "Array":
		if object.GetIdx(0) == nil {
			return "[]"
		}
		return "[" + shapeOf(object.GetIdx(0), depth-1) + ", …]"
	}
	var keys []string
	size := 0
	all := object.Keys()
	// One member is described too, as scripts mostly want what is in it: the only one, or else the first list.
	inner := slices.IndexFunc(all, func(key string) bool {
		member, ok := object.Get(key).(*goja.Object)
		return len(all) == 1 || ok && member.ClassName() == "Array"
	})
	for i, key := range all {
		if size += len(key) + len(", "); size > room {
			keys = append(keys, "…")
			break
		}
		if i == inner && depth == shapeDepth {
			key += ": " + shapeOf(object.Get(key), depth-1)
		}
		keys = append(keys, key)
	}
	return "{" + strings.Join(keys, ", ") + "}"
}
