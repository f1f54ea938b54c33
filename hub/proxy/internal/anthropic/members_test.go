package anthropic

import (
	"fmt"
	"strings"
	"testing"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

// masked returns a body as the provider gets it, with "#" for each alias, and what restores its reply.
func masked(t *testing.T, e *pii.Engine, body string) (string, format.Reply) {
	t.Helper()
	sent, reply, err := Messages{}.Mask([]byte(body), checkpoint(e))
	if err != nil {
		t.Fatal(err)
	}
	return anyToken.ReplaceAllString(string(sent), "#"), reply
}

func TestEachRowOfTheTable(t *testing.T) {
	e := newEngine(t, "acme")
	token := e.MaskText("acme", nil)
	for entry, sort := range members {
		owner, key, specific := strings.Cut(entry, ".")
		if !specific {
			owner, key = "some", entry
		}
		inRequest := func(value, want string) {
			const body = `{"messages":[{"content":[{"type":%q,%q:%s}]}]}`
			if got, _ := masked(t, e, fmt.Sprintf(body, owner, key, value)); got != fmt.Sprintf(body, owner, key, want) {
				t.Errorf("%s in a request: %s", entry, got)
			}
		}
		inReply := func(value, want string) {
			const body = `{"content":[{"type":%q,%q:%s}]}`
			_, reply := masked(t, e, `{}`)
			if got := reply.Whole(fmt.Appendf(nil, body, owner, key, value)); string(got) != fmt.Sprintf(body, owner, key, want) {
				t.Errorf("%s in a reply: %s", entry, got)
			}
		}
		if key == "type" {
			continue // it is the owner in all the others
		}
		if sort&format.Parts != 0 {
			inRequest(`[{"name":"acme","new":"acme"}]`, `[{"name":"acme","new":"#"}]`)
			inReply(`{"title":"`+token+`","new":"`+token+`"}`, `{"title":"acme","new":"`+token+`"}`)
		}
		if sort&(format.Text|format.Input) != 0 {
			inRequest(`"acme"`, `"#"`)
			inReply(`"`+token+`"`, `"acme"`)
		}
		if sort&(format.Name|format.Opaque) != 0 {
			inRequest(`"x-acme/4111111111111111"`, `"x-acme/4111111111111111"`)
			inRequest(`"acme for `+mail+`"`, `"# for #"`)
			inReply(`"`+token+`"`, `"`+token+`"`)
		}
		if sort == format.Schema {
			inRequest(`{"acme-id":{"$ref":"#/$defs/acme","title":"acme"},"required":["acme-id"],"`+mail+`":1}`,
				`{"acme-id":{"$ref":"#/$defs/acme","title":"#"},"required":["acme-id"],"#":1}`)
		}
	}
}

func TestNamesAreTheSameThroughoutARequest(t *testing.T) {
	const body = `{"tools":[{"name":"acme_get","input_schema":{"properties":{"acme_id":{}}}}],"resumption":{"token":"a/acme+b"},
		"context_management":{"edits":[{"exclude_tools":["acme_get", "x"]}]},"messages":[{"role":"assistant","content":[
		{"type":"compaction","content":"acme, by the model","signature":"c2ln"},{"type":"compaction","content":"SOME"},
		{"type":"tool_use","name":"acme_get","input":{"acme_id":"SOME","SOME_key":1}}]}]}`
	if got, _ := masked(t, newEngine(t, "acme"), strings.ReplaceAll(body, "SOME", "acme")); got != strings.ReplaceAll(body, "SOME", "#") {
		t.Errorf("the provider gets %s", got)
	}
}

func TestEachKindOfEvent(t *testing.T) {
	e := newEngine(t, `say "when"`)
	token := e.MaskText(`say "when"`, nil)
	const start, delta = `{"type":"content_block_start","index":0,"content_block":`, `{"type":"content_block_delta","index":0,"delta":`
	const plain, inJSON = `say \"when\"`, `say \\\"when\\\"`
	for _, c := range []struct {
		request string
		events  []string // with "@" for the token
		want    string   // in its place
	}{
		{`{}`, []string{`{"type":"message_start","message":{"content":[{"type":"text","text":"@"}]}}`}, plain},
		{`{}`, []string{`{"type":"message_delta","delta":{"stop_sequence":"@","stop_details":{"explanation":"@"}}}`}, plain},
		{`{}`, []string{start + `{"type":"code_execution_tool_result","content":{"stdout":"@","lines":["@"]}}}`}, plain},
		{`{}`, []string{start + `{"type":"compaction"}}`, delta + `{"type":"compaction_delta","content":"@"}}`}, plain},
		{`{}`, []string{start + `{"type":"compaction","signature":"c2ln"}}`, delta + `{"type":"compaction_delta","content":"@"}}`}, token},
		{`{"compaction":{"type":"summarize"}}`, []string{start + `{"type":"compaction","content":"@"}}`}, token},
		{`{}`, []string{start + `{"type":"thinking"}}`, delta + `{"type":"thinking_delta","thinking":"@"}}`}, token},
		{`{"output_config":{"format":{"type":"json_schema"}}}`, []string{start + `{"type":"text"}}`, delta + `{"type":"text_delta","text":"@}"}}`}, inJSON},
		{`{}`, []string{
			start + `{"type":"tool_use","name":"Bash"}}`, delta + `{"type":"input_json_delta","partial_json":"@ [EMAIL:TOKEN_1"}}`,
			`{"type":"content_block_stop","index":0,"incomplete":true}`,
		}, inJSON},
	} {
		_, reply := masked(t, e, c.request)
		var got []string
		for _, event := range c.events {
			for _, out := range reply.Event(mcpwire.Event{Data: []byte(strings.ReplaceAll(event, "@", token))}) {
				if string(out.Data) != string(ping.Data) {
					got = append(got, string(out.Data))
				}
			}
		}
		if want := strings.ReplaceAll(strings.Join(c.events, "\n"), "@", c.want); strings.Join(got, "\n") != want {
			t.Errorf(" got %s\nwant %s", strings.Join(got, "\n"), want)
		}
	}
}

func TestAStreamWithoutItsEndOrWithAnErrorIsAFailure(t *testing.T) {
	for last, want := range map[string]string{
		`{"type":"message_stop"}`: "", `{"type":"ping"}`: "broke off", `{"type":"error","error":{"type":"overloaded_error"}}`: "overloaded_error",
	} {
		_, reply := masked(t, newEngine(t), `{}`)
		reply.Event(mcpwire.Event{Data: []byte(last)})
		if got := reply.Failure(); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("after %s: %q", last, got)
		}
	}
}
