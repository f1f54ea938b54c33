package control

import (
	"strings"
	"testing"
)

func TestDisplayShowsEveryCharacterHarmlessly(t *testing.T) {
	got := Display([]byte("{\"id\":9007199254740993,\"text\":\"ż\\u001b[2J\\n\u009b\u202e\u200b\x7f\U000e0041\"}"))
	want := `{
  "id": 9007199254740993,
  "text": "ż\u001b[2J\n\u009b\u202e\u200b\u007f\udb40\udc41"
}`
	if got != want {
		t.Errorf("got %q", got)
	}
}

func TestDisplayBrieflyKeepsShortArgumentsInView(t *testing.T) {
	long := strings.Repeat("word ", 20)
	for arguments, want := range map[string]string{
		`{"body":"` + long + `","project":"a/b","iid":9007199254740993,"to":{"x": [1]}}`: `"to": {"x":[1]}, "project": "a/b", "iid": 9007199254740993,` + "\n" + `"body": "` + long + `"`,
		"{\"a\\n\u202e\":\"\\n\u009b\"}":                                                 `"a\n\u202e": "\n\u009b"`,
		`{}`:                                                                             `{}`,
	} {
		if got := DisplayBriefly([]byte(arguments)); got != want {
			t.Errorf("%s is shown as\n%s\nwant\n%s", arguments, got, want)
		}
	}
}
