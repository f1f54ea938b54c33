package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"

	"speedwave/hub/budget"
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

	share     *budget.Share
	counted   int // the bytes that the share holds
	errorBody func(format.Refusal) []byte
}

func newEventStream(ctx context.Context, body io.ReadCloser, reply format.Reply, share *budget.Share,
	errorBody func(format.Refusal) []byte) *eventStream {
	s := &eventStream{Closer: body, reply: reply, share: share, errorBody: errorBody}
	s.events = mcpwire.NewEventReader(budget.Reader(body, func(n int) error {
		if s.counted += n; s.counted > maxBody {
			return mcpwire.ErrTooLarge
		}
		return share.Grow(ctx, maskingCopies*n)
	}), maxBody)
	return s
}

func (s *eventStream) Read(p []byte) (int, error) {
	for s.out.Len() == 0 {
		if s.err != nil {
			return 0, s.err
		}
		// All that was read has gone on by now, unless the reply holds it back.
		passed := max(s.counted-s.reply.Held(), 0)
		s.share.Shrink(maskingCopies * passed)
		s.counted, s.out = s.counted-passed, bytes.Buffer{}
		for _, event := range s.next() {
			_ = event.Write(&s.out) // a buffer takes everything
		}
	}
	return s.out.Read(p)
}

func (s *eventStream) next() []mcpwire.Event {
	var event mcpwire.Event
	event, s.err = s.events.Next()
	if refused, ok := errors.AsType[format.Refusal](explainLoss(s.err)); ok {
		s.err = io.EOF
		return []mcpwire.Event{{Fields: []byte("event: error\n"), Data: s.errorBody(refused)}}
	} else if s.err != nil {
		return s.reply.End()
	}
	if event.Unfinished && !mcpwire.IsJSON(event.Data) {
		return nil // it was cut short, and would look whole once another event followed it
	}
	event.Unfinished = false
	return s.reply.Event(event)
}
