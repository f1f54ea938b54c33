package pii

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMaskJSON(t *testing.T) {
	e := newEngine(t, Rules{})
	for _, c := range []struct{ doc, want string }{
		{`"kim@example.com"`, `"«EMAIL kim@example.com»"`},
		{` { "z": 9007199254740993, "a": "\u00e9\ud83d\ude00\ud800\/\nkim@example.com\n", "e": 1.0E3 } `,
			` { "z": 9007199254740993, "a": "\u00e9\ud83d\ude00\ud800\/\n«EMAIL kim@example.com»\n", "e": 1.0E3 } `},
		{`{"kim@example.com": [4111111111111111, null]}`, `{"«EMAIL kim@example.com»": ["«CARD 4111111111111111»", null]}`},
		{`{"pesel": 44051401359, "id": 44051401359, "ids": [44051401359]}`, `{"pesel": "«PESEL 44051401359»", "id": 44051401359, "ids": [44051401359]}`},
		{`{"phones": ["510070899"], "tel": {"home": "510070899", "ttl": 510070899}}`,
			`{"phones": ["«PHONE 510070899»"], "tel": {"home": "«PHONE 510070899»", "ttl": 510070899}}`},
		{`[{"name": "Telefon", "value": "510070899"}, {"key": "DB_PASSWORD", "value": "abc"}, {"name": "Size", "value": "510070899"}]`,
			`[{"name": "Telefon", "value": "«PHONE 510070899»"}, {"key": "DB_PASSWORD", "value": "«SENSITIVE_FIELD abc»"}, {"name": "Size", "value": "510070899"}]`},
		{`{"password": "a\"b c", "db": {"passwd": 1234}, "Authorization": "Basic a2ltOnNlY3JldA=="}`,
			`{"password": "«SENSITIVE_FIELD a"b c»", "db": {"passwd": "«SENSITIVE_FIELD 1234»"}, "Authorization": "Basic «API_KEY a2ltOnNlY3JldA==»"}`},
		{`{"password": "", "has_password": true, "secret": {"type": "object"}, "token": "comma", "next_page_token": "a1b2c3d4e5"}`, ""},
		{`{"body": "{\"pesel\":44051401359,\"cards\":[4111111111111111],\"note\":\": 4111111111111111,\"}"}`,
			`{"body": "{\"pesel\":\"«PESEL 44051401359»\",\"cards\":[\"«CARD 4111111111111111»\"],\"note\":\": «CARD 4111111111111111»,\"}"}`},
		{`"{\"a\":\"{\\\"pesel\\\":44051401359}\"}"`, `"{\"a\":\"{\\\"pesel\\\":\\\"«PESEL 44051401359»\\\"}\"}"`},
		{`"7\t  \"pesel\": 44051401359,\n"`, `"7\t  \"pesel\": \"«PESEL 44051401359»\",\n"`},
		{`[{"uri": "x:y", "data": "4111111111111111"}, {"type": "image", "data": "kim@example.com"}]`,
			`[{"uri": "x:y", "data": "«CARD 4111111111111111»"}, {"type": "image", "data": "«EMAIL kim@example.com»"}]`},
	} {
		if c.want == "" {
			c.want = c.doc
		}
		masked, err := e.MaskJSON([]byte(c.doc), nil)
		if got := marked(e, string(masked)); err != nil || got != c.want {
			t.Errorf("\n got %s (%v)\nwant %s", got, err, c.want)
		}
		if back, err := e.RestoreJSON(masked, true, nil); string(back) != c.doc {
			t.Errorf("%s is restored as %s (%v)", c.doc, back, err)
		}
		checkLaws(t, e, c.doc)
	}
}

