package openai

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

const mail = "anna.nowak@example.com"

var (
	anyToken = regexp.MustCompile(`\[[A-Z_]+:TOKEN_\d{12}\]`)
	png      = base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\n" + strings.Repeat("\x00\xff\x81", 40)))
)

// whole is a reply that is never streamed.
type whole struct{ *Reply }

func (whole) Event(mcpwire.Event) []mcpwire.Event { return nil }
func (whole) End() []mcpwire.Event                { return nil }
func (whole) Held() int                           { return 0 }

type fixture struct {
	*testing.T
	*pii.Engine
	rules pii.Rules
}

func newFixture(t *testing.T, rules pii.Rules) fixture {
	t.Helper()
	dir := t.TempDir() + "/keys"
	if err := pii.CreateKeys(dir); err != nil {
		t.Fatal(err)
	}
	e, err := pii.Load(dir, rules)
	if err != nil {
		t.Fatal(err)
	}
	return fixture{t, e, rules}
}

// mask returns a body as the provider gets it, with "#" for each alias, and what restores its reply.
func (f fixture) mask(body string) (string, format.Reply, error) {
	api := API{Stream: func(r *Reply) format.Reply { return whole{r} }}
	sent, reply, err := api.Mask([]byte(body), format.Checkpoint{Turn: f.NewTurn(new(pii.RecentAliases), nil, nil), Rules: f.rules})
	return anyToken.ReplaceAllString(string(sent), "#"), reply, err
}

func (f fixture) sends(body, want string) {
	f.Helper()
	if got, _, err := f.mask(body); got != want {
		f.Errorf("for %s\nthe provider gets %s (%v)\nwant %s", body, got, err, want)
	}
}

func TestEachRowOfTheTable(t *testing.T) {
	f := newFixture(t, pii.Rules{Keywords: []string{"acme"}})
	token := f.MaskText("acme", nil)
	for entry, sort := range Members {
		dot := strings.LastIndexByte(entry, '.')
		owner, key := "some", entry[dot+1:]
		if dot >= 0 {
			owner = entry[:dot]
		}
		request := func(value string) string {
			return fmt.Sprintf(`{"input":[{"role":"tool","content":[{"type":%q,%q:%s}]}]}`, owner, key, value)
		}
		inReply := func(value, want string) {
			const body = `{"output":[{"type":%q,%q:%s}]}`
			_, reply, _ := f.mask(`{}`)
			if got := reply.Whole(fmt.Appendf(nil, body, owner, key, value)); string(got) != fmt.Sprintf(body, owner, key, want) {
				t.Errorf("%s in a reply: %s", entry, got)
			}
		}
		if entry == "type" {
			continue // it is the owner in all the others
		}
		if sort&format.Parts != 0 {
			const object = `{"status":"acme","new":"%s"}`
			f.sends(request(fmt.Sprintf(object, "acme")), request(fmt.Sprintf(object, "#")))
			if !IsCall(nil, key) { // see TestCalls
				inReply(`{"title":"`+token+`","new":"`+token+`"}`, `{"title":"acme","new":"`+token+`"}`)
			}
		}
		if sort&(format.Text|format.Input) != 0 {
			f.sends(request(`"acme"`), request(`"#"`))
			inReply(`"`+token+`"`, `"acme"`)
		}
		if sort&(format.Name|format.Opaque) != 0 {
			f.sends(request(`"x-acme/4111111111111111"`), request(`"x-acme/4111111111111111"`))
			f.sends(request(`"acme for `+mail+`"`), request(`"# for #"`))
			inReply(`"`+token+`"`, `"`+token+`"`)
		}
		if sort == format.Schema {
			const schema = `{"acme-id":{"title":"%s"},"required":["acme-id"]}`
			f.sends(request(fmt.Sprintf(schema, "acme")), request(fmt.Sprintf(schema, "#")))
		}
		if sort == format.Media {
			f.sends(request(`"https://files.example/acme"`), request(`"https://files.example/#"`))
			got, _, _ := f.mask(request(`"data:image/png;base64,` + png + `"`))
			if generated := owner == "image_generation_call"; strings.Contains(got, png) != generated ||
				strings.Contains(got, `{"type":"input_text","text":"[withheld: `) == generated {
				t.Errorf("%s in a request: %s", entry, got)
			}
		}
		if sort == format.Stored {
			if _, _, err := f.mask(request(`"x"`)); !errors.As(err, new(format.Refusal)) || !strings.Contains(err.Error(), key) {
				t.Errorf("%s in a request: %v", entry, err)
			}
			if key != "type" {
				f.sends(request("null"), request("null"))
			}
		}
	}
}

