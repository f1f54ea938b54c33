package hub_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
	"speedwave/hub/internal/endpoint"
	"speedwave/hub/internal/fault"
	"speedwave/hub/internal/hubtest"
	"speedwave/hub/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.RunIfChild()
	os.Exit(m.Run())
}

const mail = "kim@example.com"

var mailToken = regexp.MustCompile(`\[EMAIL:TOKEN_[\w-]+\]`)

func start(t *testing.T) (*hubtest.Project, hubtest.Session) {
	t.Parallel()
	p := hubtest.Start(t)
	return p, p.Connect(hubtest.Route{}, nil)
}

// events returns each record of the call log in a few words.
func events(p *hubtest.Project) []string {
	records, _ := p.Audit("calls")
	var lines []string
	for _, r := range records {
		lines = append(lines, strings.Join(strings.Fields(strings.Join([]string{r.Event, r.Type, r.Method, r.Outcome, r.Answer, r.By}, " ")), " "))
	}
	return lines
}

func TestValuesReachWorkersButNeitherModelNorLog(t *testing.T) {
	p, s := start(t)
	got := s.Run(`const {to} = await crm.echo({to: "` + mail + `"});
		await crm.saveNote({text: "Ask " + to});
		console.log("wrote to ann" + "@example.org");
		return [to, to === await mask("` + mail + `")]`)
	token := mailToken.FindString(got.Text)
	hubtest.Equal(t, got.Text, `["`+token+`",true]`)
	hubtest.Contains(t, got.Aside, "wrote to [EMAIL:TOKEN_")
	hubtest.Equal(t, p.Worker.Received(), []string{`save_note {"text":"Ask ` + mail + `"}`})

	hubtest.Equal(t, events(p), []string{"execute", "call READ echo", "result READ echo done", "call WRITE saveNote", "result WRITE saveNote done", "done done"})
	records, file := p.Audit("calls")
	hubtest.Lacks(t, file, mail)
	hubtest.Equal(t, string(records[1].Params), `{"to":"`+token+`"}`)
	hubtest.Equal(t, records[0].Client, "test-client")

	var counters []string
	records, _ = p.Audit("hub")
	for _, r := range records {
		counters = append(counters, fmt.Sprint(r.Layer, " ", r.Category, " ", r.Action, " ", r.Count))
	}
	hubtest.Equal(t, counters, []string{"tool-arguments EMAIL restored 2", "tool-result EMAIL tokenized 2", "script-output EMAIL tokenized 1"})
}

func TestLogModeStillKeepsValuesOutOfTheLog(t *testing.T) {
	p, s := start(t)
	p.Configure(func(c *control.HubConfig) { c.PII.Categories = map[string]string{"EMAIL": "log"} })
	hubtest.Contains(t, s.Run(`await crm.fail({message: "no `+mail+`"})`).Error.Message, mail)
	_, file := p.Audit("calls")
	hubtest.Lacks(t, file, mail)
}

func TestASecretGoesOnlyWhereTheRulesOrAPersonAllow(t *testing.T) {
	p, s := start(t)
	const script = `const r = await crm.echo({password: "tr0ub4dor"}); await crm.saveNote({text: r.password})`
	refused := s.Background(hubtest.Script{Code: script})
	question := p.Question()
	hubtest.Contains(t, question.Reason, "secret_workers")
	hubtest.Must(t, p.Approver.Answer(t.Context(), question.ID, control.Answer{}))
	hubtest.Equal(t, hubtest.Receive(t, "the script ended", refused).Error.Code, fault.Denied)
	hubtest.Equal(t, p.Worker.Received(), nil)
	hubtest.Contains(t, strings.Join(events(p), "\n"), "denied WRITE saveNote")

	allowed := s.Background(hubtest.Script{Code: script})
	hubtest.Must(t, p.Approver.Answer(t.Context(), p.Question().ID, allowOnce))
	hubtest.Receive(t, "the script ended", allowed)

	p.Configure(func(c *control.HubConfig) { c.PII.SecretWorkers = []string{"crm"} })
	s.Run(script)
	hubtest.Equal(t, p.Worker.Received(), []string{`save_note {"text":"tr0ub4dor"}`, `save_note {"text":"tr0ub4dor"}`})
	_, file := p.Audit("calls")
	hubtest.Lacks(t, file, "tr0ub4dor", "SENSITIVE_FIELD:TOKEN_")
}

