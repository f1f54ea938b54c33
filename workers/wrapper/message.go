package wrapper

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON-RPC error codes.
const (
	codeMethodNotFound = -32601
	codeInternal       = -32603
)

// message is a JSON-RPC message of which only the envelope is decoded.
type message struct {
	Version, Method           string
	ID, Params, Result, Error json.RawMessage
}

// decode finds the members of the object that text starts with, in one pass
// and without copying them; json.Unmarshal takes several times as long.
func decode(text []byte) (m message, err error) {
	in := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if opening, err := in.ReadToken(); err != nil || opening.Kind() != '{' {
		return m, errors.New("it is not an object")
	}
	var version, method json.RawMessage
	members := map[string]*json.RawMessage{
		"jsonrpc": &version, "method": &method, "id": &m.ID, "params": &m.Params, "result": &m.Result, "error": &m.Error,
	}
	for in.PeekKind() != '}' {
		name, err := in.ReadToken()
		if err != nil {
			return m, err
		}
		member := members[name.String()]
		value, err := in.ReadValue()
		if err != nil {
			return m, err
		}
		if end := int(in.InputOffset()); member != nil {
			*member = text[end-len(value) : end : end]
		}
	}
	// Either is left empty if it is absent or no string.
	_, _ = json.Unmarshal(version, &m.Version), json.Unmarshal(method, &m.Method)
	return m, nil
}

func failed(code int, text string) message {
	return message{Error: encode(struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}{code, text})}
}

// line returns m as one line. The raw parts must have no line break in them;
// they are copied, where json.Marshal would scan and rewrite them.
func (m message) line() []byte {
	out := make([]byte, 0, 128+len(m.Params)+len(m.Result)+len(m.Error))
	out = append(out, `{"jsonrpc":"2.0"`...)
	add := func(key string, value []byte) {
		if len(value) > 0 {
			out = append(append(out, key...), value...)
		}
	}
	add(`,"id":`, m.ID)
	if m.Method != "" {
		add(`,"method":`, encode(m.Method))
	}
	add(`,"params":`, m.Params)
	// Some servers send both, with null for the one that they do not mean.
	if m.refused() {
		add(`,"error":`, m.Error)
	} else {
		add(`,"result":`, m.Result)
	}
	return append(out, "}\n"...)
}

func (m message) refused() bool { return len(m.Error) > 0 && string(m.Error) != "null" }

func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // only ever given strings, numbers and checked JSON
	return bytes.TrimSpace(out.Bytes())
}

// exchange replaces the value at path in nested objects, if there is one, and
// returns the result and the old value. Other values keep their bytes.
func exchange(object, value json.RawMessage, path ...string) (changed, old json.RawMessage) {
	if len(path) == 0 {
		return value, object
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || members[path[0]] == nil {
		return object, nil
	}
	members[path[0]], old = exchange(members[path[0]], value, path[1:]...)
	return encode(members), old
}

// SDKs write the id either first or last.
var (
	leadingID = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"id":\s*(\d+),\s*"(?:result|error|jsonrpc)"`)
	})
	trailingID = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:"jsonrpc":\s*"2\.0",\s*"id":\s*(\d+)|"id":\s*(\d+),\s*"jsonrpc":\s*"2\.0")\s*\}\s*$`)
	})
)

// guessID returns the id of an answer that cannot be decoded, or "".
func guessID(head, tail []byte) string {
	if match := leadingID().FindSubmatch(head); match != nil {
		return string(match[1])
	}
	if match := trailingID().FindSubmatch(tail); match != nil {
		return string(match[1]) + string(match[2])
	}
	return ""
}