func TestWhatTheProviderHoldsIsRefused(t *testing.T) {
	for body, named := range map[string]string{
		`{"previous_response_id":"resp_1"}`:                             "previous_response_id",
		`{"conversation":{"id":"conv_1"}}`:                              "conversation",
		`{"prompt":{"id":"pmpt_1"}}`:                                    "prompt.id",
		`{"background":true}`:                                           "background",
		`{"input":[{"id":"msg_1"}]}`:                                    "item_reference",
		`{"input":[{"type":"item_reference","id":"msg_1"}]}`:            "item_reference",
		`{"tools":[{"type":"file_search","vector_store_ids":["vs"]}]}`:  "vector_store_ids",
		`{"messages":[{"role":"assistant","audio":{"id":"audio_1"}}]}`:  "audio.id",
		`{"messages":[{"content":[{"file":{"file_id":"file-1"}}]}]}`:    "file_id",
		`{"previous_response_id":null,"previous_response_id":"resp_1"}`: "previous_response_id",
	} {
		if _, _, err := newFixture(t, pii.Rules{}).mask(body); err == nil || !strings.Contains(err.Error(), named) {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestWhatStaysInARequest(t *testing.T) {
	f := newFixture(t, pii.Rules{Keywords: []string{"acme"}})
	sealed := "gAAAAAB" + base64.URLEncoding.EncodeToString([]byte(strings.Repeat("\x00\xff\x81", 60)))
	for _, body := range []string{
		`{"input":[{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"SOME"}],"encrypted_content":"` + sealed + `"}]}`,
		`{"input":[{"type":"function_call","name":"acme_get","arguments":"{\"acme_id\":\"SOME\",\"SOME_key\":1}"}],
			"tools":[{"type":"function","name":"acme_get","description":"SOME","parameters":{"properties":{"acme_id":{}}}}]}`,
		`{"input":[{"type":"additional_tools","tools":[{"type":"namespace","name":"team","tools":[
			{"name":"send","parameters":{"properties":{"message":{"encrypted":true}}}}]}]},
			{"type":"function_call","namespace":"team","name":"send","arguments":"{\"to\":\"SOME\",\"message\":\"` + sealed + `\"}"}]}`,
		`{"messages":[{"role":"user","name":"SOME","content":"SOME"},{"role":"assistant","reasoning_content":"SOME",
			"tool_calls":[{"id":"acme","function":{"name":"acme","arguments":"{\"cut\":\"SOME"}}]}],"user":"SOME","metadata":{"id":"SOME"}}`,
	} {
		f.sends(strings.ReplaceAll(body, "SOME", "acme"), strings.ReplaceAll(body, "SOME", "#"))
	}
}

func TestMedia(t *testing.T) {
	image, csv := `"data:image/png;base64,`+png+`"`, base64.StdEncoding.EncodeToString([]byte("id,mail\n1,"+mail+"\n"))
	for _, c := range []struct {
		kind, body string // kind lets it pass; without one it always does
	}{
		{"", `{"input":[{"role":"user","content":[{"type":"input_image","image_url":` + image + `}]}]}`},
		{"", `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":` + image + `}}]}]}`},
		{"image", `{"input":[{"role":"user"},{"type":"function_call_output","output":[{"type":"input_image","image_url":` + image + `}]}]}`},
		{"image", `{"messages":[{"role":"tool","content":[{"type":"image_url","image_url":{"url":` + image + `}}]}]}`},
		{"image", `{"messages":[{"role":"user","content":[{"type":"file","file":{"file_data":` + image + `}}]}]}`},
		{"audio", `{"messages":[{"role":"user","content":[{"type":"input_audio","input_audio":{"data":"` + png[12:] + `"}}]}]}`},
	} {
		f := newFixture(t, pii.Rules{})
		if got, _, _ := f.mask(c.body); c.kind != "" && (strings.Contains(got, png[12:]) || !strings.Contains(got, `text","text":"[withheld: `)) {
			t.Errorf("the provider gets %s", got)
		} else if c.kind != "" {
			f = newFixture(t, pii.Rules{Unscanned: []string{c.kind}})
		}
		f.sends(c.body, c.body)
	}
	got, _, _ := newFixture(t, pii.Rules{}).mask(`{"input":[{"content":[{"type":"input_file","file_data":"data:text/csv;base64,` + csv + `"}]}]}`)
	_, data, _ := strings.Cut(strings.TrimRight(got, `"}]`), ";base64,")
	if text, _ := base64.StdEncoding.DecodeString(data); !strings.HasPrefix(string(text), "id,mail\n1,[EMAIL:TOKEN_") {
		t.Errorf("a file of text arrives as %q in %s", text, got)
	}
}
