// Package engine is the inside of a sandbox child: the world that a script
// sees, and the event loop that runs it.
//
// Everything happens on one goroutine. Each script gets a new runtime, made
// while the child is idle. Globals are created when first read, so a script
// pays only for what it uses; those that are simpler in JavaScript are in lib.
package engine

import (
	"encoding/json"
	"errors"
	"os"
	"runtime/debug"
	"time"

	"golang.org/x/sys/unix"

	"speedwave/hub/sandbox/internal/wire"
)

// restAfter is how long a child is idle before it gives its garbage back.
const restAfter = time.Second

// link is the child's end of the pipes.
type link struct {
	*wire.Writer
	in *wire.Reader
	fd int32
}

// ready flushes the output and waits up to patience for a frame.
func (l *link) ready(patience time.Duration) bool {
	if l.in.Buffered() {
		return true
	}
	_ = l.Flush() // if the hub is gone, the next read says so
	for deadline := time.Now().Add(patience); ; patience = max(0, time.Until(deadline)) {
		milliseconds := (min(patience, time.Hour) + time.Millisecond - 1) / time.Millisecond
		n, err := unix.Poll([]unix.PollFd{{Fd: l.fd, Events: unix.POLLIN}}, int(milliseconds))
		if !errors.Is(err, unix.EINTR) {
			return n != 0
		}
	}
}

// receive returns the next frame. Output is flushed only before waiting, so
// that the calls which follow from a run of replies leave together.
func (l *link) receive() (wire.Frame, error) {
	if !l.in.Buffered() {
		if err := l.Flush(); err != nil {
			return wire.Frame{}, err
		}
	}
	return l.in.Read()
}

// Serve runs the scripts that arrive on in, until that ends or the child retires.
func Serve(in, out *os.File) {
	hub := &link{Writer: wire.NewWriter(out), in: wire.NewReader(in), fd: int32(in.Fd())}
	objects := newSurface(nil)
	memory := newHeap()
	for {
		next := newWorld(hub)
		if !hub.ready(restAfter) {
			debug.FreeOSMemory()
		}
		code, err := awaitScript(hub, &objects)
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

// awaitScript passes over late replies to the script before.
func awaitScript(hub *link, objects **surface) (string, error) {
	for {
		frame, err := hub.receive()
		if err != nil {
			return "", err
		}
		switch frame.Kind {
		case wire.Script:
			return string(frame.Body), nil
		case wire.Surface:
			var list []wire.Object
			if err := json.Unmarshal(frame.Body, &list); err != nil {
				return "", err
			}
			*objects = newSurface(list)
		}
	}
}
