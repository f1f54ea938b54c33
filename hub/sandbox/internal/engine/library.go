package engine

import (
	"embed"
	"strings"
	"time"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/wire"
)

// Each file of lib is a function that takes the natives and returns its exports.
//
//go:embed lib
var files embed.FS

// compiled holds the libraries that any script of this child has used. A
// program has no state, so they can share it.
var compiled = map[string]*goja.Program{}

// library returns the exports of a file of lib, which it runs once per script.
func (w *world) library(name string) *goja.Object {
	if exports := w.libraries[name]; exports != nil {
		return exports
	}
	if compiled[name] == nil {
		compiled[name] = goja.MustCompile(name, string(must(files.ReadFile("lib/"+name+".js"))), true)
	}
	exports := w.call(must(w.vm.RunProgram(compiled[name])), w.vm.NewDynamicObject(natives{w})).(*goja.Object)
	w.libraries[name] = exports
	return exports
}

// natives are what the libraries need from Go. Scripts never see this object.
type natives struct{ world *world }

func (n natives) Get(name string) goja.Value {
	w := n.world
	var function any
	switch name {
	case "library":
		function = w.library
	case "show":
		function = func(call goja.FunctionCall) goja.Value { return w.vm.ToValue(w.show(call.Argument(0))) }
	case "print":
		function = w.print
	case "gap":
		function = w.notices.addGap
	case "withdraw":
		function = w.notices.withdraw
	case "follow":
		function = w.follow
	case "decoded":
		function = w.junk.learn
	case "encodeUTF8":
		function = func(text string) goja.ArrayBuffer { return w.vm.NewArrayBuffer([]byte(text)) }
	case "decodeUTF8":
		function = func(buffer goja.ArrayBuffer) string {
			text := strings.Map(func(r rune) rune { return r }, string(buffer.Bytes()))
			w.junk.learn(text)
			return text
		}
	case "parseURL":
		function = w.parseURL
	case "localeData":
		function = w.localeData
	case "zoneAt":
		function = w.zoneAt
	case "localZone":
		return w.vm.ToValue(time.Local.String())
	case "collator":
		function = w.collator
	default:
		return nil
	}
	return w.vm.ToValue(function)
}

func (natives) Set(string, goja.Value) bool { return false }
func (natives) Has(string) bool             { return true }
func (natives) Delete(string) bool          { return false }
func (natives) Keys() []string              { return nil }

// print sends a line at once, so that it survives if the script is killed.
func (w *world) print(line string) {
	if w.consoleBytes += len(line) + wire.EntryOverhead; w.consoleBytes > wire.MaxConsoleBytes {
		panic(fault.New(fault.LimitExceeded, "The script wrote more than %d MB to the console. Log less, and return a summary.", wire.MaxConsoleBytes>>20))
	}
	w.hub.Queue(wire.Frame{Kind: wire.Console, Body: []byte(line)})
	check(w.hub.Flush())
}
