package wrapper

import (
	"bytes"
	"encoding/json"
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

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0", "id" : 1,"result":{"a":[1e9,"\u00e9"]}}`))
	f.Add([]byte(`{"method":"a\/b","params":null,"id":"x"`))
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := decode(text)
		var want map[string]json.RawMessage
		if json.Unmarshal(text, &want) != nil || want == nil {
			return
		}
		if err != nil || !bytes.Equal(got.ID, want["id"]) || !bytes.Equal(got.Result, want["result"]) || !json.Valid(got.line()) {
			t.Errorf("got %s, %v", got.line(), err)
		}
	})
}