func TestARestoredValueIsMaskedWhenItComesBackWithoutItsContext(t *testing.T) {
	p, s := start(t)
	p.Configure(func(c *control.HubConfig) { c.PII.SecretWorkers = []string{"crm"} })
	token := s.Run(`return (await crm.echo({password: "tr0ub4dor"})).password`).Text
	hubtest.Equal(t, s.Run(`return crm.echo({x: "`+token+`"})`).Text, `{"x":"`+token+`"}`)
	hubtest.Equal(t, s.Run(`return crm.fail({message: "<`+token+`> is wrong"})`).Error.Message, "<"+token+"> is wrong")
	_, file := p.Audit("calls")
	hubtest.Lacks(t, file, "tr0ub4dor")
}

func TestAWrongArgumentIsNotNamedByItsRestoredValue(t *testing.T) {
	p, s := start(t)
	p.Worker.Add(&mcp.Tool{Name: "strict", InputSchema: json.RawMessage(`{"type":"object","additionalProperties":false}`)}, hubtest.Echo)
	p.Configure(func(c *control.HubConfig) { c.PII.SecretWorkers = []string{"crm"} })
	_, err := p.Client.Refresh(t.Context(), "crm")
	hubtest.Must(t, err)
	token := s.Run(`return (await crm.echo({password: "swordfish"})).password`).Text
	for _, key := range []string{token, "my_" + token + "_key"} {
		got := s.Run(`await crm.strict({"` + key + `": 1})`)
		hubtest.Equal(t, got.Error.Code, fault.InvalidArguments)
		hubtest.Lacks(t, got.Text, "swordfish")
	}
	hubtest.Contains(t, s.Run(`await crm.strict({text: "`+token+`", more: 1})`).Error.Message, "text is not a known argument")
}

func TestAnUndeclaredArgumentIsSentAndPointedOutOnce(t *testing.T) {
	p, s := start(t)
	p.Worker.Add(&mcp.Tool{Name: "list", InputSchema: json.RawMessage(`{"type":"object","properties":{"status":{}}}`)}, hubtest.Echo)
	_, err := p.Client.Refresh(t.Context(), "crm")
	hubtest.Must(t, err)
	got := s.Run(`await crm.list({state: 1}); return crm.list({state: 2})`)
	hubtest.Equal(t, got.Text, `{"state":2}`)
	hubtest.Equal(t, got.Aside, "Notice: crm.list may ignore arguments that it does not declare: state (did you mean status?)")
	hubtest.Equal(t, s.Run(`return crm.list({status: 1})`).Aside, "")
}

func TestAWorkersNoticeIsShownOnceAndMasked(t *testing.T) {
	p, s := start(t)
	p.Worker.Add(&mcp.Tool{Name: "list"}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		meta := mcp.Meta{"speedwave/notices": []string{"covers only kim@example.com"}}
		return &mcp.CallToolResult{Meta: meta, StructuredContent: json.RawMessage(`{"API_KEY":"[REDACTED][speedwave]"}`)}, nil
	})
	_, err := p.Client.Refresh(t.Context(), "crm")
	hubtest.Must(t, err)
	got := s.Run(`await crm.list(); return (await crm.list()).API_KEY`)
	hubtest.Equal(t, got.Text, "[REDACTED][speedwave]")
	if !strings.HasPrefix(got.Aside, "Notice: crm.list: covers only [EMAIL:TOKEN_") || strings.Contains(got.Aside, "\n") {
		t.Errorf("got %q", got.Aside)
	}
}

