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

// compiled holds the code of ours that any script of this child has run. A program has no state, so they can share it.
var compiled = map[string]*goja.Program{}

func (w *world) runOurs(name, code string) goja.Value {
	if compiled[name] == nil {
		compiled[name] = goja.MustCompile(name, code, true)
	}
	return must(w.vm.RunProgram(compiled[name]))
}

// library returns the exports of a file of lib, which it runs once per script.
func (w *world) library(name string) *goja.Object {
	if w.libraries[name] == nil {
		code := inPlace(must(files.ReadFile("lib/" + name + ".js")))
		w.libraries[name] = w.call(w.runOurs(name, code), w.natives()).(*goja.Object)
	}
	return w.libraries[name]
}

// natives are what the libraries need from Go. Scripts never see this object.
func (w *world) natives() goja.Value {
	return w.vm.ToValue(map[string]any{
		"library":    w.library,
		"show":       func(call goja.FunctionCall) goja.Value { return w.vm.ToValue(w.show(call.Argument(0))) },
		"print":      w.print,
		"gap":        w.notices.addGap,
		"withdraw":   w.notices.withdraw,
		"follow":     w.follow,
		"decoded":    w.junk.learn,
		"encodeUTF8": func(text string) goja.ArrayBuffer { return w.vm.NewArrayBuffer([]byte(text)) },
		"decodeUTF8": w.decodeUTF8,
		"parseURL":   w.parseURL,
		"localeData": w.localeData,
		"zoneAt":     w.zoneAt,
		"localZone":  time.Local.String(),
		"collator":   w.collator,
	})
}

func (w *world) decodeUTF8(buffer goja.ArrayBuffer) string {
	text := strings.Map(func(r rune) rune { return r }, string(buffer.Bytes())) // which replaces each bad byte
	w.junk.learn(text)
	return text
}

// print sends a line at once, so that it survives if the script is killed.
func (w *world) print(line string) {
	if w.consoleBytes += len(line) + wire.EntryOverhead; w.consoleBytes > wire.MaxConsoleBytes {
		panic(fault.New(fault.LimitExceeded, "The script wrote more than %d MB to the console. Log less, and return a summary.", wire.MaxConsoleBytes>>20))
	}
	w.hub.Queue(wire.Frame{Kind: wire.Console, Body: []byte(line)})
	check(w.hub.Flush())
}
