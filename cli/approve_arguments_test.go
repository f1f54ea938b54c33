package cli

import "testing"

func TestDisplayShowsEveryCharacterHarmlessly(t *testing.T) {
	got := displayArguments([]byte("{\"id\":9007199254740993,\"text\":\"ż\\u001b[2J\\n\u009b\u202e\u200b\x7f\U000e0041\"}"))
	want := `{
  "id": 9007199254740993,
  "text": "ż\u001b[2J\n\u009b\u202e\u200b\u007f\udb40\udc41"
}`
	if got != want {
		t.Errorf("got %q", got)
	}
}
