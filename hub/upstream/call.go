package upstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
)

// maxNoticesMeta bounds the _meta whose notices are read, as the hub holds them until the script ends.
const maxNoticesMeta = 2 << 10

// Result is a tool's answer.
type Result struct {
	// Value is the valid JSON that a script receives. It is the first of these
	// that applies: the structured content, with any media that it lacks; the
	// content array, if a block is not text; a single text parsed as JSON; an
	// array of the texts, if each is JSON; the texts joined by line ends, as a
	// string; null. It is nil if IsError.
	Value []byte

	// IsError says that the tool reported a failure, in the words of Message.
	IsError bool
	Message string
	Meta
}

// Meta is what Speedwave reads of a result's _meta. All of it is optional.
type Meta struct {
	// Notices say what the value covers.
	Notices   []string `json:"speedwave/notices"`
	Retryable bool
	Busy      bool `json:"speedwave/busy"`
	// Outcome is "done" or "unknown" for a write that has, or may have, taken effect in spite of an error.
	Outcome string
}

// Call runs a tool with args, which must be a valid JSON object or empty.
// When ctx ends, the worker is told to stop.
func (c *Client) Call(ctx context.Context, tool *Tool, args []byte) (Result, *Error) {
	if len(args) == 0 {
		args = []byte("{}")
	}
	select {
	case c.calls <- struct{}{}:
		defer func() { <-c.calls }()
	case <-ctx.Done():
		return Result{}, c.broken(ctx, NotSent, ctx.Err())
	}
	reply, f := c.complete(ctx, tool, args)
	if f != nil {
		// Servers report a tool that is gone as invalid parameters.
		if f.Code == fault.WorkerUnavailable || f.Code == fault.InvalidArguments {
			c.interrupted.Raise()
		}
		return Result{}, f
	}
	if reply.Result[0] != '{' {
		return Result{}, malformed(errors.New("its result is not an object"))
	}
	result := reply.call.result()
	if size := len(reply.call.meta); size > 0 && (size <= maxNoticesMeta || result.IsError) {
		_ = json.Unmarshal(reply.call.meta, &result.Meta)
	}
	return result, nil
}

// complete sends a call, and sends it again for as long as the worker asks for that with a state and no question.
func (c *Client) complete(ctx context.Context, tool *Tool, args []byte) (*message, *Error) {
	const maxRounds, step = 16, 25 * time.Millisecond
	var state []byte
	for round := range maxRounds {
		params := mcpwire.AppendQuoted(append(state, `"name":`...), tool.Name)
		params = append(params, `,"arguments":`...)
		reply, f := c.do(ctx, &request{method: "tools/call", params: params, tool: tool, args: args})
		if f != nil && round > 0 { // the worker has begun the call
			f.Delivery = Unknown
		}
		if f != nil || !reply.call.needsInput || reply.call.asks || !mcpwire.IsString(reply.call.state) {
			return reply, f
		}
		state = slices.Concat([]byte(`"requestState":`), reply.call.state, []byte(","))
		if !mcpwire.Pause(ctx, time.Duration(round)*step) {
			return nil, c.broken(ctx, Unknown, ctx.Err())
		}
	}
	return nil, failure(fault.ToolError, Unknown, "the worker did not finish the call in %d rounds", maxRounds)
}

// callResult holds the raw parts of the result of tools/call.
type callResult struct {
	structured []byte
	content    []byte
	texts      [][]byte // JSON strings
	media      []media
	notAllText bool
	isError    bool
	meta       []byte
	// needsInput comes with a state to send back, or asks questions, or both.
	needsInput, asks bool
	state            []byte
}

func (c *callResult) readMember(r *mcpwire.Reader, name []byte) {
	switch string(name) {
	case "content":
		if r.Peek() == 'n' {
			r.Value()
		} else {
			c.content = r.Items(func() { c.readBlock(r) })
		}
	case "structuredContent":
		if value := r.Value(); string(value) != "null" {
			c.structured = value
		}
	case "isError":
		c.isError = string(r.Value()) == "true"
	case "resultType":
		c.needsInput = string(r.Value()) == `"input_required"`
	case "inputRequests":
		c.asks = bytes.ContainsRune(r.Value(), ':') // it has a member
	case "requestState":
		c.state = r.Value()
	case "_meta":
		c.meta = r.Value()
	default:
		r.Value()
	}
}

