package engine

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"speedwave/hub/sandbox/internal/wire"
)

// briefWait is how long a wait for the hub may be a raw system call, which the Go scheduler does not see. Around an
// ordinary one the scheduler wakes other threads, although a child has one goroutine. Against os.File and unix.Poll,
// raw calls cut an empty script from 120 to 80 µs and its child's CPU time by 30% (8,000 interleaved runs on Linux).
const briefWait = 50 * time.Millisecond

// link is the child's end of the protocol, over two blocking descriptors.
type link struct {
	*wire.Writer
	in       *wire.Reader
	from, to int
	readable bool
}

func newLink(in, out *os.File) *link {
	l := &link{from: int(in.Fd()), to: int(out.Fd())}
	l.Writer, l.in = wire.NewWriter(l), wire.NewReader(l)
	return l
}

// ready flushes the output and waits up to patience for a frame.
func (l *link) ready(patience time.Duration) bool {
	if l.in.Buffered() {
		return true
	}
	_ = l.Flush() // if the hub is gone, the next read says so
	return l.wait(patience)
}

// receive returns the next frame. Output is flushed only before waiting, so
// that the calls which follow from a run of replies leave together.
func (l *link) receive() (wire.Frame, error) {
	if !l.in.Buffered() {
		if err := l.Flush(); err != nil {
			return wire.Frame{}, err
		}
	}
	return l.in.Read(nil)
}

// wait reports whether a read would return, within patience.
func (l *link) wait(patience time.Duration) bool {
	for start, waited := time.Now(), time.Duration(0); !l.readable; {
		var n int
		var err error
		if left := patience - waited; waited < briefWait {
			n, err = pollBriefly(l.from, min(left, briefWait))
		} else {
			n, err = poll(l.from, min(left, time.Hour))
		}
		l.readable = n != 0 && !errors.Is(err, unix.EINTR)
		if waited = time.Since(start); waited >= patience {
			break
		}
	}
	return l.readable
}

func poll(fd int, patience time.Duration) (int, error) {
	return unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int((patience+time.Millisecond-1)/time.Millisecond))
}

func (l *link) Read(b []byte) (int, error) {
	for !l.readable {
		l.wait(time.Hour)
	}
	l.readable = false
	n, err := readBriefly(l.from, b)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (l *link) Write(b []byte) (written int, _ error) {
	for written < len(b) {
		n, err := writeBriefly(l.to, b[written:])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return written, err
		}
		written += max(n, 0)
	}
	return written, nil
}
