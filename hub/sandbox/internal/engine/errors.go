package engine

import (
	"fmt"
	"strings"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/source"
)

// newError returns the Error that a script catches for a failure.
func (w *world) newError(failure *fault.Error) *goja.Object {
	return w.newErrorOf("Error", failure)
}

func (w *world) newErrorOf(class string, failure *fault.Error) *goja.Object {
	object := w.standardError(class, failure.Message)
	check(object.Set("code", string(failure.Code)))
	check(object.Set("retryable", failure.Retryable))
	if failure.Suggestion != "" {
		check(object.Set("suggestion", failure.Suggestion))
	}
	if failure.Signature != "" {
		check(object.Set("signature", failure.Signature))
	}
	w.faults[object] = failure
	return object
}

func (w *world) standardError(class, message string) *goja.Object {
	return must(w.vm.New(w.builtins.Get(class), w.vm.ToValue(message)))
}

// explain turns what a script threw into its failure. Only an error from newError keeps its code, so a script cannot
// make one up.
func (w *world) explain(thrown goja.Value) *fault.Error {
	object, _ := thrown.(*goja.Object)
	if known := w.faults[object]; known != nil {
		failure := *known
		failure.Message = property(object, "message") // the script may have added to it
		return &failure
	}
	if object == nil || object.ClassName() != "Error" {
		if goja.IsString(thrown) && thrown.String() != "" {
			return fault.New(fault.ScriptError, "%s", thrown.String())
		}
		return fault.New(fault.ScriptError, "The script threw %s", w.inspect(thrown))
	}

	name, message := property(object, "name"), property(object, "message")
	if miss := w.lastMiss; miss.object != nil && name == "TypeError" && message == "Object has no member '"+miss.method+"'" {
		return miss.object.unknownMethod(miss.method)
	}
	// The engine says undefined for null too, which hides a nullable field.
	if strings.HasPrefix(message, "Cannot read property") && strings.HasSuffix(message, " of undefined") {
		message += " or null"
	}
	switch {
	case message == "":
		message = name
	case name != "Error":
		message = name + ": " + message
	}
	if name == "TypeError" || name == "ReferenceError" || name == "RangeError" || name == "SyntaxError" {
		if near := w.origin(object); near != "" && !strings.Contains(near, property(object, "message")) {
			message += ", near: " + near
		}
	}
	// A value of another shape than the script expects ends in one of these, the second from JSON.parse.
	if shape := w.lastShape(); shape != "" && (name == "TypeError" || name == "SyntaxError") {
		message += " (" + strings.TrimSuffix(shape, ".") + ")"
	}
	for _, key := range [...]string{"cause", "errors"} {
		if detail := object.Get(key); detail != nil && !goja.IsUndefined(detail) {
			message += fmt.Sprintf("; %s: %s", key, w.show(detail))
		}
	}
	return fault.New(fault.ScriptError, "%s", message)
}

// origin returns the script's code at the place where an error was made.
func (w *world) origin(thrown *goja.Object) string {
	_, position, found := strings.Cut(property(thrown, "stack"), source.FileName+":")
	var line, column int
	if _, err := fmt.Sscanf(position, "%d:%d", &line, &column); !found || err != nil {
		return ""
	}
	return w.script.Excerpt(line, column)
}

// property returns a property as text, or "" if there is none.
func property(object *goja.Object, name string) string {
	if value := object.Get(name); value != nil && !goja.IsUndefined(value) {
		return value.String()
	}
	return ""
}
