package mcpwire

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestEncode(t *testing.T) {
	id, null := []byte("7"), []byte("null")
	for want, m := range map[string]Message{
		`"method":"a\"b"}`:                                     {Method: `a"b`},
		`"id":7,"method":"m","params":[1]}`:                    {ID: id, Method: "m", Params: []byte("[1]")},
		`"id":7,"result":9007199254740993}`:                    {ID: id, Result: []byte("9007199254740993"), Error: null},
		`"id":7,"error":{}}`:                                   {ID: id, Result: null, Error: []byte("{}")},
		`"id":7,"result":{}}`:                                  AnswerServer(Message{ID: id, Method: "ping"}),
		`"id":null,"error":{"code":-32603,"message":"a < b"}}`: Refusal(nil, CodeInternal, "a < b"),
	} {
		if got := string(m.Encode()); got != `{"jsonrpc":"2.0",`+want {
			t.Errorf("got %s, want the end %s", got, want)
		}
	}
}

// FuzzDecode holds Decode and DecodeWith to what encoding/json makes of the same text.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0", "id" : 1,"result":{"a":[1e9,"\u00e9"],"\u0062":{}}}`))
	f.Add([]byte(`{"method":"a\/b","params":null,"\u0069d":"x"`))
	f.Add([]byte(`{"id":1,"id":2,"error":{"message":"\ud83d"}} x`))
	f.Fuzz(func(t *testing.T, text []byte) {
		members := map[string][]byte{}
		got, err := DecodeWith(text, "result", func(r *Reader, name []byte) { members[string(name)] = r.Value() })
		_, plainErr := Decode(text)
		var want, result map[string]json.RawMessage
		isObject := json.Unmarshal(text, &want) == nil && want != nil
		if isObject && err != nil || (err == nil) != (plainErr == nil) {
			t.Fatalf("the errors are %v and %v", err, plainErr)
		}
		if !isObject {
			if err == nil && len(got.Rest) == 0 {
				t.Fatal("accepted what is no object")
			}
			return
		}
		for name, part := range map[string][]byte{"id": got.ID, "params": got.Params, "result": got.Result, "error": got.Error} {
			if !bytes.Equal(part, want[name]) {
				t.Errorf("%s is %s, want %s", name, part, want[name])
			}
		}
		_ = json.Unmarshal(got.Result, &result) // it need not be an object
		if value, ok := result["a"]; ok && !bytes.Equal(members["a"], value) {
			t.Errorf("result.a is %s, want %s", members["a"], value)
		}
		if again, err := Decode(got.Encode()); err != nil || !again.IsRPC || !bytes.Equal(again.ID, got.ID) {
			t.Errorf("%s does not decode again: %v", got.Encode(), err)
		}
	})
}
