package pii

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func show(t *testing.T, turn *Turn, text string) string {
	t.Helper()
	shown, err := turn.MaskMember("", []byte(`"`+escapeJSON(text)+`"`))
	if err != nil {
		t.Fatal(err)
	}
	return string(shown[1 : len(shown)-1])
}

func TestAValueHasOneAliasUnderEveryKey(t *testing.T) {
	old, e := engineWithKeys(t, 1, 1), engineWithKeys(t, 2, 1, 2)
	foreign := newEngine(t, Rules{}).MaskText(mail, nil)
	turn := e.NewTurn(new(RecentAliases), nil, nil)
	shown := strings.Fields(show(t, turn, old.MaskText(mail, nil)+" "+mail+" "+e.MaskText(mail, nil)+" "+foreign))
	if !regexp.MustCompile(`^\[EMAIL:TOKEN_\d{12}\]$`).MatchString(shown[0]) ||
		!slices.Equal(shown[1:], []string{shown[0], shown[0], foreign}) {
		t.Errorf("the model sees %q", shown)
	}
	if got := turn.NewStream(Target{Sealed: true}).End(shown[0]); got != e.MaskText(mail, nil) {
		t.Errorf("the hub gets %s", got)
	}
}

func TestAliasesAreTurnedBackHoweverAStreamIsSplit(t *testing.T) {
	e, r := newEngine(t, Rules{}), rand.New(rand.NewPCG(4, 4))
	for i := 0; i < samples/4 && !t.Failed(); i++ {
		doc, turn := []byte(randomJSON(r, 3)), e.NewTurn(new(RecentAliases), nil, nil)
		shown, _ := turn.MaskMember("", doc)
		want, _ := conversationOf(e).MaskJSON(doc)
		stream, got := turn.NewStream(Target{JSON: true, Sealed: true}), ""
		for piece := range slices.Chunk(shown, 1+r.IntN(20)) {
			got += stream.Next(string(piece))
		}
		if got += stream.End(""); got != string(want) {
			t.Errorf("%s\n got %s\nwant %s", shown, got, want)
		}
	}
}

func TestOfTwoTokensWithOneAliasTheLaterStaysSealed(t *testing.T) {
	e := newEngine(t, Rules{})
	first, _ := nextToken(e.MaskText("ann@example.com", nil), 0)
	later, _ := nextToken(e.MaskText(mail, nil), 0)
	_, alias := aliasOf(later.payload)
	turn := e.NewTurn(new(RecentAliases), nil, nil)
	turn.shown[alias] = first.payload
	if got := show(t, turn, mail); got != e.MaskText(mail, nil) {
		t.Errorf("the model sees %s", got)
	}
	if got := turn.NewStream(Target{}).End("[EMAIL:TOKEN_" + alias + "]"); got != "ann@example.com" {
		t.Errorf("the alias stands for %s", got)
	}
}

func TestTheDigitsOfAnAliasAreNoValue(t *testing.T) {
	e, r := newEngine(t, Rules{Patterns: []Pattern{{Name: "NUMBER", Regex: `\d{9}`}}}), rand.New(rand.NewPCG(5, 5))
	for range 500 {
		text := fmt.Sprintf("card [CARD:TOKEN_%012d], phone PHONE:TOKEN_48%010d", r.Int64N(1e12), r.Int64N(1e10))
		if masked := e.MaskText(text, nil); masked != text {
			t.Fatalf("%s is masked as %s", text, marked(e, masked))
		}
	}
}

func TestRecentAliasesAreBoundedAndKeepWhatIsInUse(t *testing.T) {
	var recent RecentAliases
	payload := strings.Repeat("a", 10_000)
	for i := range 5 * generationSize / len(payload) {
		recent.add(fmt.Sprint(i), payload)
		if recent.find("0") != payload {
			t.Fatalf("an alias in use is gone after %d others", i)
		}
	}
	if kept := len(recent.young) + len(recent.old); kept*len(payload) > 2*generationSize || recent.find("1") != "1" {
		t.Errorf("%d aliases are kept", kept)
	}
}

func TestArgumentsAreRestoredInsideBase64(t *testing.T) {
	e := newEngine(t, Rules{})
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	token := e.MaskText(mail, nil)
	if got, err := restoreText(e, "to "+encode(encode("owner: "+token)), false, nil); got != "to "+encode(encode("owner: "+mail)) {
		t.Errorf("got %q, %v", got, err)
	}
	line, _ := scriptOf(e).MaskMedia("AAAA", "image/png", nil)
	for text, want := range map[string]error{
		encode(token[:30]): ErrDamaged, encode(e.MaskText("password: tr0ub4dor", nil)): ErrSecret, line: ErrWithheld,
	} {
		if got, err := restoreText(e, text, false, nil); !errors.Is(err, want) {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
	}
}
