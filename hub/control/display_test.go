package control

import "testing"

func TestDisplayShowsEveryCharacterHarmlessly(t *testing.T) {
	got := Display([]byte("{\"id\":9007199254740993,\"text\":\"ż\\u001b[2J\\n\u009b\u202e\u200b\x7f\"}"))
	want := `{
  "id": 9007199254740993,
  "text": "ż\u001b[2J\n\u009b\u202e\u200b\u007f"
}`
	if got != want {
		t.Errorf("got %q", got)
	}
}
