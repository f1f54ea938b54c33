package text_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"

	"speedwave/hub/text"
)

func TestReadTakesTextAsEditorsSaveIt(t *testing.T) {
	for saved, want := range map[string]string{
		"":                           "",
		"a":                          "a",
		"ż\r\n":                      "ż\r\n",
		"\ufeff":                     "",
		"\ufeffaż":                   "aż",
		"a\ufeff":                    "a\ufeff",
		"\xff\xfea\x00\x7c\x01":      "aż",
		"\xfe\xff\x00a\x01\x7c\x00b": "ażb",
	} {
		got, err := text.Read(iotest.OneByteReader(strings.NewReader(saved)), 4)
		if err != nil || string(got) != want || string(text.Decode([]byte(saved))) != want {
			t.Errorf("%q: got %q, %v; want %q", saved, got, err, want)
		}
	}
}

func TestReadFileNamesThePathAndTheCause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.txt")
	if _, err := text.ReadFile(path, 1024); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	for saved, want := range map[string]string{
		strings.Repeat("a", 1025): "it is larger than the limit of 1 KiB",
		"one\nhas\xb3o\n":         "line 2 is not UTF-8; save it as UTF-8",
		"\ufeffcut \xc5":          "line 1 is not UTF-8; save it as UTF-8",
	} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := text.ReadFile(path, 1024); err == nil || err.Error() != path+": "+want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEscapeSpellsOutWhatActsOnATerminal(t *testing.T) {
	const input = "ż\u00a0\x1b[2J\r\n\t\u009b\u202e\u2028\x7f\U000e0041\r"
	const rest = `\u009b\u202e\u2028\u007f\udb40\udc41\r`
	if got, want := text.Escape(input), "ż\u00a0"+`\u001b[2J\r\n\t`+rest; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := text.EscapeLines(input), "ż\u00a0\\u001b[2J\n    "+rest; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShortenAbridgeAndUnixLines(t *testing.T) {
	for _, c := range [][2]string{
		{text.UnixLines("a\r\nb\rc\n"), "a\nb\nc\n"},
		{text.Shorten("żółć", 4), "żółć"},
		{text.Shorten("żółci", 4), "żół…"},
		{text.Abridge(" one\n two ", 7), "one two"},
		{text.Abridge("one two three", 9), "one two…"},
		{text.Abridge("a żżżżżżżżżż", 6), "a żżżż…"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func FuzzEscapeAndShorten(f *testing.F) {
	f.Add("ż\x1b[2J\u202e \\ \"\U000e0041", uint8(5))
	f.Fuzz(func(t *testing.T, s string, n uint8) {
		if escaped := text.Escape(s); strings.ContainsFunc(escaped, unicode.IsControl) || !utf8.ValidString(escaped) {
			t.Fatalf("%q is not safe to print", escaped)
		}
		if !utf8.ValidString(s) {
			return
		}
		encoded, _ := json.Marshal(s)
		var back string
		if err := json.Unmarshal([]byte(text.Escape(string(encoded))), &back); err != nil || back != s {
			t.Fatalf("escaped JSON reads as %q, %v", back, err)
		}
		limit := int(n) + 1
		short := text.Shorten(s, limit)
		if utf8.RuneCountInString(short) != min(limit, utf8.RuneCountInString(s)) || !utf8.ValidString(short) {
			t.Fatalf("Shorten(%q, %d) = %q", s, limit, short)
		}
	})
}

func TestFoldJoinsTheSpellingsOfAName(t *testing.T) {
	for spelled, want := range map[string]string{"ŁUKASZ Żółć": "lukasz zolc", "Søren Weiß": "soren weiss", "Jose\u0301": "jose"} {
		if got := text.Fold(spelled); got != want {
			t.Errorf("%q folds to %q, want %q", spelled, got, want)
		}
	}
}

func TestSquashJoinsTheStylesOfAName(t *testing.T) {
	for _, name := range []string{"listIssues2", "list_issues_2", "List-Issues 2", "list.issues2"} {
		if got := text.Squash(name); got != "listissues2" {
			t.Errorf("%q is squashed to %q", name, got)
		}
	}
}
