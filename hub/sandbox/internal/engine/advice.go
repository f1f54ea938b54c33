package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// substitute says what to use for a global of Node.js, browsers, a library or Python.
func substitute(name string) string {
	switch name {
	case "setInterval", "clearInterval":
		return "Use a loop with await sleep(ms)."
	case "setImmediate", "queueMicrotask":
		return "Use await sleep(0), or Promise.resolve().then(f)."
	case "delay", "wait":
		return "Use await sleep(ms)."
	case "Buffer", "Blob":
		return "For base64 use new TextEncoder().encode(text).toBase64() and new TextDecoder().decode(Uint8Array.fromBase64(data))."
	case "performance":
		return "Use Date.now()."
	case "crypto":
		return "There is no hashing; for an id, use Math.random()."
	case "AbortController", "AbortSignal":
		return "A call cannot be aborted; timeout_ms limits the whole script."
	case "window", "self", "global", "document", "localStorage":
		return "This is neither a browser nor Node.js, and nothing persists between scripts."
	case "module", "exports":
		return "A script is not a module: return the result."
	case "Temporal", "moment", "dayjs":
		return "Use Date and Intl.DateTimeFormat."
	case "_", "lodash":
		return "There are no libraries. Use Object.groupBy, Set and the methods of arrays."
	case "pLimit", "pMap":
		return "There are no libraries. Use batch: calls beyond the limit wait their turn."
	case "print", "True", "False", "None":
		return "Scripts are JavaScript: use console.log, true, false and null."
	case "search_tools", "searchTools", "execute_code":
		return "It is a tool of its own: call it outside the script."
	case "callTool", "call_tool", "callMCPTool":
		return "Each service is a global object: write await service.method({…})."
	}
	return ""
}

// adviceFor adds the likely cause to those messages of the engine that hide it.
func (w *world) adviceFor(message string) string {
	says := func(phrase string) bool { return strings.Contains(message, phrase) }
	switch {
	case says("before initialization"):
		return "a variable is read before its declaration; one that is named like a global hides that global"
	case says("Cannot mix BigInt"):
		return "integers beyond 2^53 are BigInt; convert one side with BigInt() or Number()"
	case says("has no member 'json'"), says(`"[object Object]" is not valid JSON`):
		return strings.TrimRight("results are parsed already. "+w.lastShape(), ". ")
	case says("Value is not an object"), says("Not a function"):
		return "what is called there is not a function"
	case !says("not iterable") && !says("has no member") && !says("Cannot read property") && !says("not object coercible") && !says("Cannot convert undefined"):
		return ""
	}
	// What remains is a value of another shape than the script expects.
	var causes []string
	if says("not iterable") {
		causes = append(causes, "is an await missing?")
		if w.libraries["paging"] != nil {
			causes = append(causes, "paginate is read with for await.")
		}
	}
	if w.libraries["batch"] != nil {
		causes = append(causes, "batch gives {results, errors}.")
	}
	if shape := w.lastShape(); shape != "" {
		causes = append(causes, shape)
	}
	return strings.TrimSuffix(strings.Join(causes, " "), ".")
}

// lastShape tells what the latest call returned. Few tools declare that, so a
// model has to guess, and would spend a turn on looking.
func (w *world) lastShape() string {
	last := w.requests.latest
	if last.value == nil || last.tool == "mask" {
		return ""
	}
	return fmt.Sprintf("%s returned %s.", last.tool, shapeOf(last.value, shapeDepth))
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
	case goja.IsNumber(value) || goja.IsBigInt(value):
		return "a number"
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
	// What a script wants is mostly inside: in the only member, or the first list.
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
