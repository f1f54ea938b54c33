package pii

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii/internal/detect"
)

const mail = "kim@example.com"

func newEngine(t testing.TB, rules Rules) *Engine {
	t.Helper()
	dir := t.TempDir()
	if err := CreateKeys(dir); err != nil {
		t.Fatal(err)
	}
	e, err := Load(dir, rules)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

var (
	tokenPattern  = regexp.MustCompile(`\[([A-Z0-9_]+):TOKEN_[\w-]+\]`)
	markedPattern = regexp.MustCompile(`(?s)«([A-Z0-9_]+) (.*?)»`)
)

// marked spells each token in masked as «CATEGORY value».
func marked(e *Engine, masked string) string {
	return tokenPattern.ReplaceAllStringFunc(masked, func(text string) string {
		t, _ := nextToken(text, 0)
		if held, authentic := e.keys.open(t); authentic {
			return "«" + held.category + " " + held.value + "»"
		}
		return text
	})
}

// restoreText restores the tokens in a text as those of a tool's argument are.
func restoreText(e *Engine, text string, secrets bool, tally *Tally) (string, error) {
	doc, err := e.RestoreJSON([]byte(`"`+escapeJSON(text)+`"`), secrets, tally)
	return detect.JSONEscapes.Decode(strings.Trim(string(doc), `"`)), err
}

func unmarked(text string) string { return markedPattern.ReplaceAllString(text, "$2") }

// expect checks that exactly the values marked as «CATEGORY value» in each text are masked.
func expect(t *testing.T, e *Engine, texts ...string) {
	t.Helper()
	for _, want := range texts {
		text := unmarked(want)
		masked := e.MaskText(text, nil)
		if got := marked(e, masked); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
		checkLaws(t, e, text)
	}
}

// checkLaws checks the promises that hold for any text without tokens.
func checkLaws(t *testing.T, e *Engine, text string) {
	t.Helper()
	masked := e.MaskText(text, nil)
	if again := e.MaskText(masked, nil); again != masked {
		t.Errorf("masking %q twice:\n%q\n%q", text, marked(e, masked), marked(e, again))
	}
	if back := e.NewStream(Target{Secrets: true}, nil).End(masked); back != text && CheckWithheld(masked) == nil {
		t.Errorf("%q is restored as %q", text, back)
	}
	if !mcpwire.IsJSON([]byte(text)) {
		return
	}
	if !mcpwire.IsJSON([]byte(masked)) && strings.ContainsAny(text, `"[`) { // a lone number is just text
		t.Errorf("masking %q as text breaks its JSON: %q", text, marked(e, masked))
	}
	doc, err := e.MaskJSON([]byte(text), nil)
	if err != nil || !mcpwire.IsJSON(doc) {
		t.Errorf("masking %q gives %q (%v)", text, doc, err)
	}
	if again, _ := e.MaskJSON(doc, nil); string(again) != string(doc) {
		t.Errorf("masking the JSON %q twice:\n%q\n%q", text, marked(e, string(doc)), marked(e, string(again)))
	}
}

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// noise makes the body of a key, so that none stands in the source.
func noise(alphabet string, length int) string {
	random := rand.New(rand.NewPCG(1, uint64(length)))
	var out strings.Builder
	for range length {
		out.WriteByte(alphabet[random.IntN(len(alphabet))])
	}
	return out.String()
}

func armour(side, kind string) string { return "-----" + side + " " + kind + " KEY-----" }

func scriptOf(e *Engine) *Script { return NewScript(func() *Engine { return e }) }

// RestoreJSON restores as a script does that has read nothing.
func (e *Engine) RestoreJSON(doc []byte, secrets bool, tally *Tally) ([]byte, error) {
	return NewScript(func() *Engine { return e }).Restore(doc, secrets, tally)
}

// A conversation masks as a turn does, but keeps its tokens sealed.
type conversation struct{ *Turn }

func conversationOf(e *Engine) conversation { return conversation{e.NewTurn(nil, nil, nil)} }

func (c conversation) MaskJSON(part []byte) ([]byte, error) { return c.masker.boundedJSON(part, "") }
