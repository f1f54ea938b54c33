package upstream

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A message is a JSON-RPC message from a worker. Its raw parts point into the
// bytes that were read.
type message struct {
	id      []byte
	method  string
	failure *jsonrpc.Error
	result  []byte
	call    callResult // the parts of result, if a call is waiting for it

	sessionID string
}

// answers reports whether m is the response to a request. An error without an
// id is one too: the worker could not read the request.
func (m *message) answers(id int64) bool {
	if m.method != "" || m.result == nil && m.failure == nil {
		return false
	}
	if m.failure != nil && (m.id == nil || string(m.id) == "null") {
		return true
	}
	got, err := strconv.ParseInt(string(bytes.Trim(m.id, `"`)), 10, 64)
	return err == nil && got == id
}

var errNotRPC = errors.New("not a JSON-RPC message")

// parseMessage takes a message apart in one pass, without copying it.
func parseMessage(data []byte, isCall bool) (*message, error) {
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	r := readers.Get().(*reader)
	defer r.release()
	r.reset(data)

	m := new(message)
	r.members(func(name []byte) {
		switch string(name) {
		case "id":
			m.id = r.value()
		case "method":
			m.method = unquote(r.value())
		case "error":
			if err := json.Unmarshal(r.value(), &m.failure); err != nil {
				r.err = err
			}
		case "result":
			if isCall && r.dec.PeekKind() == '{' {
				m.call.read(r)
				m.result = []byte{}
			} else {
				m.result = r.value()
			}
		default:
			r.value()
		}
	})
	// The decoder's own error would quote the reply.
	if r.err != nil {
		return nil, errNotRPC
	}
	return m, nil
}

// lenient accepts what JavaScript's JSON.parse does: repeated names, and half
// of a surrogate pair where a server has cut a text short.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// A reader walks JSON in memory. After an error, it reads nothing more.
type reader struct {
	dec  jsontext.Decoder
	buf  bytes.Buffer // the decoder reads a bytes.Buffer in place
	data []byte
	err  error
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func (r *reader) reset(data []byte) {
	r.data, r.err, r.buf = data, nil, *bytes.NewBuffer(data)
	r.dec.Reset(&r.buf, lenient...)
}

func (r *reader) release() {
	r.reset(nil)
	readers.Put(r)
}

// value returns the next value as it was written, or nil after an error.
func (r *reader) value() []byte {
	if r.err != nil {
		return nil
	}
	var v jsontext.Value
	if v, r.err = r.dec.ReadValue(); r.err != nil {
		return nil
	}
	end := int(r.dec.InputOffset())
	return r.data[end-len(v) : end : end]
}

// members calls read for each member of an object; read consumes the value.
func (r *reader) members(read func(name []byte)) {
	r.each('{', '}', func() {
		if name := r.value(); name != nil {
			read(name[1 : len(name)-1])
		}
	})
}

// each calls read until the object or array ends, and returns all of it.
func (r *reader) each(opening, closing jsontext.Kind, read func()) []byte {
	if r.err != nil || r.dec.PeekKind() != opening {
		r.err = errNotRPC
		return nil
	}
	_, r.err = r.dec.ReadToken()
	start := r.dec.InputOffset() - 1
	for r.err == nil && r.dec.PeekKind() != closing {
		read()
	}
	if r.err == nil {
		_, r.err = r.dec.ReadToken()
	}
	return r.data[start:r.dec.InputOffset()]
}

func isString(value []byte) bool { return len(value) > 0 && value[0] == '"' }

// appendText appends the text of a JSON string, and nothing for another value.
func appendText(dst, value []byte) []byte {
	if !isString(value) {
		return dst
	}
	// The only error left is half a surrogate pair, which becomes U+FFFD.
	dst, _ = jsontext.AppendUnquote(dst, value)
	return dst
}

func unquote(value []byte) string { return string(appendText(nil, value)) }

func appendQuoted[T string | []byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // invalid UTF-8 becomes U+FFFD
	return dst
}
