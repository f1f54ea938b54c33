package anthropic

import (
	"fmt"
	"slices"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

// An openBlock is a content block whose deltas are being restored.
type openBlock struct {
	index       string // as it is written in the events
	delta, key  string // the type of its deltas, and their member that has the text
	restoration *pii.Stream
}

// A heldCall is a call of the client's tool. Nothing of it goes on before all of its input is known, as a client may
// run even a part.
type heldCall struct {
	index string
	start mcpwire.Event
	event *format.Node // the data of start
	input []byte
	ended bool
	// incomplete says that the provider has cut it short, and told the client not to run it.
	incomplete bool
	after      []mcpwire.Event // wait too, as clients count on the order of blocks
	afterSize  int
}

// ping keeps a client waiting while a long call is held back.
var ping = mcpwire.Event{Fields: []byte("event: ping\n"), Data: []byte(`{"type":"ping"}`)}

func (r *reply) Event(e mcpwire.Event) []mcpwire.Event { return r.inOrder(r.restore(e)) }

func (r *reply) End() []mcpwire.Event { return r.inOrder(r.endBlocks()) }

func (r *reply) Held() (size int) {
	for _, call := range r.calls {
		size += len(call.start.Data) + len(call.input) + call.afterSize
	}
	return size
}

// inOrder puts events behind the calls that are held, and returns all that need not wait any longer.
func (r *reply) inOrder(events []mcpwire.Event) (due []mcpwire.Event) {
	if len(r.calls) == 0 {
		return events
	}
	last := r.calls[len(r.calls)-1]
	for _, e := range events {
		last.after, last.afterSize = append(last.after, e), last.afterSize+len(e.Fields)+len(e.Data)
	}
	if !r.calls[0].ended {
		return []mcpwire.Event{ping}
	}
	for ; len(r.calls) > 0 && r.calls[0].ended; r.calls = r.calls[1:] {
		call := r.calls[0]
		block, input := call.event.Get("content_block"), call.input
		if call.incomplete {
			input = []byte(r.NewStream(r.inputTarget(block)).End(string(input)))
		} else {
			input = r.restoreCall(block, input)
		}
		call.start.Data = call.event.Bytes()
		due = append(append(due, call.start), deltaOf(call.index, inputDelta, inputKey, string(input))...)
		due = append(due, call.after...)
	}
	return due
}

const inputDelta, inputKey = "input_json_delta", "partial_json"

func (r *reply) restore(e mcpwire.Event) (events []mcpwire.Event) {
	event, err := members.Parse(e.Data)
	if err != nil {
		return []mcpwire.Event{e}
	}
	index := string(event.Get("index").Raw())
	at := slices.IndexFunc(r.blocks, func(b *openBlock) bool { return b.index == index })
	call := slices.IndexFunc(r.calls, func(c *heldCall) bool { return c.index == index && !c.ended })
	switch kind, piece := event.Text("type"), event.Get("delta").Text("type"); {
	case kind == "content_block_start" && index != "" && r.isClientsCall(event.Get("content_block")):
		r.calls = append(r.calls, &heldCall{index: index, start: e, event: event})
		return nil
	case kind == "content_block_start" && index != "":
		r.startBlock(event.Get("content_block"), index)
	case kind == "content_block_delta" && call >= 0 && piece == inputDelta:
		r.calls[call].input = append(r.calls[call].input, event.Get("delta").Text(inputKey)...)
		return nil
	case kind == "content_block_delta" && at >= 0 && piece == r.blocks[at].delta:
		event.Get("delta").Get(r.blocks[at].key).EditText(r.blocks[at].restoration.Next)
	case kind == "content_block_delta" && at >= 0 && (piece == "citations_delta" || piece == "compaction_delta"):
		r.restoreParts(event.Get("delta"), 1) // each is whole
	case kind == "content_block_stop" && call >= 0:
		r.calls[call].ended, r.calls[call].incomplete = true, string(event.Get("incomplete").Raw()) == "true"
	case kind == "content_block_stop" && at >= 0:
		events = r.blocks[at].release()
		r.blocks = slices.Delete(r.blocks, at, at+1)
	case kind == "message_start":
		r.restoreParts(event, 0)
	case kind == "message_delta", kind == "message_stop":
		events, r.Complete = r.endBlocks(), true
		r.restoreParts(event, 0)
	case kind == "error":
		events, r.Error = r.endBlocks(), new(format.Object(event.Get("error").Raw()).Text("type"))
	}
	e.Data = event.Bytes()
	return append(events, e)
}

func (r *reply) endBlocks() (events []mcpwire.Event) {
	for _, call := range r.calls {
		call.ended = true
	}
	for _, b := range r.blocks {
		events = append(events, b.release()...)
	}
	r.blocks = nil
	return events
}

func (r *reply) startBlock(content *format.Node, index string) {
	if content == nil || r.keepsAliases(content) {
		return
	}
	block := &openBlock{index: index, delta: inputDelta, key: inputKey, restoration: r.NewStream(r.inputTarget(content))}
	r.blocks = append(r.blocks, block)
	if content.Text("type") != "text" {
		r.restoreParts(content, 1) // a result is whole here, and so is the input with some servers
		return
	}
	block.delta, block.key, block.restoration = "text_delta", "text", r.NewStream(format.TextTarget(r.inJSON))
	content.Get(block.key).EditText(block.restoration.Next) // some servers put the first text here
}

// release returns what the block has held back, in a delta of its own.
func (b *openBlock) release() []mcpwire.Event {
	return deltaOf(b.index, b.delta, b.key, b.restoration.End(""))
}

func deltaOf(index, kind, key, text string) []mcpwire.Event {
	if text == "" {
		return nil
	}
	data := fmt.Appendf(nil, `{"type":"content_block_delta","index":%s,"delta":{"type":%q,%q:%s}}`,
		index, kind, key, mcpwire.AppendQuoted(nil, text))
	return []mcpwire.Event{{Fields: []byte("event: content_block_delta\n"), Data: data}}
}
