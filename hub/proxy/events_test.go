package proxy

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"speedwave/hub/budget"
	"speedwave/hub/mcpwire"
)

// A delayingReply holds each event back until the next one comes, as a format does with the start of a token.
type delayingReply struct{ held []mcpwire.Event }

func (*delayingReply) Whole(body []byte) []byte { return body }
func (r *delayingReply) End() []mcpwire.Event   { return r.held }

func (r *delayingReply) Event(e mcpwire.Event) (due []mcpwire.Event) {
	due, r.held = r.held, []mcpwire.Event{e}
	return due
}

// FuzzEventStream checks that a client reads the events that the provider sent, and never one that was cut short.
func FuzzEventStream(f *testing.F) {
	f.Add(events(3, block{"text", "", "plain text"}))
	f.Add(": comment\r\n\r\nevent: a\r\ndata: {\r\ndata:}\r\n\r\ndata: {\"ty")
	f.Add("data\n\n\n\ndata: {}")
	read := func(stream string) (all []string, unfinished bool) {
		for reader := mcpwire.NewEventReader(strings.NewReader(stream), maxBody); ; {
			event, err := reader.Next()
			if err != nil {
				return all, unfinished
			}
			if unfinished = event.Unfinished; !unfinished || mcpwire.IsJSON(event.Data) {
				all = append(all, string(event.Fields), string(event.Data))
			}
		}
	}
	f.Fuzz(func(t *testing.T, sent string) {
		source := io.NopCloser(iotest.OneByteReader(strings.NewReader(sent)))
		stream := newEventStream(t.Context(), source, new(delayingReply), budget.New(0).Open(), nil)
		relayed, err := io.ReadAll(iotest.HalfReader(stream))
		want, _ := read(sent)
		if got, unfinished := read(string(relayed)); err != nil || unfinished || !slices.Equal(got, want) {
			t.Errorf("%q is relayed as %q (%v)", sent, relayed, err)
		}
	})
}

func (*delayingReply) Failure() string { return "" }
func (*delayingReply) Held() int       { return 0 }

func (*delayingReply) Model() string { return "" }
