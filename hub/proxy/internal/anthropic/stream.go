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

func (r *reply) Event(e mcpwire.Event) (events []mcpwire.Event) {
	event, err := format.Parse(e.Data, structure...)
	if err != nil {
		return []mcpwire.Event{e}
	}
	index := string(event.Get("index").Raw())
	at := slices.IndexFunc(r.blocks, func(b *openBlock) bool { return b.index == index })
	switch kind := event.Text("type"); {
	case kind == "content_block_start" && index != "":
		r.startBlock(event.Get("content_block"), index)
	case kind == "content_block_delta" && at >= 0:
		r.restoreDelta(event.Get("delta"), r.blocks[at])
	case kind == "content_block_stop" && at >= 0:
		events = r.blocks[at].release()
		r.blocks = slices.Delete(r.blocks, at, at+1)
	case kind == "message_delta", kind == "message_stop", kind == "error":
		events = r.End()
	}
	e.Data = event.Bytes()
	return append(events, e)
}

func (r *reply) End() (events []mcpwire.Event) {
	for _, b := range r.blocks {
		events = append(events, b.release()...)
	}
	r.blocks = nil
	return events
}

func (r *reply) startBlock(content *format.Node, index string) {
	target, ok := r.targetOf(content)
	if !ok {
		return
	}
	block := &openBlock{index: index, delta: "text_delta", key: "text", restoration: r.NewStream(target)}
	if target.JSON {
		block.delta, block.key = "input_json_delta", "partial_json"
	}
	r.blocks = append(r.blocks, block)
	// Some servers put the first text, or the whole input, in this event.
	block.take(content)
	r.restoreMembers(content, target, "input")
}

func (r *reply) restoreDelta(delta *format.Node, block *openBlock) {
	switch delta.Text("type") {
	case block.delta:
		block.take(delta)
	case "citations_delta":
		r.restoreMembers(delta, pii.Target{Secrets: true}, "citation")
	}
}

// take restores the block's next piece, which is a member of object.
func (b *openBlock) take(object *format.Node) {
	if m := object.Get(b.key); m != nil {
		piece := mcpwire.Text(m.Raw())
		if restored := b.restoration.Next(piece); restored != piece {
			m.Set(mcpwire.AppendQuoted(nil, restored))
		}
	}
}

// release returns what the block has held back, in a delta of its own.
func (b *openBlock) release() []mcpwire.Event {
	rest := b.restoration.End("")
	if rest == "" {
		return nil
	}
	data := fmt.Appendf(nil, `{"type":"content_block_delta","index":%s,"delta":{"type":%q,%q:%s}}`,
		b.index, b.delta, b.key, mcpwire.AppendQuoted(nil, rest))
	return []mcpwire.Event{{Fields: []byte("event: content_block_delta\n"), Data: data}}
}
