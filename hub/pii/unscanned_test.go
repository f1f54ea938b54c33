package pii

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func randomBytes(seed, size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(content) // it never fails
	return string(content)
}

var png = "\x89PNG\r\n\x1a\n" + randomBytes(0, 62)

func TestBytesAreWithheldFromAModelAndTheLogButNotFromAScript(t *testing.T) {
	for _, c := range []struct{ kind, content string }{
		{"image", png},
		{"image", "\xff\xd8\xff" + randomBytes(1, 200_000)},
		{"pdf", "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\nBT (Hello) Tj ET\n"},
		{"audio", "RIFF\x24\x00\x00\x00WAVEfmt " + randomBytes(2, 100)},
		{"other", "PK\x03\x04" + randomBytes(3, 100)},
		{"other", randomBytes(4, 2000)},
		{"other", "imi\xea;miasto\nMa\xb3gorzata;Krak\xf3w\nthe rest is in plain letters\n"},
		{"other", "\xff\xfe" + strings.Join(strings.Split("a text that Windows saved", ""), "\x00") + "\x00"},
	} {
		e, lenient := newEngine(t, Rules{}), newEngine(t, Rules{Unscanned: []string{c.kind}})
		data := encoded(c.content)
		for _, text := range []string{
			data, `{"content":"` + data + `","encoding":"base64"}`, "![a](data:application/octet-stream;base64," + data + ")",
			"$ base64 file\n" + form{width: 76, gap: "\n"}.encode(c.content) + "\n$ ", `"` + strings.ReplaceAll(data, "/", `\/`) + `"`,
		} {
			var tally Tally
			masked := e.MaskText(text, &tally)
			if len(masked) > 250 || !strings.Contains(masked, c.kind+" to pii.unscanned") || !errors.Is(CheckWithheld(masked), ErrWithheld) {
				t.Errorf("%.60q is masked as %.300q", text, masked)
			}
			if scriptOf(e).EnterText(text, nil) != text || lenient.MaskText(text, &tally) != text {
				t.Errorf("%.60q does not pass", text)
			}
			if name := strings.ToUpper(c.kind); !slices.Equal(tally.Counts(), []Count{{name, Unscanned, 1}, {name, Withheld, 1}}) {
				t.Errorf("%.60q is counted as %v", text, tally.Counts())
			}
			if logged := lenient.AuditText(text); logged != masked {
				t.Errorf("%.60q is logged as %.300q", text, logged)
			}
		}
	}
}

func TestAValueInALegacyEncodingReachesNobody(t *testing.T) {
	e := newEngine(t, Rules{})
	for _, content := range []string{"\xb3 " + mail, "\x0a\x0f" + mail + "\x10\x07", strings.Join(strings.Split(mail+" ", ""), "\x00")} {
		if masked := e.MaskText(encoded(content), nil); CheckWithheld(masked) == nil {
			t.Errorf("a model gets %q as %q", content, masked)
		}
		if masked := insides(scriptOf(e).EnterText(encoded(content), nil)); !strings.Contains(masked, "[EMAIL:") {
			t.Errorf("a script gets %q as %q", content, masked)
		}
	}
}

func TestHashesSignaturesAndCertificatesStay(t *testing.T) {
	e, lines := newEngine(t, Rules{}), form{width: 64, gap: "\n"}
	texts := []string{
		"-----BEGIN CERTIFICATE-----\n" + lines.encode(randomBytes(1, 1500)) + "\n-----END CERTIFICATE-----",
		"-----BEGIN PGP PUBLIC KEY BLOCK-----\nComment: a key\n\n" + lines.encode(randomBytes(2, 3000)) + "\n=AbCd\n",
		`"x5c": ["` + encoded("\x30\x82\x04\x00\x30\x82"+randomBytes(3, 1022)) + `"]`,
		"ssh-rsa " + encoded("\x00\x00\x00\x07ssh-rsa\x00\x00\x00\x03\x01\x00\x01"+randomBytes(4, 517)),
		form{width: 24, gap: "\n"}.encode(randomBytes(5, 1800)), strings.Repeat("0123456789abcdef", 200), strings.Repeat("x", 5000),
	}
	for i := range 5000 {
		texts = append(texts, "sha512-"+encoded(randomBytes(i, []int{16, 20, 32, 64, 256}[i%5])))
	}
	for _, text := range texts {
		if masked := e.MaskText(text, nil); masked != text {
			t.Errorf("%.100q is masked as %.200q", text, masked)
		}
	}
}

func TestMediaAreJudgedByTheirBytes(t *testing.T) {
	e := newEngine(t, Rules{Unscanned: []string{"Image"}})
	for _, c := range []struct {
		content, mimeType string
		withheld          bool
	}{
		{png, "image/png", false}, {png, "application/pdf", false}, {randomBytes(1, 40), "image/heic", false},
		{"%PDF-1.4\n" + randomBytes(1, 40), "image/png", true}, {"words", "audio/wav", true}, {randomBytes(1, 40), "", true},
	} {
		if out, withheld := scriptOf(e).MaskMedia(encoded(c.content), c.mimeType, nil); withheld != c.withheld || withheld == (out == encoded(c.content)) {
			t.Errorf("%q as %s gives %q, %v", c.content, c.mimeType, out, withheld)
		}
	}
	svg := encoded(`<svg><text>` + mail + `</text><image href="data:image/png;base64,` + encoded(png) + `"/></svg>`)
	out, withheld := scriptOf(newEngine(t, Rules{})).MaskMedia(svg, "image/svg+xml", nil)
	if withheld || !strings.Contains(insides(out), "<text>[EMAIL:") || CheckWithheld(out) == nil {
		t.Errorf("an SVG gives %q", insides(out))
	}
}

func TestRevealingAFileSaysThatWithheldBytesAreGone(t *testing.T) {
	e := newEngine(t, Rules{})
	masked, _ := e.MaskFile("logo: "+encoded(png)+"\n", nil)
	if _, err := e.RevealFile(masked, nil); err == nil || !strings.Contains(err.Error(), "withheld") {
		t.Errorf("got %v", err)
	}
}

func TestAFewBytesAreWithheldWhereTheirKeySaysThatTheyAreAFile(t *testing.T) {
	e := newEngine(t, Rules{})
	for _, c := range []struct {
		key      string
		size     int
		withheld bool
	}{{"blob", 20, true}, {"content", 100, true}, {"data", 64, false}, {"signature", 256, false}, {"next_cursor", 900, false}} {
		masked, _ := e.MaskJSON([]byte(`{"`+c.key+`":"`+encoded(randomBytes(1, c.size))+`"}`), nil)
		if (CheckWithheld(string(masked)) != nil) != c.withheld {
			t.Errorf("got %.100s", masked)
		}
	}
}
