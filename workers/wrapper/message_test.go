package wrapper

import (
	"testing"
)

func TestGuessID(t *testing.T) {
	for line, want := range map[string]string{
		`{"jsonrpc":"2.0","id":12,"result":{"id":3}}`:                    "12",
		`{"jsonrpc": "2.0", "id": 12, "error": {}}`:                      "12",
		`{"result":{"id":3},"jsonrpc":"2.0","id":12}` + "\r\n":           "12",
		`{"result":{"id":3},"id":12,"jsonrpc":"2.0"}`:                    "12",
		`{"jsonrpc":"2.0","id":12,"method":"sampling/createMessage"}`:    "",
		`{"jsonrpc":"2.0","method":"notifications/x","params":{"id":3}}`: "",
		`{"id":3,"msg":"a log line"}`:                                    "",
	} {
		if got := guessID([]byte(line), []byte(line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
