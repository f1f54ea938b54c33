package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

func TestEveryPartOfARequestIsMaskedAndNothingElseChanges(t *testing.T) {
	s := newStack(t, pii.Rules{})
	const body = `{ "model": "m", "temperature": 1.0, "big": 9007199254740993,
	  "messages": [
	    {"role": "user", "content": "caf\u00e9 for MAIL"},
	    {"role": "system", "content": [{"type": "text", "text": "MAIL", "cache_control": {"type": "ephemeral"}}]},
	    {"role": "assistant", "content": [
	      {"type": "thinking", "thinking": "unsigned MAIL", "signature": ""},
	      {"type": "tool_use", "id": "t1", "name": "Send", "input": {"MAIL": ["MAIL"], "name": "MAIL",
	        "copy": {"type": "thinking", "thinking": "MAIL", "signature": "c2ln"}}}]},
	    {"role": "user", "name": "MAIL", "content": ["MAIL", {"type": "thinking", "thinking": "MAIL", "signature": "c2ln"},
	      {"type": "tool_result", "tool_use_id": "t1", "content": [{"type": "text", "text": "{\"to\":\"a\\nMAIL\"}"}]},
	      {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "MAIL"}},
	      {"type": "image", "source": {"data": "AAAA/4111111111111111+AA", "type": "base64", "media_type": "image/png"}}]}],
	  "system": "MAIL", "tools": [{"name": "Send", "description": "MAIL", "input_schema": {"properties": {"password": {"type": "string"}}}}],
	  "metadata": {"user_id": "MAIL"}, "a_field_of_next_year": {"x": "MAIL"}, "MAIL":1 }`
	sent, _ := s.send(strings.ReplaceAll(body, "MAIL", mail))
	if want := strings.ReplaceAll(body, "MAIL", s.alias("", mail)); sent != want {
		t.Errorf("the provider got\n%s\nwant\n%s", sent, want)
	}
}

func TestSignedBlocksAndHandlesAreKept(t *testing.T) {
	s := newStack(t, pii.Rules{Keywords: []string{"acme", "stream"}})
	body := `{"model":"acme-1","stream":true,"tools":[{"name":"mcp__acme__get"}],"tool_choice":{"type":"tool","name":"mcp__acme__get"},"messages":[{"role":"assistant","content":[` +
		`{"signature":"c2ln","type":"thinking","thinking":"acme, ` + mail + `"},{"type":"redacted_thinking","data":"AA/acme+A"},` +
		`{"type":"tool_use","id":"acme-7","name":"mcp__acme__get","input":{}}]}]}`
	if sent, _ := s.send(body); sent != body {
		t.Errorf("the provider got\n%s\nwant\n%s", sent, body)
	}
}

func TestARestoredValueIsMaskedInTheNextTurnWithoutItsLabel(t *testing.T) {
	s := newStack(t, pii.Rules{})
	const phone = "510070899"
	phoneToken, passwordToken := s.alias("phone ", phone), s.alias("password: ", password)
	for name, opening := range map[string]string{
		"detected":     fmt.Sprintf(`{"role":"user","content":"phone %s\npassword: %s"}`, phone, password),
		"from the hub": fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","content":"%s %s"}]}`, s.token("phone ", phone), s.token("password: ", password)),
		"in thinking":  fmt.Sprintf(`{"role":"assistant","content":[{"type":"thinking","thinking":"%s %s","signature":"c2ln"}]}`, phoneToken, passwordToken),
	} {
		history, previous := opening, ""
		for turn := range 3 {
			said := fmt.Sprintf("Turn %d: try x%sy or %s.", turn, phoneToken, passwordToken)
			s.reply(http.StatusOK, "text/event-stream", events(7, block{kind: "text", content: said}))
			sent, replied := s.send(`{"messages":[` + history + `]}`)
			if strings.Contains(sent, phone) || strings.Contains(sent, password) {
				t.Fatalf("%s, turn %d: the provider got %s", name, turn, sent)
			}
			if !strings.HasPrefix(sent, previous) {
				t.Fatalf("%s, turn %d: the provider got\n%s\nwhich does not continue\n%s", name, turn, sent, previous)
			}
			read := assemble(t, replied)[0]
			if want := fmt.Sprintf("Turn %d: try x%sy or %s.", turn, phone, password); read != want {
				t.Fatalf("%s: the client read %q, want %q", name, read, want)
			}
			history += `,{"role":"assistant","content":` + encode(read) + `}`
			previous = strings.TrimSuffix(sent, "]}") + `,{"role":"assistant","content":` + encode(said) + `}`
		}
	}
}

func TestMaskingFollowsTheOrderOfThePrompt(t *testing.T) {
	s := newStack(t, pii.Rules{})
	sent, _ := s.send(`{"messages":[{"content":"use ` + password + `, phone 510070899"}],"system":"510070899 password: ` + password + `"}`)
	if strings.Contains(sent, password) {
		t.Errorf("a value of the system prompt recurs unmasked: %s", sent)
	}
	if !strings.Contains(sent, `"system":"510070899 `) {
		t.Errorf("a message changed the system prompt before it, which breaks the cache: %s", sent)
	}
}

func TestABodyThatCannotBeScannedIsRefused(t *testing.T) {
	s := newStack(t, pii.Rules{})
	for _, c := range []struct {
		name, body, encoding string
		status               int
		kind                 string
	}{
		{"empty", "", "", 400, "invalid_request_error"},
		{"text", mail, "", 400, "invalid_request_error"},
		{"array", `["` + mail + `"]`, "", 400, "invalid_request_error"},
		{"cut short", `{"system":"` + mail, "", 400, "invalid_request_error"},
		{"trailing text", `{} ` + mail, "", 400, "invalid_request_error"},
		{"too deep", `{"a":` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + `}`, "", 400, "invalid_request_error"},
		{"too many parts", `{"messages":[` + strings.Repeat("0,", format.MaxNodes) + `0]}`, "", 400, "invalid_request_error"},
		{"unknown encoding", `{}`, "br", 415, "invalid_request_error"},
		{"false gzip", `{}`, "gzip", 400, "invalid_request_error"},
		{"too large", compress(`{"a":"` + strings.Repeat("a", maxBody) + `"}`), "gzip", 413, "request_too_large"},
	} {
		got := s.do(http.MethodPost, s.url+"/v1/messages", c.body, "Content-Encoding", c.encoding)
		if got.status != c.status || !strings.HasPrefix(got.body, `{"type":"error","error":{"type":"`+c.kind) || strings.Contains(got.body, mail) {
			t.Errorf("%s: %d %s", c.name, got.status, got.body)
		}
		if len(s.drain()) > 0 {
			t.Errorf("%s: the body reached the provider", c.name)
		}
	}
}

func TestACompressedBodyIsMasked(t *testing.T) {
	s := newStack(t, pii.Rules{})
	s.do(http.MethodPost, s.url+"/v1/messages/count_tokens", compress(`{"system":"`+mail+`"}`), "Content-Encoding", "gzip")
	got := s.drain()[0]
	if got.body != `{"system":"`+s.alias("", mail)+`"}` || got.Header.Get("Content-Encoding") != "" {
		t.Errorf("the provider got %q with %v", got.body, got.Header)
	}
}

func compress(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}
