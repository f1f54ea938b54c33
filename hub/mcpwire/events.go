package mcpwire

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"speedwave/hub/budget"
)

// ErrTooLarge stands for an event or a body that passes the reader's limit.
var ErrTooLarge = errors.New("the message is too large")

// Event is one server-sent event.
type Event struct {
	// Fields are all its lines but the data, comments too. Each ends in "\n".
	Fields []byte
	// Data are the values of its data lines, joined by "\n". It is nil if there are none.
	Data []byte
	// Unfinished says that the stream ended before the empty line that closes the event, so it may be cut short.
	Unfinished bool
}

// Field returns the last value of a field other than data, such as "id".
func (e Event) Field(name string) (value string, found bool) {
	for line := range bytes.Lines(e.Fields) {
		if rest, ok := cutField(line, name); ok {
			value, found = string(bytes.TrimSuffix(rest, newline)), true
		}
	}
	return value, found
}

var newline, dataPrefix = []byte("\n"), []byte("data: ")

// cutField returns the value of a line, with the line's end, if it is a field of that name.
func cutField(line []byte, name string) ([]byte, bool) {
	rest, ok := bytes.CutPrefix(line, []byte(name))
	if value, hasValue := bytes.CutPrefix(rest, []byte(":")); ok && hasValue {
		return bytes.TrimPrefix(value, []byte(" ")), true
	}
	return rest, ok && len(bytes.TrimRight(rest, "\r\n")) == 0
}

// Write writes the event to w, which should be buffered. An unfinished event stays unfinished.
func (e Event) Write(w io.Writer) (err error) {
	write := func(parts ...[]byte) {
		for _, part := range parts {
			if err == nil {
				_, err = w.Write(part)
			}
		}
	}
	write(e.Fields)
	if e.Data != nil {
		for line := range bytes.SplitSeq(e.Data, newline) {
			write(dataPrefix, line, newline)
		}
	}
	if !e.Unfinished {
		write(newline)
	}
	return err
}

// An EventReader reads server-sent events whose lines end in "\n" or "\r\n".
type EventReader struct {
	lines *bufio.Reader
	limit int
	err   error
}

// NewEventReader returns a reader for events of at most limit bytes each.
func NewEventReader(stream io.Reader, limit int) *EventReader {
	return &EventReader{lines: bufio.NewReader(stream), limit: limit}
}

// Next returns the next event as soon as it is whole. The caller owns it. After the last one, the error is io.EOF,
// [ErrTooLarge] or that of the stream.
func (r *EventReader) Next() (Event, error) {
	var e Event
	for r.err == nil {
		var start []byte
		start, r.err = r.lines.ReadSlice('\n')
		start = bytes.TrimPrefix(start, []byte("\uFEFF"))
		if value, isData := cutField(start, "data"); isData {
			e.Data = r.appendLine(e.Data, value, r.limit-len(e.Fields))
		} else if len(bytes.TrimRight(start, "\r\n")) > 0 {
			e.Fields = r.appendLine(e.Fields, start, r.limit-len(e.Data))
		} else if r.err == nil && len(e.Data)+len(e.Fields) > 0 {
			break
		}
	}
	if len(e.Data)+len(e.Fields) == 0 || errors.Is(r.err, ErrTooLarge) || errors.Is(r.err, budget.ErrBusy) {
		return Event{}, r.err
	}
	e.Data, e.Unfinished = bytes.TrimSuffix(e.Data, newline), r.err != nil
	return e, nil
}

// appendLine appends the line that starts with part, and "\n". A long line is read straight into dst.
func (r *EventReader) appendLine(dst, part []byte, limit int) []byte {
	for start := len(dst); ; part, r.err = r.lines.ReadSlice('\n') {
		if len(dst)+len(part) > limit {
			r.err = ErrTooLarge
			return nil
		}
		if len(dst)+len(part) > cap(dst) {
			// append grows a large slice by a quarter, which would copy it five times over.
			dst = append(make([]byte, 0, 2*len(dst)+len(part)+2), dst...)
		}
		if dst = append(dst, part...); !errors.Is(r.err, bufio.ErrBufferFull) {
			return append(dst[:start+len(bytes.TrimRight(dst[start:], "\r\n"))], '\n')
		}
	}
}
