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

// link is the child's end of the protocol.
type link struct {
	*wire.Writer
	in    *wire.Reader
	pipes *pipes
}

func newLink(in, out *os.File) *link {
	p := &pipes{in: int(in.Fd()), out: int(out.Fd())}
	return &link{Writer: wire.NewWriter(p), in: wire.NewReader(p), pipes: p}
}

// ready flushes the output and waits up to patience for a frame.
func (l *link) ready(patience time.Duration) bool {
	if l.in.Buffered() {
		return true
	}
	_ = l.Flush() // if the hub is gone, the next read says so
	return l.pipes.wait(patience)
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

// pipes are two blocking descriptors.
type pipes struct {
	in, out  int
	readable bool
}

// wait reports whether a read would return, within patience.
func (p *pipes) wait(patience time.Duration) bool {
	for start, waited := time.Now(), time.Duration(0); !p.readable; {
		var n int
		var err error
		if left := patience - waited; waited < briefWait {
			n, err = pollBriefly(p.in, min(left, briefWait))
		} else {
			n, err = poll(p.in, min(left, time.Hour))
		}
		p.readable = n != 0 && !errors.Is(err, unix.EINTR)
		if waited = time.Since(start); waited >= patience {
			break
		}
	}
	return p.readable
}

func poll(fd int, patience time.Duration) (int, error) {
	return unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int((patience+time.Millisecond-1)/time.Millisecond))
}

func (p *pipes) Read(b []byte) (int, error) {
	for !p.readable {
		p.wait(time.Hour)
	}
	p.readable = false
	n, err := readBriefly(p.in, b)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (p *pipes) Write(b []byte) (written int, _ error) {
	for written < len(b) {
		n, err := writeBriefly(p.out, b[written:])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return written, err
		}
		written += max(n, 0)
	}
	return written, nil
}
