package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"speedwave/hub/pii"
)

// An eventStream is a streamed reply with its tokens restored. Each event goes
// on as soon as it is whole; only text that may be the start of a token waits
// for the next one.
type eventStream struct {
	io.Closer
	lines  *bufio.Scanner
	reply  *reply
	blocks []*openBlock
	out    bytes.Buffer
	err    error
}

// An openBlock is a content block whose deltas are being restored.
type openBlock struct {
	index       string // as it is written in the events
	delta, key  string // the type of its deltas, and their member that has the text
	restoration *pii.Stream
}

func newEventStream(body io.ReadCloser, r *reply) *eventStream {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxBody)
	return &eventStream{Closer: body, lines: lines, reply: r}
}

func (s *eventStream) Read(p []byte) (int, error) {
	for s.out.Len() == 0 {
		if s.err != nil {
			return 0, s.err
		}
		s.relayEvent()
	}
	return s.out.Read(p)
}

func (s *eventStream) relayEvent() {
	var fields, data []byte // the event's other lines, and its data lines joined
	for {
		if !s.lines.Scan() {
			s.err = cmp.Or(s.lines.Err(), io.EOF)
			break
		}
		line := s.lines.Bytes()
		if len(line) == 0 {
			break
		}
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(append(data, bytes.TrimPrefix(value, []byte(" "))...), '\n')
		} else {
			fields = append(append(fields, line...), '\n')
		}
	}
	if event, err := parse(data); err == nil {
		s.restore(event)
		data = event.bytes()
	} else if s.err != nil {
		fields, data = nil, nil // an event that was cut short must not look whole
	}
	if len(fields)+len(data) > 0 {
		s.out.Write(fields)
		for line := range bytes.Lines(data) {
			s.out.WriteString("data: ")
			s.out.Write(line)
		}
		s.out.WriteByte('\n')
	}
	if s.err != nil {
		s.closeBlocks()
	}
}

func (s *eventStream) restore(event *node) {
	index := string(event.get("index").raw())
	at := slices.IndexFunc(s.blocks, func(b *openBlock) bool { return b.index == index })
	switch event.text("type") {
	case "content_block_start":
		s.startBlock(event, index)
	case "content_block_delta":
		if at >= 0 {
			s.restoreDelta(event, s.blocks[at])
		}
	case "content_block_stop":
		if at >= 0 {
			s.release(s.blocks[at])
			s.blocks = slices.Delete(s.blocks, at, at+1)
		}
	case "message_delta", "message_stop", "error":
		s.closeBlocks()
	}
}

func (s *eventStream) startBlock(event *node, index string) {
	content := event.get("content_block")
	target, ok := s.reply.targetOf(content)
	if !ok || index == "" {
		return
	}
	block := &openBlock{index: index, delta: "text_delta", key: "text", restoration: s.reply.settings.engine.NewStream(target, s.reply.tally)}
	if target.JSON {
		block.delta, block.key = "input_json_delta", "partial_json"
	}
	s.blocks = append(s.blocks, block)
	// Some servers put the first text, or the whole input, in this event.
	block.take(content)
	s.reply.restoreMembers(content, target, "input")
}

func (s *eventStream) restoreDelta(event *node, block *openBlock) {
	delta := event.get("delta")
	switch delta.text("type") {
	case block.delta:
		block.take(delta)
	case "citations_delta":
		s.reply.restoreMembers(delta, pii.Target{Secrets: true}, "citation")
	}
}

// take restores the block's next piece, which is a member of object.
func (b *openBlock) take(object *node) {
	if m := object.get(b.key); m != nil {
		piece := unquote(m.raw())
		if restored := b.restoration.Next(piece); restored != piece {
			m.set(quote(restored))
		}
	}
}

// release sends what a block has held back, in a delta of its own.
func (s *eventStream) release(b *openBlock) {
	if rest := b.restoration.End(""); rest != "" {
		fmt.Fprintf(&s.out, "event: content_block_delta\ndata: "+`{"type":"content_block_delta","index":%s,"delta":{"type":%q,%q:%s}}`+"\n\n",
			b.index, b.delta, b.key, quote(rest))
	}
}

func (s *eventStream) closeBlocks() {
	for _, b := range s.blocks {
		s.release(b)
	}
	s.blocks = nil
}
