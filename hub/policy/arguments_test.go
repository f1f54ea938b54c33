package policy

import (
	"testing"

	"speedwave/hub/internal/schema"
	"speedwave/hub/mcpwire"
)

var mailTool = Tool{Worker: "mail", Name: "send", Method: "send", Type: mcpwire.Write, Input: []byte(`{"$defs":{"m":{"properties":{"to":{}}}},
	"properties":{"to":{},"branch":{},"path":{},"url":{},"id":{},"mail":{"anyOf":[{"$ref":"#/$defs/m"}]}}}`)}

func TestDoubtAboutArgumentsGoesToTheSafeSide(t *testing.T) {
	for rule, calls := range map[string]map[string]bool{
		`{to: "*@acme.example"}, action: allow`: {
			`{"to":"kim@acme.example"}`: true, `{"to":["a@acme.example","b@acme.example"]}`: true,
			`{}`: false, `{"to":null}`: false, `{"to":[]}`: false, `{"to":{"x":"a@acme.example"}}`: false, `{"To":"a@acme.example"}`: false,
			`{"to":["a@acme.example","x@other.example"]}`: false, `{"to":"x@other.example,a@acme.example"}`: false,
			`{"to":"x\u00a0a@acme.example"}`: false, `{"to":"x%40other.example%2Ca@acme.example"}`: false,
			`{"to":"a@acme.example\n"}`: false, `{"to":"a@acme.example","TO":"x@other.example"}`: false,
		},
		`{path: "docs/*"}, action: allow`: {`{"path":"docs/a/b.md"}`: true, `{"path":"docs/../.env"}`: false, `{"path":"docs/%2e%2e/.env"}`: false},
		`{url: "https://*.acme.example/*"}, action: allow`: {
			`{"url":"https://a.acme.example/x?y"}`: true, `{"url":"https://other.example/.acme.example/"}`: false,
		},
		`{mail.to: "*@acme.example"}, action: allow`: {
			`{"mail":[{"to":"a@acme.example"}]}`: true, `{"mail":[{"to":"a@acme.example"},{}]}`: false, `{"mail":"a@acme.example"}`: false,
		},
		`{branch: main}, action: deny`: {
			`{"branch":"main"}`: true, `{"branch":" MAIN "}`: true, `{"branch":["dev","main"]}`: true, `{"branch":"dev..main"}`: true,
			`{"branch":"dev;main"}`: true, `{"branch":{"name":"main"}}`: true, `{"branch":"dev","Branch":"main"}`: true, `{"branch":"m%61in"}`: true,
			`{}`: true, `{"branch":""}`: true, `{"branch":[]}`: true, `{"branch":"dev"}`: false, `{"branch":"maintenance"}`: false,
		},
		`{to: "*@rival.example"}, action: ask`: {`{"to":"Kim <k@rival.example>"}`: true, `{"to":"k@rival.example.org"}`: false},
		`{mail.to: x}, action: deny`:           {`{"mail":{}}`: true, `{"mail":{"to":"y"}}`: false},
		`{unlisted: x}, action: deny`:          {`{}`: false, `{"unlisted":"x"}`: true},
		`{id: 7, branch: main}, action: deny`:  {`{"id":"007","branch":"main"}`: true, `{"id":7,"branch":"dev"}`: false, `{"id":17}`: false},
	} {
		p := compile(t, "rules: [{args: "+rule+"}]")
		for arguments, want := range calls {
			if d := p.DecideCall(mailTool, []byte(arguments)); (d.Rule != nil) != want {
				t.Errorf("%s on %s: %s", rule, arguments, d.Reason)
			}
		}
	}
}

func TestARuleOnArgumentsHidesNoToolAndShadowsNoRule(t *testing.T) {
	review := compile(t, `rules: [{args: {to: a}, action: allow}, {tool: send, action: deny}]`).Review([]Worker{{Name: "mail", Listed: true, Tools: []Tool{mailTool}}})
	if d := review.Decide(mailTool); d.Action == Deny || !d.ByArguments || review.Void != nil || review.Idle != nil {
		t.Errorf("%+v, %+v", d, review)
	}
	if d := compile(t, `{read_only: true, rules: [{args: {to: a}, action: allow}]}`).Decide(mailTool); d.Action != Deny {
		t.Errorf("read-only gives %+v", d)
	}
	review = compile(t, `rules: [{args: {brnach: main}, action: deny}]`).Review([]Worker{{Name: "mail", Listed: true, Tools: []Tool{mailTool}}})
	if len(review.Void) != 1 || review.DecideCall(mailTool, []byte(`{"branch":"main"}`)).Action != Ask {
		t.Errorf("a misspelt argument gives %+v", review)
	}
	for _, mistake := range []string{`{}`, `{to: ""}`, `{to: "a|b"}`} {
		if err := parse(t, "rules: [{action: deny, args: "+mistake+"}]").Validate(); err == nil {
			t.Errorf("args: %s is accepted", mistake)
		}
	}
}

// Whatever a pattern lets an allow rule match, it lets a deny rule match too.
func FuzzConditions(f *testing.F) {
	f.Add("*@acme.example", "kim@acme.example")
	f.Add("https://*/a?", "https://x/a%2e")
	f.Fuzz(func(t *testing.T, glob, value string) {
		arguments := schema.Parse(append(mcpwire.AppendQuoted([]byte(`{"a":`), value), '}'))
		if compileCondition("a", glob, true).holds(arguments, nil) && !compileCondition("a", glob, false).holds(arguments, nil) {
			t.Errorf("%q allows %q, and would not deny it", glob, value)
		}
	})
}