func TestInvalidJSONIsRefusedWithoutQuotingIt(t *testing.T) {
	e := newEngine(t, Rules{})
	for _, doc := range []string{"", mail, `{"` + mail + `":`, `["` + mail + `"] 1`, `[1,]`, `{"a":1]`, strings.Repeat("[", 20000) + strings.Repeat("]", 20000)} {
		if out, err := e.MaskJSON([]byte(doc), nil); err == nil || out != nil || strings.Contains(err.Error(), mail) {
			t.Errorf("%.30s gives %.30s, %v", doc, out, err)
		}
	}
}

func TestThereIsNoCapOnValues(t *testing.T) {
	const n = 20000
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "user%d@example.com ", i)
	}
	var tally Tally
	masked := newEngine(t, Rules{}).MaskText(text.String(), &tally)
	if diff := cmp.Diff([]Count{{"EMAIL", Tokenized, n}}, tally.Counts()); diff != "" || strings.Contains(masked, "@") {
		t.Errorf("not all are masked (-want +got):\n%s", diff)
	}
}

func TestDamagedTokensAreRefused(t *testing.T) {
	e := newEngine(t, Rules{})
	token := e.MaskText(mail, nil)
	for name, text := range map[string]string{
		"lengthened":      strings.Replace(token, "TOKEN_", "TOKEN_AAAA", 1),
		"cut short":       token[:20],
		"emptied":         "[EMAIL:TOKEN_]",
		"one bracket":     strings.TrimSuffix(token, "]"),
		"cut in its head": token[:len("[EMAIL:TOK")] + "…",
		"cut at a colon":  token[:len("[EMAIL:")],
		"bare and cut":    token[1:len(token)-30] + "z",
		"no category":     token[len("[EMAIL:"):],
		"in lower case":   strings.ToLower(token),
		"bare and lower":  strings.ToLower(strings.Trim(token, "[]")),
		"in short pieces": "email:token_axxfcuq_nspgoj0o-zfsiqoi8tewwz_h7k_uutgomzs9",
		"in upper case":   strings.ToUpper(token),
		"encoded twice":   url.QueryEscape(url.QueryEscape(token)),
		"encoded and cut": url.QueryEscape(token)[:24],
		"as entities":     strings.NewReplacer("[", "&#91;", ":", "&#58;").Replace(token),
		"for Markdown":    strings.ReplaceAll(token, "_", `\_`),
		"a file's name":   "email-token-123456789012.txt",
		"an alias":        "[EMAIL:TOKEN_123456789012]",
		"relabelled":      strings.Replace(token, "EMAIL", "PHONE", 1),
		"unknown label":   strings.Replace(token, "EMAIL", "mail", 1),
		"another project": newEngine(t, Rules{}).MaskText(mail, nil),
	} {
		var tally Tally
		if got, err := restoreText(e, token+" "+text, true, &tally); !errors.Is(err, ErrDamaged) || len(tally.Counts()) > 0 {
			t.Errorf("%s: got %q, %v, %v", name, got, err, tally.Counts())
		}
	}
	const code = "line[START:TOKEN_END] Kind::TOKEN_EOF [EMAIL:SEEN_abc] [EMAIL] [PHONE: none] [API_KEY:REDACTED] " +
		"//USERNAME:TOKEN_HERE {address:TOKEN_A1} " +
		"{email:token_owner} EMAIL_TOKEN_EXPIRES_AFTER_THIS_MANY_SECONDS_V2 a[TOKEN_OF_A_VERY_LONG_NAME_IN_A_LEXER]"
	if got, err := restoreText(e, code, false, nil); got != code {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestATokenIsKnownInItsOtherSpellings(t *testing.T) {
	e := newEngine(t, Rules{})
	const phone, encoded = "+48 510 070 899", "%2B48%20510%20070%20899"
	bare := strings.Trim(e.MaskText(phone, nil), "[]")
	for text, want := range map[string]string{
		"to " + bare + ".":                      "to " + phone + ".",
		`a\\[` + bare + `\]`:                    `a\` + phone,
		`C:\[` + bare + `]\a`:                   `C:\` + phone + `\a`,
		"[[" + bare + "]]":                      "[" + phone + "]",
		"?q=" + url.QueryEscape("["+bare+"] x"): "?q=" + encoded + "+x",
		"/%5B" + bare + "%5D":                   "/" + encoded,
		url.QueryEscape("to=" + bare):           "to%3D" + encoded,
	} {
		if got, err := restoreText(e, text, false, nil); got != want {
			t.Errorf("%s gives %q (%v), want %q", text, got, err, want)
		}
		if masked := e.MaskText("password: "+text, nil); !strings.Contains(masked, bare[len("PHONE:"):]) {
			t.Errorf("%s is masked again: %s", text, masked)
		}
		stream, got := e.NewStream(Target{}, nil), ""
		for _, r := range text {
			got += stream.Next(string(r))
		}
		if got += stream.End(""); got != want {
			t.Errorf("%s is streamed as %q, want %q", text, got, want)
		}
	}
}

func TestAFalseTokenHidesNothing(t *testing.T) {
	expect(t, newEngine(t, Rules{}), "[X:TOKEN_a-card-«CARD 4111111111111111»]")
}

func TestSecretsAreRestoredOnlyOnRequest(t *testing.T) {
	e := newEngine(t, Rules{Patterns: []Pattern{{Name: "PIN", Regex: `pin \d+`, Secret: true}}})
	for _, text := range []string{"password: tr0ub4dor", "ghp_" + noise(alphanumerics, 36), "pin 1234"} {
		masked := e.MaskText(text, nil)
		if _, err := restoreText(e, masked, false, nil); !errors.Is(err, ErrSecret) {
			t.Errorf("%s: got %v", text, err)
		}
		if got, err := restoreText(e, masked, true, nil); got != text {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
		// A secret stays one when its rule is removed.
		plain, _ := Rules{}.compile()
		if _, err := restoreText(&Engine{keys: e.keys, rules: plain}, masked, false, nil); !errors.Is(err, ErrSecret) {
			t.Errorf("%s under other rules: got %v", text, err)
		}
	}
}

func TestJSONInsideAnArgumentStaysValid(t *testing.T) {
	e := newEngine(t, Rules{})
	inObject := func(value string) string {
		doc, _ := json.Marshal(map[string]string{"v": value})
		return string(doc)
	}
	key := armour("BEGIN", "PRIVATE") + "\n" + noise(alphanumerics, 64) + "\n" + armour("END", "PRIVATE")
	for name, place := range map[string]func(string) string{
		"plain":           inObject,
		"nested":          func(v string) string { return inObject(inObject(v)) },
		"nested twice":    func(v string) string { return inObject(inObject(inObject(v))) },
		"quoted in prose": func(v string) string { return inObject(`[note] use "` + v + `"`) },
	} {
		want := place(key)
		maskedThere, _ := e.MaskJSON([]byte(want), nil)
		for _, doc := range []string{place(e.MaskText(key, nil)), string(maskedThere)} {
			if got, err := e.RestoreJSON([]byte(doc), true, nil); string(got) != want || !strings.Contains(doc, mark) {
				t.Errorf("%s: %s gives\n%s (%v), want\n%s", name, doc, got, err, want)
			}
		}
	}
}

func TestTheKeyOfATextBlockIsNoLabel(t *testing.T) {
	const doc = `{"type":"text","text":"9472 7916"}`
	if got, err := newEngine(t, Rules{}).MaskJSON([]byte(doc), nil); string(got) != doc {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestANumberStaysTextInAKeyOrASentence(t *testing.T) {
	e := newEngine(t, Rules{})
	quoted, _ := e.MaskJSON([]byte("4111111111111111"), nil)
	doc := strings.ReplaceAll(`{"T" : "T", "b": "card T", "c": "\"T"}`, "T", strings.Trim(string(quoted), `"`))
	const want = `{"4111111111111111" : 4111111111111111, "b": "card 4111111111111111", "c": "\"4111111111111111"}`
	if got, err := e.RestoreJSON([]byte(doc), false, nil); string(got) != want {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestAuditHoldsNoValueAndNoSecretToken(t *testing.T) {
	rules := Rules{Categories: map[string]string{"email": "log", "api_key": "off"}}
	e := newEngine(t, rules)
	secret := strings.TrimPrefix(e.MaskText("password: tr0ub4dor", nil), "password: ")
	script := "send({to: '" + mail + "', password: 'tr0ub4dor'}, 'ghp_" + noise(alphanumerics, 36) + "', '" + secret + "', '" + secret[:len(secret)-3] + "')"
	const want = "send({to: '«EMAIL kim@example.com»', password: '[SENSITIVE_FIELD:REDACTED]'}, '[API_KEY:REDACTED]', '[SENSITIVE_FIELD:REDACTED]', '[[SENSITIVE_FIELD:REDACTED]')"
	logged := e.AuditText(script)
	if got := marked(e, logged); got != want || e.AuditText(logged) != logged {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	got, err := scriptOf(e).AuditJSON([]byte(`{"password":1234,"text":"` + secret + `"}`))
	if string(got) != `{"password":"[SENSITIVE_FIELD:REDACTED]","text":"[SENSITIVE_FIELD:REDACTED]"}` {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestTallyAcrossGoroutines(t *testing.T) {
	e := newEngine(t, Rules{Categories: map[string]string{"phone": "log"}})
	var tally Tally
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if _, err := restoreText(e, e.MaskText(mail+", +48 510 070 899", &tally), false, &tally); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	want := []Count{{"EMAIL", Restored, 8}, {"EMAIL", Tokenized, 8}, {"PHONE", Passed, 8}}
	if diff := cmp.Diff(want, tally.Counts()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAConversationRecallsValuesThatStandForThemselves(t *testing.T) {
	e := newEngine(t, Rules{})
	c := conversationOf(e)
	for _, want := range []string{
		`"tr0ub4dor is not known yet"`,
		`{"password": "«SENSITIVE_FIELD tr0ub4dor»", "secret": "«SENSITIVE_FIELD postgres»", "phone": "«PHONE 510070899»", "pwd": "«SENSITIVE_FIELD x kim@example.com y»"}`,
		`["-p«SENSITIVE_FIELD tr0ub4dor»«PHONE 510070899»", "postgres", "«SENSITIVE_FIELD x kim@example.com y»"]`,
	} {
		masked, err := c.MaskJSON([]byte(unmarked(want)))
		if got := marked(e, string(masked)); got != want {
			t.Errorf("\n got %s (%v)\nwant %s", got, err, want)
		}
	}
	if masked := e.MaskText("tr0ub4dor", nil); masked != "tr0ub4dor" {
		t.Error("the engine kept a value of the conversation")
	}
}

func TestHoldsSecret(t *testing.T) {
	for _, c := range []struct {
		name, value string
		want        bool
	}{
		{"DB_PASSWORD", "letmein", true},
		{"", "ghp_" + noise(alphanumerics, 36), true},
		{"", "postgres://kim:tr0ub4dor@db/app", true},
		{"DB_PASSWORD", "${DB_PASSWORD}", false},
		{"OWNER", mail, false},
	} {
		if got := HoldsSecret(c.name, c.value); got != c.want {
			t.Errorf("%s=%s: got %v", c.name, c.value, got)
		}
	}
}

func TestTheSyntaxThatOtherPackagesAreGiven(t *testing.T) {
	token := newEngine(t, Rules{}).MaskText(mail, nil)
	if got := regexp.MustCompile(TokenPattern("EMAIL")).FindString("[a] " + token + "]"); got != token {
		t.Errorf("the pattern finds %q, want %s", got, token)
	}
	if !HasTokenInKey([]byte(`{"to `+token+`" : 1}`)) || HasTokenInKey([]byte(`{"to":"`+token+`","a":1}`)) {
		t.Error("a token in a key is not told from one in a value")
	}
}
