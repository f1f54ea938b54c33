package engine

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/google/go-cmp/cmp"

	"speedwave/hub/internal/fault"
)

// FuzzJSON holds the decoder and encoder against the standard library.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e3,true,null,"\u00e9\n\ud83d\ude00\u0001"],"__proto__":{},"":"ż","a":0}`,
		` [ ] `, `9007199254740993`, `-0`, `01`, `1.`, `[1,]`, `{"a":1,}`, `{,}`, `"\x"`, "\"\t\"", `nul`, `1 1`, "1\x00", `"\ud800\\"`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		w := newWorld(nil)
		var value goja.Value
		failure := w.attempt(func() { w.requireJSON(text); value = w.decode(text) })
		if w.broken || (failure == nil) != json.Valid([]byte(text)) && (failure == nil || failure.Code != fault.LimitExceeded) {
			t.Fatalf("got %v, although json.Valid is %v", failure, json.Valid([]byte(text)))
		}
		var want, got any
		if failure != nil || !utf8.ValidString(text) || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		e := encoder{world: w, purpose: forArguments}
		e.encode(value)
		if err := json.Unmarshal(e.out, &got); err != nil {
			t.Fatalf("%s: %v", e.out, err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func BenchmarkNewWorld(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		newWorld(nil)
	}
}
