// Package responses is the proxy's knowledge of OpenAI's Responses API.
package responses

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
	"speedwave/hub/proxy/internal/openai"
)

// API leaves out the paths that read or change what the provider has stored.
var API = openai.API{
	Paths: map[string]format.Route{
		"POST /v1/responses": format.Converse, "POST /v1/responses/compact": format.Converse,
		"POST /v1/responses/input_tokens": format.Forward, "GET /v1/models": format.Forward,
	},
	Stream: func(r *openai.Reply) format.Reply { return &stream{r, map[string]*openText{}} },
}

// A stream restores the events of one response. It drops the pieces of a call, and sends the call once it is done.
type stream struct {
	*openai.Reply
	texts map[string]*openText // by the index of their output item
}

// An openText is a member of an output item whose deltas are being restored.
type openText struct {
	*pii.Stream
	last mcpwire.Event
}

// deltas are the events with a piece of text, and the members that hold the whole of it.
var deltas = map[string]string{
	"response.output_text.delta": "text", "response.refusal.delta": "refusal",
	"response.mcp_call_arguments.delta": "arguments",
	"response.audio.transcript.delta":   "transcript", "response.code_interpreter_call_code.delta": "code",
}

const itemAdded, itemDone = "response.output_item.added", "response.output_item.done"
const ofFunction, ofCustom = "response.function_call_arguments", "response.custom_tool_call_input"

func (s *stream) Held() int { return 0 }

func (s *stream) Event(e mcpwire.Event) (events []mcpwire.Event) {
	event, err := openai.Members.Parse(e.Data)
	if err != nil {
		return []mcpwire.Event{e}
	}
	kind, index := event.Text("type"), string(event.Get("output_index").Raw())
	isCall := openai.IsCall(event.Get("item"), "")
	switch family := kind[:max(0, strings.LastIndexByte(kind, '.'))]; {
	case kind == itemDone && isCall:
		e.Data = s.Whole(e.Data)
		return append(leadUp(format.Object(e.Data)), e)
	case isCall || family == ofFunction || family == ofCustom || family == "response.shell_call_command":
		return []mcpwire.Event{like(event, "keepalive", "")} // Codex gives up on a stream that has only comments
	case deltas[kind] != "":
		text := cmp.Or(s.texts[index], &openText{Stream: s.NewText(deltas[kind])})
		event.Get("delta").EditText(text.Next)
		s.texts[index], text.last, e.Data = text, e, event.Bytes()
		return []mcpwire.Event{e}
	case strings.HasSuffix(kind, ".done"):
		events = s.end(index)
	case kind == "response.completed" || kind == "response.incomplete":
		events, s.Complete = s.End(), true
	case kind == "response.failed" || kind == "error" || kind == "" && event.Get("error") != nil:
		failure := cmp.Or(event.Get("response").Get("error"), event.Get("error"), event)
		events, s.Error = s.End(), new(cmp.Or(failure.Text("code"), failure.Text("type")))
	}
	// A text is restored alike however it is split, so an event that repeats one agrees with its deltas.
	repeat := *s.Reply
	repeat.Turn = s.Uncounted()
	e.Data = repeat.Whole(e.Data)
	return append(events, e)
}

func (s *stream) End() []mcpwire.Event { return s.end(slices.Sorted(maps.Keys(s.texts))...) }

// end returns what the texts of these items still held back, each in a delta like its last.
func (s *stream) end(indexes ...string) (events []mcpwire.Event) {
	for _, index := range indexes {
		if t := s.texts[index]; t != nil {
			if rest := t.End(""); rest != "" {
				t.last.Data = format.With(t.last.Data, "delta", mcpwire.AppendQuoted(nil, rest))
				events = append(events, t.last)
			}
		}
		delete(s.texts, index)
	}
	return events
}

// leadUp returns the events that come before the one in which a call is done, with all of its input in one delta.
func leadUp(done *format.Node) []mcpwire.Event {
	item, key, family := format.Object(done.Get("item").Raw()), "arguments", ofFunction
	if item.Text("type") == "custom_tool_call" {
		key, family = "input", ofCustom
	}
	start, input := format.With(item.Raw(), "status", []byte(`"in_progress"`)), item.Get(key).Raw()
	at := `,"output_index":` + cmp.Or(string(done.Get("output_index").Raw()), "0")
	if !mcpwire.IsString(input) {
		return []mcpwire.Event{like(done, itemAdded, `%s,"item":%s`, at, start)}
	}
	id, name := mcpwire.JSON(item.Text("id")), mcpwire.JSON(item.Text("name"))
	return []mcpwire.Event{
		like(done, itemAdded, `%s,"item":%s`, at, format.With(start, key, []byte(`""`))),
		like(done, family+".delta", `%s,"item_id":%s,"delta":%s`, at, id, input),
		like(done, family+".done", `%s,"item_id":%s,"name":%s,%q:%s`, at, id, name, key, input),
	}
}

// like returns an event with further members, and the sequence number of the one that it is sent for.
func like(event *format.Node, kind, members string, args ...any) mcpwire.Event {
	number := cmp.Or(string(event.Get("sequence_number").Raw()), "0")
	data := fmt.Appendf(nil, `{"type":%q,"sequence_number":%s%s}`, kind, number, fmt.Sprintf(members, args...))
	return mcpwire.Event{Fields: []byte("event: " + kind + "\n"), Data: data}
}
