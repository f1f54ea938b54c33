// Package chat is the proxy's knowledge of OpenAI's Chat Completions API.
package chat

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
	"speedwave/hub/proxy/internal/openai"
)

// API has one path, as the others read or change what the provider has stored.
var API = openai.API{
	Paths:  map[string]format.Route{"POST /v1/chat/completions": format.Converse},
	Stream: func(r *openai.Reply) format.Reply { return &stream{Reply: r, choices: map[string]*choice{}} },
}

// A stream restores the chunks of one completion. A choice's calls go on in its last chunk, each in one piece.
type stream struct {
	*openai.Reply
	choices map[string]*choice // those that have not finished, by index
	last    []byte             // the latest chunk with a choice
	held    int                // the bytes that calls have come in
}

type choice struct {
	texts map[string]*pii.Stream
	calls []*call // the latest first
}

type call struct {
	first *format.Node // piece: an item of tool_calls, or nil for the older function_call
	name  string
	input []byte
}

func (s *stream) Held() int { return s.held }

func (s *stream) Event(e mcpwire.Event) []mcpwire.Event {
	chunk, err := openai.Members.Parse(e.Data)
	if failure := chunk.Get("error"); failure != nil && string(failure.Raw()) != "null" {
		s.Error = new(cmp.Or(failure.Text("code"), failure.Text("type")))
	}
	if string(bytes.TrimSpace(e.Data)) == "[DONE]" || s.Error != nil && len(chunk.Get("choices").List()) == 0 {
		s.Complete = true
		return append(s.End(), e)
	} else if err != nil {
		return []mcpwire.Event{e}
	}
	for _, n := range chunk.Get("choices").List() {
		index, finished := cmp.Or(string(n.Get("index").Raw()), "0"), n.Text("finish_reason") != ""
		if s.last = e.Data; s.choices[index] == nil {
			s.choices[index] = &choice{texts: map[string]*pii.Stream{}}
		}
		delta := s.take(s.choices[index], n.Get("delta"))
		if finished {
			delta = s.finish(index, delta)
		}
		if s.Complete = len(s.choices) == 0; delta != nil {
			n.Set(format.With(n.Raw(), "delta", delta))
		}
	}
	e.Data = chunk.Bytes()
	return []mcpwire.Event{e}
}

func (s *stream) End() (events []mcpwire.Event) {
	for _, index := range slices.Sorted(maps.Keys(s.choices)) {
		if delta := s.finish(index, nil); delta != nil {
			choices := fmt.Appendf(nil, `[{"index":%s,"delta":%s,"finish_reason":null}]`, index, delta)
			events = append(events, mcpwire.Event{Data: format.With(s.last, "choices", choices)})
		}
	}
	return events
}

// take returns a delta with its text restored, and without the pieces of calls. What is left keeps a client waiting.
func (s *stream) take(c *choice, delta *format.Node) []byte {
	out := delta.Raw()
	for _, member := range delta.List() {
		switch key := member.Key; {
		case openai.Members.Of(key)&format.Text != 0 && mcpwire.IsString(member.Raw()):
			c.texts[key] = cmp.Or(c.texts[key], s.NewText(key))
			out = format.With(out, key, mcpwire.AppendQuoted(nil, c.texts[key].Next(delta.Text(key))))
		case key == "tool_calls" && member.Opened:
			for _, piece := range member.Children {
				c.add(piece, cmp.Or(piece.Get("function"), piece.Get("custom")))
			}
			out, s.held = format.With(out, key, []byte("[]")), s.held+len(member.Raw())
		case key == "function_call" && member.Opened:
			c.add(nil, member)
			out, s.held = format.With(out, key, []byte("null")), s.held+len(member.Raw())
		case member.Opened:
			out = format.With(out, key, s.restored(key, member.Raw()))
		}
	}
	return out
}

// restored restores the whole value of a member.
func (s *stream) restored(key string, value []byte) []byte {
	return format.Object(s.Whole(format.With(nil, key, value))).Get(key).Raw()
}

// add takes a piece of a call. Some servers give all calls one index, or none, so a new id also begins a new call.
func (c *choice) add(piece, function *format.Node) {
	at := slices.IndexFunc(c.calls, func(known *call) bool {
		id, index := cmp.Or(piece.Text("id"), known.first.Text("id")), piece.Get("index").Raw()
		return id == known.first.Text("id") && bytes.Equal(index, known.first.Get("index").Raw())
	})
	if at < 0 {
		at, c.calls = 0, slices.Insert(c.calls, 0, &call{first: piece})
	}
	to, input := c.calls[at], cmp.Or(function.Get("arguments"), function.Get("input")).Raw()
	to.name, to.input = cmp.Or(to.name, function.Text("name")), mcpwire.AppendText(to.input, input)
	if bytes.HasPrefix(input, []byte("{")) { // some send an object
		to.input = bytes.Clone(input)
	}
}

// finish returns a choice's last delta with all that was held back.
func (s *stream) finish(index string, delta []byte) []byte {
	c := s.choices[index]
	delete(s.choices, index)
	for key, text := range c.texts {
		if rest := text.End(""); rest != "" {
			delta = format.With(delta, key, mcpwire.AppendQuoted(nil, format.Object(delta).Text(key)+rest))
		}
	}
	var calls [][]byte
	for _, call := range slices.Backward(c.calls) {
		key, input := "function", "arguments"
		if call.first.Get("custom") != nil {
			key, input = "custom", "input"
		}
		whole := s.restored(key, mcpwire.JSON(map[string]string{"name": call.name, input: string(call.input)}))
		if call.first == nil {
			return format.With(delta, "function_call", whole)
		}
		calls = append(calls, format.With(format.With(call.first.Raw(), key, whole), "index", mcpwire.JSON(len(calls))))
	}
	if calls == nil {
		return delta
	}
	return format.With(delta, "tool_calls", fmt.Appendf(nil, "[%s]", bytes.Join(calls, []byte(","))))
}
