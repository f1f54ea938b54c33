package mcpwire

import (
	"bufio"
	"bytes"
	"errors"
	"regexp"
)

// edge is how much of each end of a message is enough to find its id.
const edge = 128

// A Line is one message of the stdio transport.
type Line struct {
	// Text is all of it, or only its two ends if Dropped is set.
	Text []byte
	// Dropped is why it was not held: [ErrTooLarge], or the refusal to admit it.
	Dropped error
}

// ReadLine returns the next line, which the caller owns. It has each part admitted before it holds that, if admit is
// not nil. The error is the reader's, and may come with a last line.
func ReadLine(r *bufio.Reader, limit int, admit func(n int) error) (line Line, err error) {
	var parts [][]byte
	for size, more := 0, true; more; more = errors.Is(err, bufio.ErrBufferFull) {
		var part []byte
		part, err = r.ReadSlice('\n')
		if size += len(part); size > limit {
			line.Dropped = ErrTooLarge
		} else if admit != nil && line.Dropped == nil {
			line.Dropped = admit(len(part))
		}
		if parts = append(parts, bytes.Clone(part)); line.Dropped != nil && len(parts) > 3 {
			parts = [][]byte{parts[0], parts[len(parts)-2], parts[len(parts)-1]}
		}
	}
	if line.Text = parts[0]; len(parts) > 1 {
		line.Text = bytes.Join(parts, nil)
	}
	return line, err
}

// SDKs write the id either first or last, and next to the version.
const version, idPair = `"jsonrpc":\s*"2\.0"`, `"id":\s*(\d+|"[\w.:-]*")`

var (
	leadingID  = regexp.MustCompile(`^\{\s*(?:` + version + `,\s*)?` + idPair + `,\s*"(?:result|error|method|jsonrpc)"`)
	trailingID = regexp.MustCompile(`(?:` + version + `,\s*` + idPair + `|` + idPair + `,\s*` + version + `)\s*\}\s*$`)
)

// Guess returns the id of a message that cannot be decoded, or nil, and whether it seems to be a request.
func Guess(text []byte) (id []byte, isRequest bool) {
	head, tail := text[:min(len(text), edge)], text[max(len(text)-edge, 0):]
	if match := leadingID.FindSubmatch(head); match != nil {
		return match[1], bytes.HasSuffix(match[0], []byte(`"method"`))
	}
	if match := trailingID.FindSubmatch(tail); match != nil {
		id = bytes.Join(match[1:], nil)
	}
	return id, bytes.HasPrefix(head, []byte(`{"method"`))
}
