package pii

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"speedwave/hub/pii/internal/detect"
)

// fragments are values, their labels and the punctuation that detectors look at.
var fragments = []string{
	mail, "4111111111111111", "4111 1111 1111 1111", "44051401359", "123-456-32-18", "536-90-4399", "+48 510 070 899", "510070899",
	"(510) 304-1234", "GB82WEST12345698765432", "ghp_" + noise(alphanumerics, 36), "tr0ub4dor", "192.0.2.7", "kim%40example.com",
	"password", "PASSWORD=", "password: ", "token", "phone", "pesel", "card", "id", "value", "Bearer ", "Cookie: ", "https://kim:", "--password ", "żółć",
	"hasło to ", "Summer2026!", "\n12\t", "\n7:", "|", "@tcp(", "define('PASSWORD', '", "<pwd><![CDATA[", "]]></", "  secret: myValue", "Kontakt: Jan Nowak, ", " (Jan)",
	"login,password\n", "pwd|phone\n", "LOGIN  PASSWORD\n", ",", "  ", "INTO t (a, pwd) VALUES (", `[["a","pwd"],[`, "${PASSWORD:-", " || ", "requirepass ",
	"<tr><td>a<td>pwd</tr><tr><td><td>", "</tr>", `env("PWD1", `, "acme_", "apiKey2=",
	"Anna", "Nowak", "Mark ", "Dr ", "J. ", " said", "Regards,\n", "ul. Polna 3", "00-950 Warszawa", "born ", "3 May 1984", "passport ", "ABA300000",
	"author: ", "name", "first_name=", "Ysolde Varnhagel", "address: ", "4 Vexel Row", "dob", "1984-03-17", "passport", "<", ">", "\n- ",
	armour("BEGIN", "PRIVATE") + "\n", noise(alphanumerics, 64), "[EMAIL", ":TOKEN_",
	" ", " ", " ", ", ", "\n", "\n", `"`, `"`, "'", `\`, `\"`, `\n`, ":", "=", "@", "-", ".", "/", "%", "%20", "&", "[", "]", "{", "}", "(", ")", "+", "7", "x",
}

func randomText(r *rand.Rand) string {
	var text strings.Builder
	for range r.IntN(10) {
		text.WriteString(fragments[r.IntN(len(fragments))])
	}
	return text.String()
}

// randomJSON also makes strings that hold JSON.
func randomJSON(r *rand.Rand, depth int) string {
	quote := func(s string) string {
		quoted, _ := json.Marshal(s)
		return string(quoted)
	}
	switch r.IntN(2 + 3*min(depth, 1)) {
	case 0:
		return quote(randomText(r))
	case 1:
		return []string{"4111111111111111", "44051401359", "510070899", "-1.5e3", "9007199254740993", "null"}[r.IntN(6)]
	case 2:
		return "[" + randomJSON(r, depth-1) + ", " + randomJSON(r, depth-1) + "]"
	case 3:
		key := func() string { return quote(fragments[r.IntN(len(fragments))]) }
		return "{" + key() + ":" + randomJSON(r, depth-1) + "," + key() + ": " + randomJSON(r, depth-1) + "}"
	}
	return quote(`{"pesel":` + randomJSON(r, depth-1) + "}")
}

const samples = 4000

func TestRestoringInvertsMaskingAndMaskingTwiceChangesNothing(t *testing.T) {
	e, r := newEngine(t, Rules{}), rand.New(rand.NewPCG(1, 1))
	for i := 0; i < samples && !t.Failed(); i++ {
		checkLaws(t, e, randomText(r))
		doc := randomJSON(r, 4)
		checkLaws(t, e, doc)
		masked, _ := e.MaskJSON([]byte(doc), nil)
		// A value's own escapes may come back in another spelling.
		back := e.NewStream(Target{JSON: true, Secrets: true}, nil).End(string(masked))
		if detect.JSONEscapes.Decode(back) != detect.JSONEscapes.Decode(doc) {
			t.Errorf("%s\nis restored as\n%s", doc, back)
		}
	}
}

func TestAnySplitOfAStreamGivesTheSameText(t *testing.T) {
	e, r := newEngine(t, Rules{}), rand.New(rand.NewPCG(2, 2))
	for i := 0; i < samples && !t.Failed(); i++ {
		masked := e.MaskText(randomJSON(r, 3), nil) + e.MaskText(randomText(r), nil)
		target := Target{JSON: r.IntN(2) == 0, KeepStrings: r.IntN(2) == 0, Secrets: r.IntN(2) == 0}
		stream, got := e.NewStream(target, nil), ""
		for rest, longest := masked, 1+r.IntN(40); rest != ""; {
			n := min(len(rest), 1+r.IntN(longest))
			got, rest = got+stream.Next(rest[:n]), rest[n:]
		}
		if got, want := got+stream.End(""), e.NewStream(target, nil).End(masked); got != want {
			t.Errorf("%s with %+v:\n got %s\nwant %s", masked, target, got, want)
		}
	}
}

func TestAStreamHoldsBackOnlyWhatMayBeAToken(t *testing.T) {
	e := newEngine(t, Rules{})
	for piece, want := range map[string]string{"a[0] b": "a[0] b", "see [the": "see [the", "see [EMAIL:TO": "see ", "to EMAIL": "to "} {
		if got := e.NewStream(Target{}, nil).Next(piece); got != want {
			t.Errorf("%q gives %q, want %q", piece, got, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 50 {
		f.Add(randomText(r))
		f.Add(randomJSON(r, 3))
	}
	e := newEngine(f, Rules{Categories: map[string]string{"ip": "tokenize"}, Keywords: []string{"żółć"}})
	f.Fuzz(func(t *testing.T, text string) {
		checkLaws(t, e, text)
		e.AuditText(text)
	})
}