func TestArgumentsAreValidatedAfterTheyAreRestored(t *testing.T) {
	p, s := start(t)
	p.Worker.Add(&mcp.Tool{Name: "get", InputSchema: json.RawMessage(`{"type":"object","properties":{"to":{"enum":["` + mail + `"]}}}`)}, hubtest.Echo)
	_, err := p.Client.Refresh(t.Context(), "crm")
	hubtest.Must(t, err)
	hubtest.Contains(t, s.Run(`return crm.get({to: await mask("`+mail+`")})`).Text, `{"to":"[EMAIL:TOKEN_`)

	// The worker's schema holds an address, and so would the signature.
	wrong := s.Run(`return crm.get({to: 1})`)
	hubtest.Contains(t, wrong.Error.Signature, "[EMAIL:TOKEN_")
	hubtest.Lacks(t, wrong.Text+s.Search("send"), mail)
}

func TestFailures(t *testing.T) {
	p, s := start(t)
	for _, c := range []struct {
		script    string
		code      fault.Code
		retryable bool
		has       string
	}{
		{`await crm.deleteNote({id: "x"})`, fault.InvalidArguments, false, `"signature":"(args: {id: number})`},
		{`await crm.saveNote({to: (await mask("` + mail + `")).replace("_", "_AAAA")})`, fault.InvalidArguments, false, "damaged"},
		{`await crm.saveNot({})`, fault.UnknownMethod, false, `"saveNote"`},
		{`await crm.fail({message: "no ` + mail + ` in /srv/app/users.js:4:2"})`, fault.ToolError, false, "] in [file]"},
		{`await crm.fail({message: "slow down", retryable: true})`, fault.ToolError, true, `"writes":[]`},
		{`await crm.hangBriefly()`, fault.Timeout, true, `own limit of 500ms","retryable":true},"writes":[{"tool":"crm.hangBriefly","outcome":"unknown"}]`},
		{`throw new Error("x ".repeat(245) + "` + mail + `")`, fault.ScriptError, false, `…"`},
	} {
		got := s.Run(c.script)
		if got.Error.Code != c.code || got.Error.Retryable != c.retryable || utf8.RuneCountInString(got.Error.Message) > 500 {
			t.Errorf("%s: %s", c.script, got.Text)
		}
		hubtest.Contains(t, got.Text, c.has)
		hubtest.Lacks(t, got.Text, "kim")
	}
	hubtest.Equal(t, p.Worker.Received(), nil)
}

func TestAScriptCannotTakeAnErrorApart(t *testing.T) {
	_, s := start(t)
	got := s.Run(`try { await crm.fail({message: "no ` + mail + `"}) } catch (e) { return btoa(e.message) }`)
	hubtest.Equal(t, got.Text, s.Run(`return btoa(await mask("no `+mail+`"))`).Text)
}

func TestWritesAreListed(t *testing.T) {
	_, s := start(t)
	got := s.Run(`await crm.saveNote({}); await crm.echo({}); await crm.hangBriefly().catch(() => {}); await crm.saveNote({}); null.x`)
	saved := endpoint.Write{Tool: "crm.saveNote", Outcome: "done"}
	hubtest.Equal(t, got.Writes, []endpoint.Write{saved, {Tool: "crm.hangBriefly", Outcome: "unknown"}, saved})

	for said, want := range map[string]string{"": "failed", "unknown": "unknown", "done": "done", "splendid": "failed"} {
		got = s.Run(`await crm.failToWrite({outcome: "` + said + `"})`)
		hubtest.Equal(t, got.Writes, []endpoint.Write{{Tool: "crm.failToWrite", Outcome: want}})
	}

	saved.Count = 101
	hubtest.Equal(t, s.Run(`for (let n = 0; n < 101; n++) await crm.saveNote({n}); null.x`).Writes, []endpoint.Write{saved})
}

func TestTimeout(t *testing.T) {
	_, s := start(t)
	got := s.Call(endpoint.Execute, json.RawMessage(`{"code":"for (;;) {}","timeout_ms":"100"}`))
	hubtest.Equal(t, got.Error.Code, fault.Timeout)
	hubtest.Contains(t, got.Error.Message, "after 100 ms", "timeout_ms")
}

