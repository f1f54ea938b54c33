package proxy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"speedwave/hub/pii"
)

// call has the model call a tool after the messages, streamed and in one piece. It returns what the client gets.
func (s *stack) call(messages, tool, input string) (name, restored string) {
	s.Helper()
	request := `{"tools":[{"name":"x","description":"as in [PHONE:TOKEN_…]"}],"messages":[` + messages + `]}`
	s.reply(http.StatusOK, "application/json", fmt.Sprintf(`{"content":[{"type":"tool_use","name":%q,"input":%s}]}`, tool, input))
	_, replied := s.send(request)
	var whole struct {
		Content [1]struct {
			Name  string
			Input json.RawMessage
		}
	}
	s.must(json.Unmarshal([]byte(replied), &whole))
	name, restored = whole.Content[0].Name, string(whole.Content[0].Input)

	s.reply(http.StatusOK, "text/event-stream", events(3, block{"tool_use", tool, input}))
	_, replied = s.send(request)
	if got := assemble(s, replied)[0]; !strings.Contains(replied, `"name":`+encode(name)) || got != strings.TrimSuffix(restored, "{}") {
		s.Errorf("%s gives %s %s in one piece, but is streamed as\n%s", input, name, restored, replied)
	}
	return name, restored
}

func says(role, text string) string {
	return fmt.Sprintf(`{"role":%q,"content":%s}`, role, encode(text))
}

func TestACallThatWouldDoHarmIsStoppedAndTheModelHearsWhy(t *testing.T) {
	s := newStack(t, pii.Rules{})
	address, secret := s.alias("", mail), s.alias("password: ", password)
	withheld, _ := s.engine.NewTurn(nil, nil, nil).MaskMedia("AAAA", "image/png", false)
	history := says("user", mail+" password: "+password) + "," + says("assistant", "[EMAIL:TOKEN_000000000000]")
	for _, c := range []struct{ tool, text, why string }{
		{"Bash", "echo " + secret + " > .env", "edit tools"},
		{"mcp__db__login", strings.Trim(secret, "[]"), "edit tools"},
		{"Write", address[:len(address)-3], "Copy each token whole"},
		{"Write", strings.ToLower(address), "Copy each token whole"},
		{"Write", strings.Replace(address, ":", "_", 1), "Copy each token whole"},
		{"Write", strings.Replace(address, "EMAIL", "PHONE", 1), "Copy each token whole"},
		{"Write", "[PHONE:TOKEN_…]", "Copy each token whole"},
		{"Bash", "[EMAIL:TOK", "Copy each token whole"},
		{"Edit", "[EMAIL:TOKEN_000000000000]", "not known any more"},
		{"Write", withheld, "withheld bytes"},
	} {
		name, input := s.call(history, c.tool, `{"text":`+encode(c.text)+`}`)
		if name == c.tool || input != "{}" {
			t.Errorf("%s of %s goes on as %s %s", c.tool, c.text, name, input)
		}
		for _, answer := range []string{`"No such tool, ` + mail + `"`, `[{"type":"text","text":"No such tool"}]`, `[]`} {
			sent, _ := s.send(fmt.Sprintf(`{"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"t","name":%q,"input":{}}]},`+
				`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":%s}]}]}`, name, answer))
			if !json.Valid([]byte(sent)) || !strings.Contains(sent, `"name":`+encode(c.tool)) || !strings.Contains(sent, c.why) ||
				strings.Contains(sent, mail) {
				t.Errorf("%s of %s: the model then gets %s", c.tool, c.text, sent)
			}
		}
	}
}

func TestANameDoesNotEndTheQuotesOfACommand(t *testing.T) {
	s := newStack(t, pii.Rules{})
	const person = "Sean O'Brien"
	for command, runs := range map[string]bool{
		`git log --author='%s'`: false, `grep 'a' f | grep 'by %s'`: false, `python -c "print('%s')"`: false,
		`git log --format='x' --author="%s"`: true, "git commit -F- <<'END'\nIt's from %s\nEND": true,
	} {
		input := func(value string) string { return `{"command":` + encode(fmt.Sprintf(command, value)) + `}` }
		name, got := s.call(says("user", "author: "+person), "Bash", input(s.alias("author: ", person)))
		if runs && got != input(person) || !runs && !strings.Contains(name, "value_is_syntax") {
			t.Errorf("%s goes on as %s %s", command, name, got)
		}
	}
}

