package proxy

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"speedwave/audit"
	"speedwave/hub/control"
	"speedwave/hub/pii"
)

const responsesPath, chatPath = "/v1/responses", "/v1/chat/completions"

// cutUp splits a text at random places.
func cutUp(random *rand.Rand, text string) (pieces []string) {
	for rest := []rune(text); len(rest) > 0; {
		n := min(1+random.IntN(12), len(rest))
		pieces, rest = append(pieces, string(rest[:n])), rest[n:]
	}
	return pieces
}

// responseEvents streams blocks as the Responses API does.
func responseEvents(random *rand.Rand, blocks []block) string {
	var out strings.Builder
	var items []string
	event := func(kind, members string, args ...any) {
		fmt.Fprintf(&out, "event: response.%s\ndata: {\"type\":\"response.%[1]s\",%s}\n\n", kind, fmt.Sprintf(members, args...))
	}
	for i, b := range blocks {
		item, family, key := `{"type":"message","content":[{"type":"output_text","text":%s}]}`, "output_text", "text"
		if b.tool != "" {
			item, family, key = `{"type":"function_call","name":"`+b.tool+`","arguments":%s}`, "function_call_arguments", "arguments"
		}
		event("output_item.added", `"output_index":%d,"item":`+item, i, `""`)
		for _, piece := range cutUp(random, b.content) {
			event(family+".delta", `"output_index":%d,"delta":%s`, i, encode(piece))
		}
		event(family+".done", `"output_index":%d,%q:%s`, i, key, encode(b.content))
		items = append(items, fmt.Sprintf(item, encode(b.content)))
		event("output_item.done", `"output_index":%d,"item":%s`, i, items[i])
	}
	event("completed", `"response":{"output":[%s]}`, strings.Join(items, ","))
	return out.String()
}

// eachEvent decodes the data of a stream's events.
func eachEvent[T any](t *testing.T, stream string, use func(T)) {
	t.Helper()
	for line := range strings.Lines(stream) {
		var event T
		if data, ok := strings.CutPrefix(line, "data: "); !ok || data == "[DONE]\n" {
			continue
		} else if err := json.Unmarshal([]byte(data), &event); err != nil {
			t.Fatalf("%v in %s", err, data)
		}
		use(event)
	}
}

// readResponse joins the deltas of each item, and holds every event that repeats one to them.
func readResponse(t *testing.T, stream string) (blocks []block) {
	type item struct {
		Name, Arguments string
		Content         []struct{ Text string }
	}
	type event struct {
		Type, Delta, Text, Arguments string
		Index                        int `json:"output_index"`
		Item                         item
		Response                     struct{ Output []item }
	}
	agrees := func(i int, it item) {
		for _, part := range it.Content {
			it.Arguments += part.Text
		}
		if it.Name != blocks[i].tool || it.Arguments != blocks[i].content {
			t.Errorf("the deltas gave %q, and then came %q", blocks[i], it)
		}
	}
	eachEvent(t, stream, func(e event) {
		switch {
		case e.Type == "response.output_item.added":
			blocks = append(blocks, block{tool: e.Item.Name, content: e.Item.Arguments})
		case e.Type == "response.output_item.done":
			agrees(e.Index, e.Item)
		case strings.HasSuffix(e.Type, ".delta"):
			blocks[e.Index].content += e.Delta
		case strings.HasSuffix(e.Type, ".done"):
			agrees(e.Index, item{Name: blocks[e.Index].tool, Arguments: e.Text + e.Arguments})
		}
		for i, it := range e.Response.Output {
			agrees(i, it)
		}
	})
	return blocks
}

// chatEvents streams a text and calls as Chat Completions does, or as one of the servers that differ from it.
func chatEvents(random *rand.Rand, blocks []block) string {
	var deltas []string
	key, oneIndex := []string{"content", "reasoning", "reasoning_content"}[random.IntN(3)], random.IntN(2) == 0
	for i, b := range blocks {
		index := i - 1
		if oneIndex {
			index = 0
		}
		if b.tool != "" {
			deltas = append(deltas, fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":"c%d","function":{"name":%q}}]}`, index, i, b.tool))
		}
		for _, piece := range cutUp(random, b.content) {
			if b.tool == "" {
				deltas = append(deltas, fmt.Sprintf(`{%q:%s,"tool_calls":null}`, key, encode(piece)))
			} else {
				deltas = append(deltas, fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, index, encode(piece)))
			}
		}
	}
	end := []string{`,"finish_reason":"stop"`, `}]}` + "\n\n" + `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"`, ""}
	const chunk = `data: {"choices":[{"index":0,"delta":`
	return chunk + strings.Join(deltas, "}]}\n\n"+chunk) + end[random.IntN(3)] + "}]}\n\ndata: [DONE]\n\n"
}

