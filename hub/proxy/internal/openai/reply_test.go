package openai

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dop251/goja"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

const (
	password = "tr0ub4dor"
	defined  = `{"tools":[{"type":"custom","name":"exec","description":"Run JavaScript code"},
		{"type":"namespace","name":"notebook","tools":[{"name":"execute_code"}]}]}`
)

// secret returns the token of a password.
func (f fixture) secret(value string) string {
	f.Helper()
	masked, err := f.MaskJSON(mcpwire.JSON(map[string]string{"password": value}), nil)
	token := format.Object(masked).Text("password")
	if err != nil || token == value {
		f.Fatalf("%q is not masked: %v", value, err)
	}
	return token
}

func TestCalls(t *testing.T) {
	f := newFixture(t, pii.Rules{})
	tokens := strings.NewReplacer("MAIL", f.MaskText(mail, nil), "SECRET", f.secret(password), "SIGNS", f.MaskText("o'hara@example.com", nil),
		"LINES", f.secret("tr0ub\n  4dor"), "ESCAPE", f.secret(`tr0ub\n4dor`))
	values := strings.NewReplacer("MAIL", mail, "SECRET", password, "LINES", `tr0ub\n  4dor`, "ESCAPE", `tr0ub\\n4dor`)
	const sealed, restored = "sealed", ""
	function := func(name, arguments string) string {
		return fmt.Sprintf(`{"type":"function_call","name":%s,"arguments":%q}`, name, arguments)
	}
	script := func(code string) string {
		return fmt.Sprintf(`{"type":"custom_tool_call","name":"exec","input":%q}`, code)
	}
	for item, want := range map[string]string{
		function(`"exec_command"`, `{"cmd":"grep MAIL f"}`):                                     restored,
		function(`"exec_command"`, `{"cmd":"login SECRET"}`):                                    "secret_needs_edit_tool__exec_command",
		function(`"exec_command"`, `{"cmd":"apply_patch <<E\n+SECRET\nE"}`):                     "secret_needs_edit_tool__exec_command",
		function(`"exec_command"`, `{"cmd":"grep 'SIGNS' f"}`):                                  "value_is_syntax__exec_command",
		function(`"write"`, `{"text":"[EMAIL:TOKEN_123456789012]"}`):                            "damaged_token__write",
		function(`"apply_patch"`, `{"input":"+SECRET MAIL"}`):                                   restored,
		function(`"apply_patch","namespace":"mcp__other"`, `{"input":"+SECRET"}`):               "secret_needs_edit_tool__apply_patch",
		function(`"execute_code","namespace":"mcp__speedwave"`, `{"code":"MAIL SECRET"}`):       sealed,
		function(`"execute_code","namespace":"notebook"`, `{"code":"MAIL"}`):                    restored,
		`{"type":"custom_tool_call","name":"apply_patch","input":"+SECRET MAIL"}`:               restored,
		`{"type":"custom_tool_call","name":"sh","input":"login SECRET"}`:                        "secret_needs_edit_tool__sh",
		`{"type":"apply_patch_call","operation":{"diff":"+SECRET MAIL"}}`:                       restored,
		`{"type":"shell_call","action":{"commands":["grep MAIL f"]}}`:                           restored,
		`{"type":"local_shell_call","action":{"command":["login","SECRET"]}}`:                   "secret_needs_edit_tool__local_shell",
		`{"type":"mcp_call","arguments":"{\"key\":\"SECRET\"}"}`:                                sealed,
		`{"type":"reasoning","summary":[{"type":"summary_text","text":"MAIL"}]}`:                sealed,
		`{"tool_calls":[{"function":{"name":"Write","arguments":{"content":"SECRET"}}}]}`:       restored,
		`{"tool_calls":[{"custom":{"name":"sh","input":"login SECRET"}}]}`:                      "secret_needs_edit_tool__sh",
		`{"function_call":{"name":"sh","arguments":"{\"command\":\"login SECRET\"}"}}`:          "secret_needs_edit_tool__sh",
		script(`text(await tools.apply_patch("+SECRET MAIL, tools.other()")) // tools.third()`): restored,
		script("await tools.apply_patch(String.raw`+SECRET\\d`)"):                               restored,
		script(`await tools.exec_command({cmd: "grep MAIL f"})`):                                restored,
		script(`await tools.exec_command({cmd: "grep 'SIGNS' f"})`):                             "value_is_syntax__exec",
		script(`await tools.apply_patch('+SIGNS')`):                                             "value_is_syntax__exec",
		script(`await tools.apply_patch("+SECRET"); await tools.exec_command({cmd: "ls"})`):     "secret_needs_edit_tool__exec",
		script(`await tools.apply_patch(""); await tools["exec_command"]({cmd: "SECRET"})`):     "secret_needs_edit_tool__exec",
		script("await tools.apply_patch(`${await tools.exec_command({cmd: 'SECRET'})}`)"):       "secret_needs_edit_tool__exec",
		`{"type":"custom_tool_call","name":"apply_patch","input":" LINES"}`:                     "value_has_lines__apply_patch",
		`{"type":"apply_patch_call","operation":{"diff":"+LINES"}}`:                             "value_has_lines__apply_patch",
		function(`"apply_patch"`, `{"input":"-LINES"}`):                                         "value_has_lines__apply_patch",
		script(`await tools.apply_patch("+LINES")`):                                             "value_has_lines__exec",
		`{"type":"custom_tool_call","name":"apply_patch","input":"+ESCAPE"}`:                    restored,
		`{"type":"apply_patch_call","operation":{"diff":"+ESCAPE\n"}}`:                          restored,
		`{"type":"function_call","name":"Write","arguments":{"content":"LINES"}}`:               restored,
		script(`text("SECRET")`): "secret_needs_edit_tool__exec",
		script(`await tools.mcp__speedwave__execute_code({code: "crm.find('MAIL', 'SECRET')"})`):   sealed,
		script(`await tools.apply_patch(await tools.mcp__speedwave__execute_code({code: "f()"}))`): "hub_needs_own_script__exec",
	} {
		_, reply, _ := f.mask(defined)
		got := string(reply.Whole([]byte(`{"output":[` + tokens.Replace(item) + `]}`)))
		switch got = strings.TrimSuffix(strings.TrimPrefix(got, `{"output":[`), "]}"); want {
		case restored, sealed:
			if replacer := map[string]*strings.Replacer{restored: values, sealed: tokens}[want]; got != replacer.Replace(item) {
				t.Errorf("%s\nreaches the client as %s", item, got)
			}
		default:
			if !strings.Contains(got, `"name":"not_run_`+want+`"`) || !strings.Contains(got, `"{}"`) || strings.Contains(got, "TOKEN") {
				t.Errorf("%s\nreaches the client as %s, want it stopped with %s", item, got, want)
			}
		}
	}
}

