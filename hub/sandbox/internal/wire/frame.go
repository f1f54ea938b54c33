// Package wire is the protocol between the hub and a sandbox child. Both ends
// are the same executable, so it has no version.
//
// A frame is a kind (one byte), an id and a length (four bytes each, little
// endian), and a body. The hub sends a Script, after a Surface if that changed, and Literals if there are any.
// The child sends requests, each answered by a Value or Failure with its id,
// and output. It ends the script with a Text, Value or Failure of its own.
package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
)

// Kind says what the body of a frame holds.
type Kind byte

// The kinds of frame.
const (
	Surface    Kind = iota + 1 // JSON of Setting
	Literals                   // JSON of Meanings
	Script                     // source text
	Call                       // see CallHead
	Mask                       // text
	Console                    // text
	Notice                     // text
	Attachment                 // JSON of Media
	Text                       // text
	Value                      // any JSON
	Failure                    // see FailureBody
	Returned                   // empty: the script has its value, and only waits for its calls
)

// Retiring is the id of a script's last frame when the child takes no more.
const Retiring = 1

// Gap is the id of a Notice that says that the script's value may be incomplete or wrong.
const Gap = 1

const (
	headerSize = 9
	bufferSize = 32 << 10
)

// ErrProtocol marks what a sound peer never sends.
var ErrProtocol = errors.New("protocol violation")

// Frame is one message.
type Frame struct {
	Kind Kind
	ID   uint32
	Body []byte
}

// Reader reads frames.
type Reader struct {
	r      *bufio.Reader
	header [headerSize]byte
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader { return &Reader{r: bufio.NewReaderSize(r, bufferSize)} }

// Buffered reports whether the next frame has begun to arrive.
func (r *Reader) Buffered() bool { return r.r.Buffered() > 0 }

// Read returns the next frame, whose body is the caller's to keep. admit, if set, is asked about its size first.
func (r *Reader) Read(admit func(size int) error) (Frame, error) {
	if _, err := io.ReadFull(r.r, r.header[:]); err != nil {
		return Frame{}, err
	}
	size := binary.LittleEndian.Uint32(r.header[5:])
	if size > MaxValueBytes {
		return Frame{}, fmt.Errorf("%w: frame of %d bytes", ErrProtocol, size)
	}
	if admit != nil {
		if err := admit(int(size)); err != nil {
			return Frame{}, err
		}
	}
	frame := Frame{Kind: Kind(r.header[0]), ID: binary.LittleEndian.Uint32(r.header[1:]), Body: make([]byte, size)}
	_, err := io.ReadFull(r.r, frame.Body)
	return frame, err
}

// Writer gathers frames into few writes. Its first error is final. Only Send is safe for concurrent use.
type Writer struct {
	w  *bufio.Writer
	mu sync.Mutex
}

// NewWriter returns a Writer to w.
func NewWriter(w io.Writer) *Writer { return &Writer{w: bufio.NewWriterSize(w, bufferSize)} }

// Queue adds a frame, which is on its way after the next Flush at the latest.
func (w *Writer) Queue(f Frame) {
	header := binary.LittleEndian.AppendUint32(append(w.w.AvailableBuffer(), byte(f.Kind)), f.ID)
	// A bufio.Writer keeps its error for Flush.
	_, _ = w.w.Write(binary.LittleEndian.AppendUint32(header, uint32(len(f.Body))))
	_, _ = w.w.Write(f.Body)
}

// Flush writes the queued frames.
func (w *Writer) Flush() error { return w.w.Flush() }

// Send writes a frame. If more are expected, it first lets the goroutines that
// are ready add theirs, which saves the reader a wake-up for each.
func (w *Writer) Send(f Frame, more bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.Queue(f)
	if more {
		w.mu.Unlock()
		runtime.Gosched()
		w.mu.Lock()
	}
	return w.Flush()
}
