package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"speedwave/hub/fault"
)

// Result is a tool's answer.
type Result struct {
	// Value is the valid JSON that a script receives. It is the first of these
	// that applies: the structured content; the content array, if a block is not
	// text; a single text parsed as JSON; an array of the texts, if each is JSON;
	// the texts joined by line ends, as a string; null. It is nil if IsError.
	Value []byte
	// IsContent says that Value is the content array, which may hold media.
	IsContent bool

	// IsError says that the tool reported a failure, in the words of Message.
	IsError bool
	Message string
	// Retryable is the worker's _meta.retryable.
	Retryable bool
	// Outcome is its _meta.outcome: "done" or "unknown" for a write that has, or
	// may have, taken effect in spite of the error.
	Outcome string
}

// Call runs a tool with args, which must be a valid JSON object or empty.
// When ctx ends, the worker is told to stop.
func (c *Client) Call(ctx context.Context, tool *Tool, args []byte) (Result, *Error) {
	if len(args) == 0 {
		args = []byte("{}")
	}
	params := append(make([]byte, 0, 24+len(tool.Name)), `"name":`...)
	params = append(appendQuoted(params, tool.Name), `,"arguments":`...)
	reply, f := c.do(ctx, &request{method: "tools/call", params: params, tool: tool, args: args})
	if f != nil {
		// Servers report a tool that is gone as invalid parameters.
		if f.Code == fault.WorkerUnavailable || f.Code == fault.InvalidArguments {
			c.notify(Interrupted)
		}
		return Result{}, f
	}
	if len(reply.result) > 0 {
		return Result{}, malformed(errors.New("its result is not an object"))
	}
	return reply.call.result(), nil
}

// callResult holds the raw parts of the result of tools/call.
type callResult struct {
	structured []byte
	content    []byte
	texts      [][]byte // JSON strings
	notAllText bool
	isError    bool
	meta       []byte
	needsInput bool
}

func (c *callResult) read(r *reader) {
	r.members(func(name []byte) {
		switch string(name) {
		case "content":
			if r.dec.PeekKind() == '[' {
				c.content = r.each('[', ']', func() { c.readBlock(r) })
			} else if c.content = r.value(); string(c.content) != "null" {
				r.err = errNotRPC
			}
		case "structuredContent":
			if value := r.value(); string(value) != "null" {
				c.structured = value
			}
		case "isError":
			c.isError = string(r.value()) == "true"
		case "resultType":
			c.needsInput = string(r.value()) == `"input_required"`
		case "_meta":
			c.meta = r.value()
		default:
			r.value()
		}
	})
}

func (c *callResult) readBlock(r *reader) {
	var kind, text []byte
	r.members(func(name []byte) {
		switch value := r.value(); string(name) {
		case "type":
			kind = value
		case "text":
			text = value
		}
	})
	if string(kind) == `"text"` && isString(text) {
		c.texts = append(c.texts, text)
	} else {
		c.notAllText = true
	}
}

func (c *callResult) result() Result {
	switch {
	case c.needsInput:
		return Result{IsError: true, Message: "the tool asked its client for more input, which a script cannot give; pass all that it needs as arguments"}
	case c.isError:
		message := c.joinedText()
		if len(message) == 0 {
			message = c.structured
		}
		if len(message) == 0 {
			message = []byte("the tool failed and gave no reason")
		}
		var meta struct {
			Retryable bool
			Outcome   string
		}
		_ = json.Unmarshal(c.meta, &meta) // both are optional
		return Result{IsError: true, Message: string(message), Retryable: meta.Retryable, Outcome: meta.Outcome}
	case c.structured != nil:
		return Result{Value: c.structured}
	case c.notAllText:
		return Result{Value: c.content, IsContent: true}
	case len(c.texts) == 0:
		return Result{Value: []byte("null")}
	case len(c.texts) == 1:
		if value, ok := appendEmbedded(nil, c.texts[0]); ok {
			return Result{Value: value}
		}
		return Result{Value: c.texts[0]}
	}
	// Python servers return a list as one block for each item.
	list := []byte{'['}
	for _, text := range c.texts {
		var ok bool
		if list, ok = appendEmbedded(list, text); !ok {
			return Result{Value: appendQuoted(nil, c.joinedText())}
		}
		list = append(list, ',')
	}
	list[len(list)-1] = ']'
	return Result{Value: list}
}

// appendEmbedded appends the text of a JSON string, and reports whether that is JSON itself.
func appendEmbedded(dst, quoted []byte) ([]byte, bool) {
	// Most prose shows at its first letter that it is not worth copying.
	if !strings.ContainsRune(`{["\ -0123456789tfn`, rune(quoted[1])) {
		return dst, false
	}
	start := len(dst)
	dst = appendText(dst, quoted)
	return dst, jsontext.Value(dst[start:]).IsValid(lenient...)
}

func (c *callResult) joinedText() []byte {
	var joined []byte
	for i, text := range c.texts {
		if i > 0 {
			joined = append(joined, '\n')
		}
		joined = appendText(joined, text)
	}
	return joined
}
