package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"os"
	"slices"

	"speedwave/hub/text"
)

// A line is a piece of a file up to a line end. Its text is valid until the
// next line is read.
type line struct {
	// text is without its line end, and at most maxLine bytes of a longer line.
	text       []byte
	path       string
	start, end int64
	// number counts from 1, when reading forwards from the start of a file.
	number int
	// unfinished is set for the end of an active file that has no line end: a
	// write in progress, or one that a crash interrupted.
	unfinished bool
}

// trimLine drops what an editor or a copy between systems adds around a record.
func trimLine(line []byte) []byte {
	if !bytes.HasPrefix(line, []byte("{")) { // a record as it was written needs no decoding, which would copy it
		line = text.Decode(line)
	}
	return bytes.TrimSpace(line)
}

// scanForward yields the lines between two offsets, blank ones included.
func scanForward(file io.ReaderAt, from, to int64, yield func(line) bool) error {
	r := bufio.NewReaderSize(io.NewSectionReader(file, from, to-from), int(min(to-from, 64<<10)))
	var text []byte
	for l := (line{end: from}); ; {
		l.start, l.number, text = l.end, l.number+1, text[:0]
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var part []byte
			part, err = r.ReadSlice('\n')
			l.end += int64(len(part))
			text = append(text, part[:min(len(part), maxLine-len(text))]...)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		l.text, l.unfinished = trimLine(text), err != nil
		if l.end > l.start && !yield(l) || err != nil {
			return nil
		}
	}
}

// scanBackward yields the lines before an offset, last first. It reads only as
// much of the file as the caller takes.
func scanBackward(file io.ReaderAt, to int64, yield func(line) bool) error {
	const block = 32 << 10
	var held []byte // the file's bytes from offset from, up to the line being built
	from, end := to, to
	unfinished := false
	for end > 0 {
		// The last byte of a line is its own line end, not the one before it.
		search := held[:min(int64(len(held)), max(end-1-from, 0))]
		at := bytes.LastIndexByte(search, '\n') + 1
		if at == 0 && from > 0 {
			n := min(from, int64(max(block, len(held))))
			more := make([]byte, n)
			if _, err := file.ReadAt(more, from-n); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			unfinished = unfinished || (from == to && more[n-1] != '\n')
			from, held = from-n, slices.Concat(more, held[:min(len(held), maxLine)])
			continue
		}
		text := held[at:min(len(held), at+maxLine)]
		if !yield(line{text: trimLine(text), start: from + int64(at), end: end, unfinished: unfinished}) {
			return nil
		}
		held, end, unfinished = held[:at], from+int64(at), false
	}
	return nil
}

type direction bool

const (
	oldestFirst direction = false
	newestFirst direction = true
)

// lines yields the view's lines that are not blank.
func (v *view) lines(order direction) iter.Seq[line] {
	return func(yield func(line) bool) {
		for n, more := 0, true; n < len(v.paths) && more && v.err == nil; n++ {
			i, from := n, v.offset
			if order == newestFirst {
				i = len(v.paths) - 1 - n
			} else if n > 0 {
				from = 0
			}
			each := func(l line) bool {
				l.path, l.unfinished = v.paths[i], l.unfinished && v.isActive(i) && !intact(l.text)
				more = len(l.text) == 0 || yield(l)
				return more
			}
			err := v.read(i, func(file *os.File, size int64) error {
				if order == newestFirst {
					return scanBackward(file, size, each)
				}
				return scanForward(file, from, size, each)
			})
			v.err = cmp.Or(v.err, err)
		}
	}
}