func readChat(t *testing.T, stream string) []block {
	type chunk struct {
		Choices []struct {
			Delta struct {
				Content, Reasoning string
				ReasoningContent   string `json:"reasoning_content"`
				Calls              []struct {
					Index    int
					Function struct{ Name, Arguments string }
				} `json:"tool_calls"`
			}
			Finish string `json:"finish_reason"`
		}
	}
	blocks, finished := []block{{}}, false
	eachEvent(t, stream, func(c chunk) {
		if finished {
			t.Errorf("a chunk after the last in %s", stream)
		}
		delta := c.Choices[0].Delta
		blocks[0].content += delta.Content + delta.Reasoning + delta.ReasoningContent
		for _, call := range delta.Calls {
			if blocks = append(blocks, block{tool: call.Function.Name, content: call.Function.Arguments}); call.Index != len(blocks)-2 {
				t.Errorf("call %d has the index %d", len(blocks)-2, call.Index)
			}
		}
		finished = c.Choices[0].Finish != ""
	})
	return blocks
}

func TestOpenAIStreamsAreRestoredHoweverTheyAreSplit(t *testing.T) {
	s := newStack(t, pii.Rules{})
	address, secret := s.alias("", mail), s.alias("password=", password)
	sent := []block{
		{"", "", "Żółć [x] " + address + " and " + secret + " [EMA"},
		{"", "apply_patch", `{"input":"+` + secret + `\n+` + address + `"}`},
		{"", "exec_command", `{"cmd":"login ` + secret + `"}`},
		{"", "mcp__speedwave__execute_code", `{"code":"` + address + `"}`},
	}
	want := []block{
		{"", "", "Żółć [x] " + mail + " and " + password + " [EMA"},
		{"", "apply_patch", `{"input":"+` + password + `\n+` + mail + `"}`},
		{"", "not_run_secret_needs_edit_tool__exec_command", `{}`},
		{"", "mcp__speedwave__execute_code", `{"code":"` + s.token("", mail) + `"}`},
	}
	for seed := range uint64(60) {
		random, n := rand.New(rand.NewPCG(seed, 0)), 1+seed%4
		s.reply(http.StatusOK, "text/event-stream", responseEvents(random, sent[:n]))
		if got := readResponse(t, s.do(http.MethodPost, s.url+responsesPath, `{}`).body); !reflect.DeepEqual(got, want[:n]) {
			t.Fatalf("seed %d: a response gave %q", seed, got)
		}
		s.reply(http.StatusOK, "text/event-stream", chatEvents(random, sent[:n]))
		if got := readChat(t, s.do(http.MethodPost, s.url+chatPath, `{}`).body); !reflect.DeepEqual(got, want[:n]) {
			t.Fatalf("seed %d: a chat gave %q", seed, got)
		}
	}
}

func TestOpenAIRepliesInOnePiece(t *testing.T) {
	s := newStack(t, pii.Rules{Keywords: []string{`say "when"`}})
	alias := s.alias("", `say "when"`)
	const response, chat = `{"output":[{"content":[{"type":"output_text","text":"%s"}]}]}`, `{"choices":[{"message":{"content":"%s"}}]}`
	for _, c := range []struct{ path, request, reply, want string }{
		{responsesPath, `{}`, response, `say \"when\"`},
		{responsesPath + "/compact", `{}`, response, `say \"when\"`},
		{responsesPath, `{"text":{"format":{"type":"json_schema"}}}`, response, `say \\\"when\\\"`},
		{chatPath, `{"response_format":{"type":"text"}}`, chat, `say \"when\"`},
		{chatPath, `{"response_format":{"type":"json_object"}}`, chat, `say \\\"when\\\"`},
	} {
		s.reply(http.StatusOK, "application/json", fmt.Sprintf(c.reply, alias))
		if got := s.do(http.MethodPost, s.url+c.path, c.request).body; got != fmt.Sprintf(c.reply, c.want) {
			t.Errorf("%s %s: %s", c.path, c.request, got)
		}
	}
}

