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
	objects := newSurface(nil)
	memory := newHeap()
	for {
		next := newWorld(hub)
		code, err := awaitScript(hub, &objects, &next.meanings)
		if err != nil {
			return
		}
		end := next.run(code, objects)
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
func awaitScript(hub *link, objects **surface, meanings *wire.Meanings) (string, error) {
	for {
		if !hub.ready(restAfter) {
			debug.FreeOSMemory()
		}
		frame, err := hub.receive()
		if err != nil {
			return "", err
		}
		switch frame.Kind {
		case wire.Script:
			return string(frame.Body), nil
		case wire.Literals:
			if err := json.Unmarshal(frame.Body, meanings); err != nil {
				return "", err
			}
		case wire.Surface:
			var setting wire.Setting
			if err := json.Unmarshal(frame.Body, &setting); err != nil {
				return "", err
			}
			*objects = newSurface(setting.Objects)
			time.Local = timezone.Load(setting.TimeZone) // the engine knows no other zone
		}
	}
}
