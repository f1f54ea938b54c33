package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"speedwave/hub/pii"
)

const toolDefinitions = `{"tools":[{"name":"mcp__gw__execute_code"},{"name":"mcp__gw__search_tools"},{"name":"mcp__jupyter__execute_code"}]}`

// scripted returns the blocks of a reply, and what the client is to read in each.
func scripted(s *stack) (blocks []block, want []string) {
	const awkward = `a"b\c-1`
	mailToken, secret := s.token("", mail), strings.Trim(s.token("password: ", "'"+awkward+"'"), "'")
	number := strings.TrimSuffix(s.token(`{"pesel":`, "44051401359}"), "}")
	both := encode([]string{mailToken, secret})
	for _, c := range []struct {
		block
		want string
	}{
		{block{"text", "", "Żółć: " + mailToken + secret + " [EMAIL:TOKEN_damaged] [x"}, "Żółć: " + mail + awkward + " [EMAIL:TOKEN_damaged] [x"},
		{block{"thinking", "", mailToken}, mailToken},
		{block{"tool_use", "Edit", both}, encode([]string{mail, awkward})},
		{block{"tool_use", "Bash", encode(mailToken)}, encode(mail)},
		{block{"tool_use", "mcp__speedwave__execute_code", both}, both},
		{block{"tool_use", "mcp__gw__search_tools", both}, both},
		{block{"tool_use", "mcp__jupyter__execute_code", encode(mailToken)}, encode(mail)},
		{block{"server_tool_use", "web_search", both}, encode([]string{mail, secret})},
		{block{"tool_use", "Lookup", `{"pesel":` + number + `}`}, `{"pesel":44051401359}`},
		{block{"tool_use", "Edit", `{"old":` + number + `}`}, `{"old":"44051401359"}`},
		{block{"tool_use", "Write", encode([]string{`{"pesel":` + number + `}`})}, encode([]string{`{"pesel":44051401359}`})},
	} {
		blocks, want = append(blocks, c.block), append(want, c.want)
	}
	return blocks, want
}

func TestAStreamIsRestoredHoweverItIsSplit(t *testing.T) {
	s := newStack(t, pii.Rules{})
	blocks, want := scripted(s)
	for _, size := range []int{1, 2, 3, 5, 8, 21, 1000} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			s.reply(http.StatusOK, "text/event-stream; charset=utf-8", strings.ReplaceAll(events(size, blocks...), "\n", lineEnd))
			_, replied := s.send(toolDefinitions)
			if diff := cmp.Diff(want, assemble(t, replied)); diff != "" {
				t.Errorf("in pieces of %d (-want +got):\n%s", size, diff)
			}
		}
	}
}

func TestAWholeReplyIsRestoredLikeAStream(t *testing.T) {
	s := newStack(t, pii.Rules{})
	blocks, want := scripted(s)
	message := func(content func(i int) string) string {
		var parts []string
		for i, b := range blocks {
			if b.tool != "" {
				parts = append(parts, fmt.Sprintf(`{"input":%s,"type":%q,"name":%q}`, content(i), b.kind, b.tool))
			} else {
				parts = append(parts, fmt.Sprintf(`{"type":%q,%[1]q:%s}`, b.kind, encode(content(i))))
			}
		}
		return `{"id":"m1", "content":[` + strings.Join(parts, ", ") + `],"usage":{"output_tokens":7}}`
	}
	s.reply(http.StatusOK, "application/json", message(func(i int) string { return blocks[i].content }))
	_, replied := s.send(toolDefinitions)
	if diff := cmp.Diff(message(func(i int) string { return want[i] }), replied); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheEditToolsCanBeReplaced(t *testing.T) {
	s := newStack(t, pii.Rules{EditTools: []string{"apply_patch"}})
	input := encode(s.token("password: ", password))
	s.reply(http.StatusOK, "text/event-stream", events(9, block{"tool_use", "apply_patch", input}, block{"tool_use", "Edit", input}))
	_, replied := s.send(`{}`)
	if diff := cmp.Diff([]string{encode(password), ""}, assemble(t, replied)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAStreamWithoutTokensPassesUnchanged(t *testing.T) {
	s := newStack(t, pii.Rules{})
	stream := ": comment\n\nevent: novel\nid: 7\ndata: not\ndata: JSON\n\n" + events(4, block{"text", "", "<b>plain</b> text"})
	s.reply(http.StatusOK, "text/event-stream", stream)
	if _, replied := s.send(`{}`); replied != stream {
		t.Errorf("got\n%s\nwant\n%s", replied, stream)
	}
}

func TestContentOutsideDeltasIsRestored(t *testing.T) {
	s := newStack(t, pii.Rules{})
	const ping = "event: ping\ndata: {\"type\":\"ping\"}\n\n"
	token := s.token("", mail)
	stream := `data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":"` + token + `"}}` + "\n\n" +
		`data: {"type":"content_block_delta","index":0,"delta":{"type":"citations_delta","citation":{"cited_text":"` + token + `"}}}` + "\n\n" +
		`data: {"type":"content_block_start","index":1,"content_block":{"type":"tool_use","name":"Send","input":{"to":"` + token + `"}}}` + "\n\n"
	s.reply(http.StatusOK, "text/event-stream", stream)
	if _, replied := s.send(`{}`); strings.ReplaceAll(replied, ping, "") != strings.ReplaceAll(stream, token, mail) {
		t.Errorf("got %s", replied)
	}
}

func TestHeldTextIsReleasedWhenAStreamEndsEarly(t *testing.T) {
	s := newStack(t, pii.Rules{})
	begun, _, _ := strings.Cut(events(99, block{"text", "", "see [EMAIL:TOK"}), "event: content_block_stop")
	for _, ending := range []string{"", "event: error\ndata: {\"type\":\"error\"}\n\n", "event: content_block_delta\ndata: {\"ty"} {
		s.reply(http.StatusOK, "text/event-stream", begun+ending)
		if _, replied := s.send(`{}`); assemble(t, replied)[0] != "see [EMAIL:TOK" {
			t.Errorf("after %q the client got %s", ending, replied)
		}
	}
}

func TestEventsArriveAtOnceAndHangingUpCancels(t *testing.T) {
	s := newStack(t, pii.Rules{})
	cancelled := make(chan struct{})
	s.script(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "event: ping\ndata: {}\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		close(cancelled)
	})
	response, err := http.Post(s.url+"/v1/messages", "application/json", strings.NewReader(`{}`))
	s.must(err)
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	response.Body.Close()
	if line != "event: ping\n" {
		t.Errorf("the first line is %q (%v)", line, err)
	}
	<-cancelled
}

func TestABrokenStreamIsBrokenForTheClientToo(t *testing.T) {
	s := newStack(t, pii.Rules{})
	s.script(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "event: ping\ndata: {}\n\n")
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	response, err := http.Post(s.url+"/v1/messages", "application/json", strings.NewReader(`{}`))
	s.must(err)
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err == nil {
		t.Errorf("the stream ended normally after %q", body)
	}
}
