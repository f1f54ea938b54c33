package mcpwire

import (
	"bytes"
	"encoding/json"
	"errors"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends v as json.Marshal writes it, but without the escapes for HTML, which people and models would have
// to read.
func AppendJSON(dst []byte, v any) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return dst, err
	}
	return out.Bytes()[:out.Len()-len("\n")], nil
}

// JSON is [AppendJSON] for a value whose type always encodes. It panics for any other.
func JSON(v any) json.RawMessage {
	encoded, err := AppendJSON(nil, v)
	if err != nil {
		panic(err)
	}
	return encoded
}

// AppendQuoted appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendQuoted[T string | []byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// IsString reports whether a JSON value is a string.
func IsString(value []byte) bool { return len(value) > 0 && value[0] == '"' }

// AppendText appends the text of a JSON string, and nothing for another value. Half a surrogate pair becomes U+FFFD.
func AppendText(dst, value []byte) []byte {
	if IsString(value) {
		dst, _ = jsontext.AppendUnquote(dst, value)
	}
	return dst
}

// Text returns the text of a JSON string, and "" for another value.
func Text(value []byte) string { return string(AppendText(nil, value)) }

// lenient accepts what JavaScript's JSON.parse does: repeated names, and half
// of a surrogate pair where a server has cut a text short.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// IsJSON reports whether a [Reader] would accept data as one value.
func IsJSON(data []byte) bool { return jsontext.Value(data).IsValid(lenient...) }

// A Reader walks JSON in memory in one pass. The values that it returns point into that memory. After an error it
// reads nothing more.
type Reader struct {
	decoder jsontext.Decoder
	buffer  bytes.Buffer // the decoder reads a bytes.Buffer in place
	data    []byte
	err     error
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

// Walk lets read consume the value that data starts with. It returns what follows that value, or the first error.
func Walk(data []byte, read func(*Reader)) (rest []byte, err error) {
	r := readers.Get().(*Reader)
	defer readers.Put(r)
	defer r.reset(nil)
	r.reset(data)
	read(r)
	return data[r.decoder.InputOffset():], r.err
}

func (r *Reader) reset(data []byte) {
	r.data, r.err, r.buffer = data, nil, *bytes.NewBuffer(data)
	r.decoder.Reset(&r.buffer, lenient...)
}

// Peek returns the first byte of the next value, or '0' for any number.
func (r *Reader) Peek() byte { return byte(r.decoder.PeekKind()) }

// Value returns the next value as it was written, or nil after an error.
func (r *Reader) Value() []byte {
	if r.err != nil {
		return nil
	}
	var value jsontext.Value
	if value, r.err = r.decoder.ReadValue(); r.err != nil {
		return nil
	}
	end := int(r.decoder.InputOffset())
	return r.data[end-len(value) : end : end]
}

// Into unmarshals the next value, which should be small, as it is read a second time.
func (r *Reader) Into(target any) {
	if value := r.Value(); value != nil {
		r.err = json.Unmarshal(value, target)
	}
}

// Members calls read for each member of an object, and returns the whole object. read must consume the value.
func (r *Reader) Members(read func(name []byte)) []byte {
	return r.each('{', '}', func() {
		if name := r.Value(); bytes.IndexByte(name, '\\') >= 0 {
			read(AppendText(nil, name))
		} else if name != nil {
			read(name[1 : len(name)-1])
		}
	})
}

// Pairs is [Reader.Members] for a caller that needs the names as they were written: read consumes the name too.
func (r *Reader) Pairs(read func()) []byte { return r.each('{', '}', read) }

// Offset returns where the value that was read last ends.
func (r *Reader) Offset() int { return int(r.decoder.InputOffset()) }

// Items calls read for each item of an array, and returns the whole array. read must consume the item.
func (r *Reader) Items(read func()) []byte { return r.each('[', ']', read) }

func (r *Reader) each(opening, closing byte, read func()) []byte {
	if r.err == nil && r.Peek() != opening {
		r.err = errors.New("a value that starts with " + string(opening) + " was expected")
	}
	if r.err != nil {
		return nil
	}
	_, r.err = r.decoder.ReadToken()
	start := r.decoder.InputOffset() - 1
	for r.err == nil && r.Peek() != closing {
		read()
	}
	if r.err == nil {
		_, r.err = r.decoder.ReadToken()
	}
	return r.data[start:r.decoder.InputOffset()]
}

// MembersOf returns the members of an object, whose values point into it.
func MembersOf(object []byte) (map[string][]byte, error) {
	members := map[string][]byte{}
	_, err := Walk(object, func(r *Reader) { r.Members(func(name []byte) { members[string(name)] = r.Value() }) })
	return members, err
}
