package hub_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
	"speedwave/hub/internal/endpoint"
	"speedwave/hub/internal/hubtest"
)

func notify[Request any](to chan<- struct{}) func(context.Context, Request) {
	return func(context.Context, Request) { to <- struct{}{} }
}

// post sends one message with the clients' token and the given pairs of headers.
func post(t *testing.T, p *hubtest.Project, body string, headers ...string) (status int, header http.Header, text string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.Client.URL, strings.NewReader(body))
	hubtest.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+p.Client.Token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	hubtest.Must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	hubtest.Must(t, err)
	return response.StatusCode, response.Header, string(content)
}

func callMessage(id, code string) string {
	quoted, _ := json.Marshal(code)
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"execute_code","arguments":{"code":` + string(quoted) + `}}}`
}

func TestEveryRevisionOnBothTransports(t *testing.T) {
	p, s := start(t)
	hubtest.Equal(t, len(s.Run(`return crm.picture()`).Images), 0)
	p.Configure(func(c *control.HubConfig) { c.PII.Unscanned = []string{"image"} })
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		for _, stdio := range []bool{false, true} {
			s := p.Connect(hubtest.Route{Stdio: stdio, Revision: revision}, nil)
			list, err := s.ListTools(t.Context(), nil)
			hubtest.Must(t, err)
			hubtest.Equal(t, len(list.Tools), 2)
			for _, tool := range list.Tools {
				hubtest.Equal(t, tool.Meta["anthropic/alwaysLoad"], any(true))
			}
			hubtest.Contains(t, s.Search("save a note"), `{"matches":[{"tool":"crm.saveNote"`)
			hubtest.Equal(t, s.Run(`return crm.echo({id: 9007199254740993n})`).Text, `{"id":9007199254740993}`)
			hubtest.Equal(t, s.Run(`return ""`).Text, "")
			images := s.Run(`return crm.picture()`).Images
			if len(images) != 1 || string(images[0].Data) != hubtest.Picture || images[0].MIMEType != "image/png" {
				t.Errorf("%s, stdio %v: images %v", revision, stdio, images)
			}
			if _, err := s.ListPrompts(t.Context(), nil); err == nil {
				t.Errorf("%s, stdio %v: prompts are served", revision, stdio)
			}
		}
	}
}

func TestWhoIsLetIn(t *testing.T) {
	p, _ := start(t)
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Authorization", "bearer " + p.Client.Token, http.StatusOK},
		{"Authorization", "", http.StatusUnauthorized},
		{"Authorization", "Bearer wrong", http.StatusUnauthorized},
		{"Authorization", "Basic " + p.Client.Token, http.StatusUnauthorized},
		{"Authorization", "Bearer " + p.Approver.Token, http.StatusUnauthorized},
		{"Host", "localhost:4000", http.StatusOK},
		{"Host", "[::1]:9", http.StatusOK},
		{"Host", "127.0.0.1", http.StatusOK},
		{"Host", "localhost.example", http.StatusForbidden},
		{"Host", "speedwave_acme_mcp_hub:4000", http.StatusForbidden},
		{"Origin", "http://localhost:6274", http.StatusOK},
		{"Origin", "http://127.0.0.1.example", http.StatusForbidden},
		{"Origin", "null", http.StatusForbidden},
	} {
		for _, message := range []string{callMessage("1", "return 1"), `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`} {
			if status, _, text := post(t, p, message, c.header, c.value); status != c.want {
				t.Errorf("%s: %s gives %d %s", c.header, c.value, status, text)
			}
		}
	}
	p.Client.Token = ""
	hubtest.Must(t, p.Client.Health(t.Context()))
}

func TestAPlainCallIsOneJSONReply(t *testing.T) {
	p, _ := start(t)
	_, header, text := post(t, p, callMessage("9007199254740993", `return "<b>"`))
	hubtest.Equal(t, header.Get("Content-Type"), "application/json")
	hubtest.Equal(t, text, `{"jsonrpc":"2.0","id":9007199254740993,"result":{"content":[{"type":"text","text":"<b>"}]}}`)
}

func TestCallsThatOnlyTheSDKJudges(t *testing.T) {
	p, _ := start(t)
	save := callMessage("1", "await crm.saveNote({})")
	stateless := strings.Replace(save, `"name"`, `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}},"name"`, 1)
	for _, c := range [][]string{
		{save[:30]},
		{strings.Replace(save, `"id":1,`, "", 1)},
		{strings.Replace(save, "execute_code", "other", 1)},
		{save, "Content-Type", "text/plain"},
		{save, "Mcp-Protocol-Version", "1999-01-01"},
		{save, "Mcp-Protocol-Version", "2026-07-28"},
		{stateless},
		{stateless, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "search_tools"},
		{callMessage("1", strings.Repeat(" ", 16<<20))},
	} {
		if status, _, text := post(t, p, c[0], c[1:]...); status < 400 && !strings.Contains(text, `"error"`) {
			t.Errorf("%.200q gives %d %s", c, status, text)
		}
	}
	hubtest.Equal(t, p.Worker.Received(), nil)

	_, _, text := post(t, p, "["+callMessage("1", "return 6 * 7")+"]", "Mcp-Protocol-Version", "2025-03-26")
	hubtest.Contains(t, text, `"text":"42"`)
}

func TestCancellationReachesTheWorker(t *testing.T) {
	hubtest.EachRoute(t, func(t *testing.T, p *hubtest.Project, route hubtest.Route) {
		// A client that can be asked questions takes another path.
		for _, options := range []*mcp.ClientOptions{nil, answering(nil, nil)} {
			s := p.Connect(route, options)
			ctx, cancel := context.WithCancel(t.Context())
			script := hubtest.Script{Code: `await crm.hang().catch(() => {}); await crm.saveNote({})`}
			go s.CallTool(ctx, &mcp.CallToolParams{Name: endpoint.Execute, Arguments: script}) //nolint:errcheck // it is cancelled
			hubtest.Receive(t, "the call arrived", p.Worker.Hanging)
			cancel()
			hubtest.Receive(t, "the call was cancelled", p.Worker.Released)
		}
		hubtest.Eventually(t, "both scripts ended", func() bool { return strings.Count(strings.Join(events(p), "\n"), "done failed") == 2 })
		hubtest.Equal(t, p.Worker.Received(), nil)
	})
}

func TestACancellationConcernsOnlyItsOwnSession(t *testing.T) {
	p, _ := start(t)
	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`
	_, mine, _ := post(t, p, initialize)
	_, other, _ := post(t, p, initialize)
	reply := make(chan string, 1)
	go func() {
		_, _, text := post(t, p, callMessage("7", `await crm.deleteNote({id: 1}); await crm.hang()`), "Mcp-Session-Id", mine.Get("Mcp-Session-Id"))
		reply <- text
	}()
	question := p.Question()
	post(t, p, cancel, "Mcp-Session-Id", other.Get("Mcp-Session-Id"))
	hubtest.Must(t, p.Approver.Answer(t.Context(), question.ID, allowOnce))
	hubtest.Receive(t, "the script went on", p.Worker.Hanging)
	post(t, p, cancel, "Mcp-Session-Id", mine.Get("Mcp-Session-Id"))
	hubtest.Contains(t, hubtest.Receive(t, "the script ended", reply), ": alive\n", "was cancelled")
}

func TestClientsSurviveARestart(t *testing.T) {
	hubtest.EachRoute(t, func(t *testing.T, p *hubtest.Project, route hubtest.Route) {
		s := p.Connect(route, answering(&mcp.ElicitResult{Action: "accept"}, nil))
		token := s.Run(`return mask("` + mail + `")`).Text
		p.Down()
		p.Up()
		hubtest.Eventually(t, "the client dropped its dead connections", func() bool { return s.Run("return 1").Text == "1" })
		s.Run(`await crm.deleteNote({id: 1, by: "` + token + `"})`)
		hubtest.Equal(t, p.Worker.Received(), []string{`delete_note {"id":1,"by":"` + mail + `"}`})
	})
}
