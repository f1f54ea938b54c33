package proxy

import (
	"bytes"
	"io"

	"speedwave/hub/mcpwire"
	"speedwave/hub/proxy/internal/format"
)

// An eventStream is a streamed reply with its tokens restored. Each event goes on as soon as it is whole.
type eventStream struct {
	io.Closer
	events *mcpwire.EventReader
	reply  format.Reply
	out    bytes.Buffer
	err    error
}

func newEventStream(body io.ReadCloser, reply format.Reply) *eventStream {
	return &eventStream{Closer: body, events: mcpwire.NewEventReader(body, maxBody), reply: reply}
}

func (s *eventStream) Read(p []byte) (int, error) {
	for s.out.Len() == 0 {
		if s.err != nil {
			return 0, s.err
		}
		for _, event := range s.next() {
			_ = event.Write(&s.out) // a buffer takes everything
		}
	}
	return s.out.Read(p)
}

func (s *eventStream) next() []mcpwire.Event {
	var event mcpwire.Event
	if event, s.err = s.events.Next(); s.err != nil {
		return s.reply.End()
	}
	if event.Unfinished && !mcpwire.IsJSON(event.Data) {
		return nil // it was cut short, and would look whole once another event followed it
	}
	event.Unfinished = false
	return s.reply.Event(event)
}
