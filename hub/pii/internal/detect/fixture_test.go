package detect_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"speedwave/hub/pii"
)

// The finders are tested through the engine, because what it does not mask is what counts.

func newEngine(t *testing.T, rules pii.Rules) *pii.Engine {
	t.Helper()
	dir := t.TempDir()
	if err := pii.CreateKeys(dir); err != nil {
		t.Fatal(err)
	}
	e, err := pii.Load(dir, rules)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

var (
	tokenPattern  = regexp.MustCompile(pii.TokenPattern(`(\w+)`))
	markedPattern = regexp.MustCompile(`(?s)«\w+ (.*?)»`)
)

// expect checks that exactly the values marked as «CATEGORY value» in each text are masked, and all at the first go.
func expect(t *testing.T, e *pii.Engine, texts ...string) {
	t.Helper()
	reveal := e.NewStream(pii.Target{Secrets: true}, nil).End
	for _, want := range texts {
		text := markedPattern.ReplaceAllString(want, "$1")
		masked := e.MaskText(text, nil)
		got := tokenPattern.ReplaceAllStringFunc(masked, func(token string) string {
			return "«" + tokenPattern.FindStringSubmatch(token)[1] + " " + reveal(token) + "»"
		})
		if got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
		if e.MaskText(masked, nil) != masked || reveal(masked) != text {
			t.Errorf("%s changes when it is masked again, or does not come back", want)
		}
	}
}

const (
	alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	hexadecimals  = "0123456789abcdef"
)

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