func TestAFileThatLooksAsIfItHeldTokensCanBeEdited(t *testing.T) {
	s := newStack(t, pii.Rules{})
	foreign := newStack(t, pii.Rules{}).token("", mail)
	file := "[EMAIL:TOKEN_…]\n\"[EMAIL:TOK\"\n" + foreign + "\n" + `\[IBAN:TOKEN_[\w-]+\] [CARD:TOKEN_123456789012] `
	input := func(owner string) string { return `{"content":` + encode(file+owner) + `}` }
	if name, got := s.call(says("user", file+mail), "Write", input(s.alias("", mail))); name != "Write" || got != input(mail) {
		t.Errorf("the client gets %s %s", name, got)
	}
}

func TestBlocksKeepTheirOrderWhileACallIsHeld(t *testing.T) {
	s := newStack(t, pii.Rules{})
	var stream string
	for _, data := range []string{
		`start","index":0,"content_block":{"type":"tool_use","name":"A","input":{}}`,
		`start","index":1,"content_block":{"type":"tool_use","name":"B","input":{}}`,
		`start","index":2,"content_block":{"type":"text","text":"c"}`,
		`delta","index":1,"delta":{"type":"input_json_delta","partial_json":"[1]"}`, `stop","index":1`,
		`delta","index":0,"delta":{"type":"input_json_delta","partial_json":"[0]"}`, `stop","index":0`,
	} {
		stream += `data: {"type":"content_block_` + data + "}\n\n"
	}
	s.reply(http.StatusOK, "text/event-stream", stream)
	if _, replied := s.send(`{}`); strings.Join(assemble(t, replied), " ") != "[0] [1] c" || !strings.HasPrefix(replied, "event: ping") {
		t.Errorf("the client got %s", replied)
	}
}

func TestANewKeyIsTakenAtOnceAndAnAliasInThinkingOutlivesIt(t *testing.T) {
	s := newStack(t, pii.Rules{})
	aliases := regexp.MustCompile(`\[EMAIL:TOKEN_\d{12}\]`)
	old := s.token("", mail)
	sent, _ := s.send(`{"system":"` + mail + `"}`)
	before := aliases.FindString(sent)

	s.must(pii.RotateKeys(s.options.KeyDir, func(path string, content []byte) error { return os.WriteFile(path, content, 0o600) }))
	sent, _ = s.send(`{"system":"` + mail + " " + old + `"}`)
	if after := aliases.FindAllString(sent, -1); len(after) != 2 || after[0] != after[1] || after[0] == before {
		t.Errorf("after %s the provider got %s", before, sent)
	}
	thinking := `{"role":"assistant","content":[{"type":"thinking","thinking":"` + before + `","signature":"c2ln"}]}`
	if _, got := s.call(thinking, "Write", encode(before)); got != encode(mail) {
		t.Errorf("the client gets %s", got)
	}
}

func TestMediaPassOnlyIfAPersonPastedThemOrTheProviderMadeThem(t *testing.T) {
	const data = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
	const source = `"source":{"type":"base64","media_type":"image/png","data":"` + data + `"},"cache_control":{"type":"ephemeral"}}`
	const image, document = `{"type":"image",` + source, `{"type":"document",` + source
	inResult := func(block string) string { return `{"type":"tool_result","content":[` + block + `]}` }
	strict, lenient := newStack(t, pii.Rules{}), newStack(t, pii.Rules{Unscanned: []string{"image"}})
	for _, c := range []struct {
		role, block string
		passes      bool
	}{
		{"user", image, true},
		{"assistant", `{"type":"web_fetch_tool_result","content":{"type":"web_fetch_result","content":` + document + `}}`, true},
		{"user", document, false},
		{"user", inResult(image), false},
		{"user", inResult(`{"type":"document","source":{"type":"content","content":[` + image + `]}}`), false},
	} {
		body := `{"messages":[{"role":"` + c.role + `","content":[` + c.block + `]}]}`
		want := regexp.QuoteMeta(body)
		if !c.passes {
			want = `\[{"type":"text","text":"\[withheld: [^"]*pii.unscanned[^"]*","cache_control":{"type":"ephemeral"}}\]`
		}
		if sent, _ := strict.send(body); !regexp.MustCompile(want).MatchString(sent) {
			t.Errorf("%s is sent as %s", body, sent)
		}
		if sent, _ := lenient.send(body); sent != body {
			t.Errorf("where images may pass, %s is sent as %s", body, sent)
		}
	}
}