func TestTheModelHearsWhyACallDidNotRun(t *testing.T) {
	const name = `"name":"not_run_secret_needs_edit_tool__sh"`
	for _, body := range []string{
		`{"input":[{"type":"custom_tool_call","call_id":"c",` + name + `},{"type":"custom_tool_call_output","call_id":"c","output":"` + mail + `"}]}`,
		`{"input":[{"type":"function_call","call_id":"c",` + name + `},{"call_id":"c","output":[{"text":"` + mail + `"}]}]}`,
		`{"messages":[{"tool_calls":[{"id":"c","function":{` + name + `}}]},{"role":"tool","tool_call_id":"c","content":"` + mail + `"}]}`,
	} {
		got, _, err := newFixture(t, pii.Rules{}).mask(body)
		if err != nil || !strings.Contains(got, `"name":"sh"`) || !strings.Contains(got, "did not run") || !strings.Contains(got, `#"`) {
			t.Errorf("the provider gets %s (%v)", got, err)
		}
	}
}

func TestALookAlikeFromAToolMayBeWritten(t *testing.T) {
	const text = `"[EMAIL:TOKEN_example]"`
	for item, runs := range map[string]bool{
		`{"type":"function_call_output","output":` + text + `}`: true, `{"role":"assistant","content":` + text + `}`: false,
	} {
		_, reply, _ := newFixture(t, pii.Rules{}).mask(`{"input":[` + item + `]}`)
		got := reply.Whole([]byte(`{"type":"custom_tool_call","name":"apply_patch","input":` + text + `}`))
		if strings.Contains(string(got), "not_run") == runs {
			t.Errorf("after %s the client gets %s", item, got)
		}
	}
}

// FuzzScript runs a restored script: the edit tool must get the very value, unless the call is stopped. And when the
// script comes back in the history, the value must be masked again.
func FuzzScript(f *testing.F) {
	for _, value := range []string{password, `tr0"ub4dor`, `tr0\ub4dor`, `tr0'ub4dor`, "tr0`ub4dor", "tr0${1}ub4dor", "tr0\nub4dor", `");f("4dor`} {
		for quote := range uint8(4) {
			f.Add(value, quote)
		}
	}
	f.Fuzz(func(t *testing.T, value string, quote uint8) {
		fix := newFixture(t, pii.Rules{})
		member := mcpwire.JSON(map[string]string{"password": value})
		masked, _ := fix.MaskJSON(member, nil)
		token := format.Object(masked).Text("password")
		if !strings.HasPrefix(token, "[") || strings.Count(token, "TOKEN") != 1 || format.Object(member).Text("password") != value {
			t.Skip("not one secret")
		}
		literal := fmt.Sprintf([]string{`"+%s"`, `'+%s'`, "`+%s`", "String.raw`+%s`"}[quote%4], token)
		_, reply, _ := fix.mask(defined)
		call := format.Object(reply.Whole(fmt.Appendf(nil, `{"type":"custom_tool_call","name":"exec","input":%q}`, "tools.apply_patch("+literal+")")))
		if call.Text("name") != "exec" {
			if quote%4 == 0 && !strings.Contains(value, "\n") {
				t.Errorf("%q is stopped in double quotes too: %s", value, call.Raw())
			}
			return
		}
		got, err := goja.New().RunString("const tools = {apply_patch: text => text};" + call.Text("input"))
		if err != nil || got.String() != "+"+value {
			t.Errorf("%s gives %v (%v), want %q", call.Text("input"), got, err, value)
		}
		sent, _, _ := fix.mask(fmt.Sprintf(`%s,"input":[{"output":%q},%s]}`, defined[:len(defined)-1], token, call.Raw()))
		if strings.Contains(value, "4dor") && len(value) >= 9 && strings.Contains(sent, "4dor") {
			t.Errorf("the provider gets %s", sent)
		}
	})
}