func TestOpenAIStreamsAreAudited(t *testing.T) {
	for _, c := range []struct{ path, end, failure string }{
		{responsesPath, "", ""},
		{responsesPath, " ", "broke off"},
		{responsesPath, `data: {"type":"response.failed","response":{"error":{"code":"server_error"}}}`, "server_error"},
		{responsesPath, `data: {"type":"error","code":"rate_limit_exceeded"}`, "rate_limit_exceeded"},
		{chatPath, "", ""},
		{chatPath, " ", "broke off"},
		{chatPath, `data: {"error":{"type":"server_error","code":null}}` + "\n\ndata: [DONE]", "server_error"},
	} {
		s := newStack(t, pii.Rules{})
		random, blocks := rand.New(rand.NewPCG(1, 0)), []block{{"", "", s.alias("", mail)}}
		stream, last := responseEvents(random, blocks), "event: response.output_text.done"
		if c.path == chatPath {
			stream, last = `data: {"choices":[{"delta":{"content":"`+blocks[0].content+"\"}}]}\n\ndata: [DONE]\n\n", "data: [DONE]"
		}
		if c.end != "" {
			stream, _, _ = strings.Cut(stream, last)
			stream += c.end + "\n\n"
		}
		s.reply(http.StatusOK, "", stream)
		s.do(http.MethodPost, s.url+c.path, `{"input":"`+mail+`"}`, "Accept", "text/event-stream")
		counts, end := map[audit.Layer]int{}, audit.Record{}
		s.must(audit.ReadPeriod(s.options.AuditDir, audit.Period{}, func(r *audit.Entry) {
			if counts[r.Layer] += r.Count; r.Event == audit.EventRequest {
				end = r.Record
			}
		}))
		if counts[audit.ModelRequest] != 1 || counts[audit.ModelResponse] != 1 || end.Path != c.path ||
			!strings.Contains(end.Message, c.failure) || (end.Outcome == audit.Failed) != (c.failure != "") {
			t.Errorf("%s ending in %q: counted %v, and ended with %+v", c.path, c.end, counts, end)
		}
	}
}

func TestOpenAIRefusalsHaveItsShape(t *testing.T) {
	s := newStack(t, pii.Rules{})
	for _, c := range []struct {
		method, path, body string
		headers            []string
		status             int
		says               string
	}{
		{"POST", responsesPath, `{"previous_response_id":"r"}`, nil, 400, "previous_response_id"},
		{"POST", chatPath, `{"messages":`, nil, 400, "JSON"},
		{"POST", responsesPath, `{}`, []string{"Content-Encoding", "zstd"}, 415, "uncompressed"},
		{"GET", responsesPath, ``, []string{"Connection", "Upgrade", "Upgrade", "websocket"}, 426, "HTTP"},
		{"GET", responsesPath + "/resp_1", ``, nil, 404, "POST " + chatPath},
		{"POST", "/v1/embeddings", `{}`, nil, 404, "POST " + responsesPath},
	} {
		got := s.do(c.method, s.url+c.path, c.body, append(c.headers, "Authorization", "Bearer key")...)
		var body struct {
			Type  string
			Error struct{ Message, Type string }
		}
		s.must(json.Unmarshal([]byte(got.body), &body))
		if got.status != c.status || body.Type != "" || body.Error.Type != "invalid_request_error" ||
			!strings.Contains(body.Error.Message, c.says) || s.drain() != nil {
			t.Errorf("%s %s: status %d, %s", c.method, c.path, got.status, got.body)
		}
	}
}

func TestWhereARequestGoes(t *testing.T) {
	bearer, account := http.Header{"Authorization": {"Bearer key"}}, http.Header{"Chatgpt-Account-Id": {"1"}}
	for _, c := range []struct {
		openAIURL, method, path string
		header                  http.Header
		want                    string
	}{
		{"", "POST", responsesPath, bearer, "https://api.openai.com/v1"},
		{"", "POST", responsesPath, account, control.ChatGPTURL},
		{"", "POST", "/v1/messages", bearer, "https://api.anthropic.com/v1"},
		{"", "GET", "/v1/models", bearer, "https://api.openai.com/v1"},
		{"", "GET", "/v1/models", nil, "https://api.anthropic.com/v1"},
		{"", "GET", "/v1/models", http.Header{"Authorization": {"Bearer sk-ant-1"}}, "https://api.anthropic.com/v1"},
		{"http://own", "GET", "/v1/models", http.Header{"Anthropic-Version": {"1"}}, "https://api.anthropic.com/v1"},
		{"http://own", "GET", "/v1/models/maker/model", nil, "http://own/v1"},
		{"http://own/v1", "POST", responsesPath, account, "http://own/v1"},
		{"http://own/gateway/", "POST", chatPath, nil, "http://own/gateway/v1"},
		{"http://own/v1beta/openai", "POST", chatPath, nil, "http://own/v1beta/openai"},
	} {
		s := &settings{config: control.ProxyConfig{OpenAIURL: c.openAIURL}}
		p, found := route(c.method, c.path, s.flagFor(c.header))
		if got := s.address(p.flag, c.header).String(); got != c.want || found == 0 {
			t.Errorf("%s %s with %v and %q goes to %s", c.method, c.path, c.header, c.openAIURL, got)
		}
	}
	s := newStack(t, pii.Rules{})
	s.openAIPath = "/own/v1"
	s.configure(pii.Rules{})
	s.do(http.MethodPost, s.url+chatPath, `{}`, "X-Codex-Turn-Metadata", mail)
	if got := s.drain(); len(got) != 1 || got[0].RequestURI != "/own"+chatPath || strings.Contains(fmt.Sprint(got[0].Header), mail) {
		t.Errorf("the provider got %+v", got)
	}
}