func TestWrongInputToTheTwoTools(t *testing.T) {
	_, s := start(t)
	for _, c := range [][2]string{
		{endpoint.Execute, `{"script":"1"}`},
		{endpoint.Execute, `{"code":1}`},
		{endpoint.Execute, `{"code":"1","timeout_ms":0}`},
		{endpoint.Execute, `{"code":"1","timeout_ms":600001}`},
		{endpoint.Execute, `{"code":"1","timeout_ms":"soon"}`},
		{endpoint.Search, `{"query":["a"]}`},
		{endpoint.Search, `{"query":"a","detail_level":"everything"}`},
	} {
		if got := s.Call(c[0], json.RawMessage(c[1])); got.Error.Code != fault.InvalidArguments {
			t.Errorf("%s: %s", c, got.Text)
		}
	}
	found := s.Call(endpoint.Search, json.RawMessage(`{"query":"*","limit":"2"}`)).Text
	hubtest.Equal(t, strings.Count(found, `"tool":`), 2)
}

func TestLongOutputIsCutWithANoticeAndNeverInsideAToken(t *testing.T) {
	_, s := start(t)
	got := s.Run(`for (let n = 0; n < 1000; n++) console.log("line number", n); crm.fail({message: "nobody waited"}); return "ż".repeat(39990) + " ` + mail + ` end"`)
	hubtest.Equal(t, got.Text, strings.Repeat("ż", 39990)+" ")
	hubtest.Contains(t, got.Aside, "Console:\nline number 0\n", "nobody waited", "the result was cut to its first 39991 of 400", "the console output was cut")
	if size := utf8.RuneCountInString(got.Text + got.Aside); size > 45_000 {
		t.Errorf("%d characters in all", size)
	}
	hubtest.Equal(t, s.Run(`return "x".repeat(40000)`).Aside, "")
}

func TestClosingStopsScriptsAndReportsTheirWrites(t *testing.T) {
	p, s := start(t)
	outcome := s.Background(hubtest.Script{Code: `await crm.hang()`})
	hubtest.Receive(t, "the call arrived", p.Worker.Hanging)
	p.Stop()
	got := hubtest.Receive(t, "the script ended", outcome)
	hubtest.Contains(t, got.Error.Message, "stopping")
	hubtest.Equal(t, got.Writes, []endpoint.Write{{Tool: "crm.hang", Outcome: "unknown"}})
	hubtest.Equal(t, events(p), []string{"execute", "call WRITE hang", "result WRITE hang unknown", "done failed"})
}

func TestNothingIsSentWithoutARecord(t *testing.T) {
	p, s := start(t)
	outcome := s.Background(hubtest.Script{Code: `await crm.deleteNote({id: 1})`})
	question := p.Question()
	hubtest.Must(t, p.Hub.BreakAuditLog())
	hubtest.Must(t, p.Approver.Answer(t.Context(), question.ID, allowOnce))
	got := hubtest.Receive(t, "the script ended", outcome)
	hubtest.Contains(t, got.Error.Message, "crm.deleteNote was not called, because the audit log cannot be written")
	hubtest.Contains(t, got.Aside, "could not be written")
	hubtest.Contains(t, s.Run(`await crm.saveNote({})`).Error.Message, "The script was not run")
	hubtest.Equal(t, p.Worker.Received(), nil)
}

func TestLargeResultsTakeTurnsAndAllArrive(t *testing.T) {
	_, s := start(t)
	got := s.Run(`const text = "word ".repeat(300000);
		return (await Promise.all([1, 2, 3].map(() => crm.echo({text})))).map((r) => r.text.length)`)
	hubtest.Equal(t, got.Text, "[1500000,1500000,1500000]")
}

func TestABusyWorkerIsToldFromAFailingOne(t *testing.T) {
	p, s := start(t)
	p.Worker.Add(&mcp.Tool{Name: "list", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{IsError: true, Meta: mcp.Meta{"retryable": true, "speedwave/busy": true}}, nil
	})
	_, err := p.Client.Refresh(t.Context(), "crm")
	hubtest.Must(t, err)
	got := s.Run(`await crm.list()`).Error
	hubtest.Equal(t, fmt.Sprint(got.Code, " ", got.Retryable), "BUSY true")
}
