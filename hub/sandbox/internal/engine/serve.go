// Package engine is the inside of a sandbox child: the world that a script
// sees, and the event loop that runs it.
//
// Everything happens on one goroutine. Each script gets a new runtime, made
// while the child is idle. Globals are created when first read, so a script
// pays only for what it uses; those that are simpler in JavaScript are in lib.
package engine

import (
	"encoding/json"
	"os"
	"runtime/debug"
	"time"

	"speedwave/hub/sandbox/internal/wire"
	"speedwave/hub/timezone"
)

// restAfter is how long a child is idle before it gives its garbage back.
const restAfter = time.Second

// Serve runs the scripts that arrive on in, until that ends or the child retires.
func Serve(in, out *os.File) {
	hub := newLink(in, out)
	var objects surface
	memory := newHeap()
	for {
		next := newWorld(hub)
		next.surface = objects
		code, err := next.awaitScript()
		if err != nil {
			return
		}
		objects = next.surface
		end := next.run(code)
		if next.broken || memory.grewLarge() {
			end.ID = wire.Retiring
		}
		hub.Queue(end)
		if hub.Flush() != nil || end.ID == wire.Retiring {
			return
		}
		memory.collectIfDue()
	}
}

// awaitScript returns the next script. It applies a new surface, and drops late replies to the script before.
func (w *world) awaitScript() (string, error) {
	for {
		if !w.hub.ready(restAfter) {
			debug.FreeOSMemory()
		}
		frame, err := w.hub.receive()
		switch {
		case err != nil, frame.Kind == wire.Script:
			return string(frame.Body), err
		case frame.Kind == wire.Literals:
			err = json.Unmarshal(frame.Body, &w.meanings)
		case frame.Kind == wire.Surface:
			var setting wire.Setting
			err = json.Unmarshal(frame.Body, &setting)
			w.surface = setting.Objects
			time.Local = timezone.Load(setting.TimeZone) // the engine knows no other zone
		}
		if err != nil {
			return "", err
		}
	}
}
