package pii

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
)

func encoded(content string) string { return base64.StdEncoding.EncodeToString([]byte(content)) }

// revealed restores the tokens in a text, at every depth of base64.
func revealed(e *Engine, text string) string {
	text = rewriteBase64(text, func(inner string) string { return revealed(e, inner) })
	return e.NewStream(Target{Secrets: true}, nil).End(text)
}

// insides returns a text with all that its runs of base64 hold, at every depth.
func insides(text string) string {
	for _, r := range runs(text) {
		text += "\n" + insides(r.content)
	}
	return text
}

var forms = []form{
	{}, {unpadded: true}, {url: true}, {url: true, unpadded: true}, {percent: true},
	{width: 60, gap: "\n"}, {width: 76, gap: "\r\n"}, {width: 64, gap: "\n    "}, {width: 76, gap: `\n`}, {width: 20, gap: "\n"},
}

func TestTextInBase64IsMaskedAndComesBackByteForByte(t *testing.T) {
	e, r := newEngine(t, Rules{}), rand.New(rand.NewPCG(4, 4))
	places := [][2]string{
		{"", ""}, {"", "\n"}, {"body: ", "\nnext: 1"}, {"", "\ndone\n"}, {`{"a":"`, `"}`}, {"data:text/csv;base64,", ")"},
		{"https://example.com/?state=", "&x=1"}, {`one\n`, `\n`}, {"=?UTF-8?B?", "?="},
	}
	for i := 0; i < samples && !t.Failed(); i++ {
		content := strings.Repeat("żółć? ~", r.IntN(20)) + " " + mail + " " + strings.Repeat("x", r.IntN(60))
		if r.IntN(4) == 0 {
			content = "inner: " + encoded(content)
		}
		place := places[r.IntN(len(places))]
		text := place[0] + forms[r.IntN(len(forms))].encode(content) + place[1]
		masked := e.MaskText(text, nil)
		if masked == text || strings.Contains(insides(masked), mail) || CheckWithheld(masked) != nil {
			t.Errorf("%q is masked as %q", text, masked)
		}
		if again := e.MaskText(masked, nil); again != masked {
			t.Errorf("masking %q twice:\n%q\n%q", text, masked, again)
		}
		if back := revealed(e, masked); back != text {
			t.Errorf("%q is restored as\n%q", text, back)
		}
	}
}

func TestAScriptCanDecodeAMaskedFile(t *testing.T) {
	e := newEngine(t, Rules{})
	const content = "# Settings of the staging database, which the nightly job reads\nDB_PASSWORD=Xk29fmQ7zLw4\n"
	masked := scriptOf(e).EnterText(form{width: 60, gap: "\n"}.encode(content)+"\n", nil)
	inner, err := base64.StdEncoding.DecodeString(masked)
	if err != nil || masked[60] != '\n' || !strings.Contains(string(inner), "reads\nDB_PASSWORD=[SENSITIVE_FIELD:") {
		t.Errorf("got %q, which holds %q (%v)", masked, inner, err)
	}
}

func TestBase64IsFoundAmongOtherThings(t *testing.T) {
	e, run := newEngine(t, Rules{}), encoded("owner "+mail+"!!!")
	long := form{width: 24, gap: "\n     7\t"}.encode("The owner of this is " + mail)
	for _, text := range []string{
		"https://example.com/unsubscribe/" + run, "state_" + run, "+" + run, "q%3D" + run, long,
		encoded(mail) + "\n" + encoded(mail),
		`IdentifierOfTwentyCh\n` + encoded(mail) + `\nAnotherOfThatSize123`, "SomeVeryLongIdentifierOfTheSameSize\n" + run,
	} {
		masked := e.MaskText(text, nil)
		if masked == text || strings.Contains(insides(masked), mail) || revealed(e, masked) != text {
			t.Errorf("%q is masked as %q", text, masked)
		}
	}
}

func TestBase64WithoutAValueStays(t *testing.T) {
	expect(t, newEngine(t, Rules{}), encoded("nothing to see in this text"), "TestEveryCueGetsThroughTheSieve", "MDQ6VXNlcjU4MzIzMQ==")
}

func TestARunThatIsAValueStaysOneToken(t *testing.T) {
	run := encoded(mail + ":tr0ub4dor")
	expect(t, newEngine(t, Rules{}), "Authorization: Basic «API_KEY "+run+"»", "password: «SENSITIVE_FIELD "+run+"»")
}

func TestTheLogHoldsNoSecretInBase64(t *testing.T) {
	logged := insides(newEngine(t, Rules{}).AuditText(encoded("DB_PASSWORD=Xk29fmQ7zLw4\n")))
	if !strings.Contains(logged, "DB_PASSWORD=[SENSITIVE_FIELD:REDACTED]") {
		t.Errorf("got %q", logged)
	}
}

func FuzzRuns(f *testing.F) {
	for _, form := range forms {
		f.Add("a: " + form.encode(strings.Repeat("żółć? ~", 9)+mail) + "\nb")
	}
	f.Fuzz(func(t *testing.T, text string) {
		done := 0
		for _, r := range runs(text) {
			if r.start < done || r.end <= r.start || r.end > len(text) {
				t.Fatalf("a run of %q lies at %d:%d, after %d", text, r.start, r.end, done)
			}
			done = r.end
		}
	})
}