func (c *callResult) readBlock(r *mcpwire.Reader) {
	var kind, text, data []byte
	block := r.Members(func(name []byte) {
		switch value := r.Value(); string(name) {
		case "type":
			kind = value
		case "text":
			text = value
		case "data":
			data = value
		}
	})
	if string(kind) == `"text"` && mcpwire.IsString(text) {
		c.texts = append(c.texts, text)
		return
	}
	c.notAllText = true
	if string(kind) == `"image"` || string(kind) == `"audio"` {
		c.media = append(c.media, media{block, data})
	}
}

// media is an image or audio block, and the JSON string of its data.
type media struct{ block, data []byte }

// structuredWithMedia adds to the structured content, as its member "content",
// the media that only the content array has. They would otherwise be lost.
func (c *callResult) structuredWithMedia() []byte {
	var missing [][]byte
	for _, m := range c.media {
		if !bytes.Contains(c.structured, m.data) {
			missing = append(missing, m.block)
		}
	}
	if missing == nil {
		return c.structured
	}
	members, err := mcpwire.MembersOf(c.structured)
	if err != nil || members["content"] != nil {
		return c.structured
	}
	value := bytes.Clone(c.structured[:len(c.structured)-1])
	if len(members) > 0 {
		value = append(value, ',')
	}
	return slices.Concat(value, []byte(`"content":[`), bytes.Join(missing, []byte(",")), []byte("]}"))
}

func (c *callResult) result() Result {
	switch {
	case c.needsInput:
		return Result{IsError: true, Message: "the tool asked its client for more input, which a script cannot give; pass all that it needs as arguments"}
	case c.isError:
		message := cmp.Or(string(c.joinedText()), string(c.structured), "the tool failed and gave no reason")
		return Result{IsError: true, Message: message}
	case c.structured != nil:
		return Result{Value: c.structuredWithMedia()}
	case c.notAllText:
		return Result{Value: c.content}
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
			return Result{Value: mcpwire.AppendQuoted(nil, c.joinedText())}
		}
		list = append(list, ',')
	}
	list[len(list)-1] = ']'
	return Result{Value: list}
}

// appendEmbedded appends the text of a JSON string, and reports whether that is JSON itself. A number
// that a script would write in another way, such as the version 1.10 or the commit 1234e56, is appended as a string.
func appendEmbedded(dst, quoted []byte) ([]byte, bool) {
	// Most prose shows at its first letter that it is not worth copying.
	if !strings.ContainsRune(`{["\ -0123456789tfn`, rune(quoted[1])) {
		return dst, false
	}
	start := len(dst)
	dst = mcpwire.AppendText(dst, quoted)
	value := jsontext.Value(dst[start:])
	if !mcpwire.IsJSON(value) {
		return dst, false
	}
	if value.Kind() == '0' && !keepsSpelling(string(value)) {
		return append(dst[:start], quoted...), true
	}
	return dst, true
}

// JSONOrText returns a text that is JSON as it is, and any other as a string, as the text of a result is read.
func JSONOrText(text string) []byte {
	quoted := mcpwire.AppendQuoted(nil, text)
	if value, ok := appendEmbedded(nil, quoted); ok {
		return value
	}
	return quoted
}

// keepsSpelling reports whether JavaScript writes a JSON number as it stands. A long integer does, as a BigInt.
func keepsSpelling(number string) bool {
	if strings.Trim(number, "-0123456789") == "" {
		return number != "-0"
	}
	var parsed float64
	err := json.Unmarshal([]byte(number), &parsed)
	written, _ := json.Marshal(parsed) // Go writes numbers as JavaScript does
	return err == nil && string(written) == number
}

func (c *callResult) joinedText() []byte {
	var joined []byte
	for i, text := range c.texts {
		if i > 0 {
			joined = append(joined, '\n')
		}
		joined = mcpwire.AppendText(joined, text)
	}
	return joined
}
