package hub

import (
	"strings"
	"testing"
)

func TestADialogKeepsShortArgumentsInView(t *testing.T) {
	long := strings.Repeat("word ", 20)
	for arguments, want := range map[string]string{
		`{"body":"` + long + `","project":"a/b","iid":9007199254740993,"to":{"x": [1]}}`: `"to": {"x":[1]}, "project": "a/b", "iid": 9007199254740993,` + "\n" + `"body": "` + long + `"`,
		"{\"a\\n\u202e\":\"\\n\u009b\"}":                                                 `"a\n\u202e": "\n\u009b"`,
		`{}`:                                                                             `{}`,
	} {
		if got := dialogArguments([]byte(arguments)); got != want {
			t.Errorf("%s is shown as\n%s\nwant\n%s", arguments, got, want)
		}
	}
}
