package engine

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

// FuzzJSON holds the decoder and encoder against the standard library.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e3,true,null,"\u00e9\n\ud83d\ude00\u0001"],"__proto__":{},"":"ż","a":0}`,
		` [ ] `, `9007199254740993`, `-0`, `01`, `1.`, `[1,]`, `{"a":1,}`, `{,}`, `"\x"`, "\"\t\"", `nul`, `1 1`, "1\x00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		w := newWorld(nil)
		value, err := decodeString(w.vm, w.objectProto, text)
		if !errors.Is(err, errTooDeep) && (err == nil) != json.Valid([]byte(text)) {
			t.Fatalf("error %v, although json.Valid is %v", err, err != nil)
		}
		var want, got any
		if err != nil || !utf8.ValidString(text) || json.Unmarshal([]byte(text), &want) != nil {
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

func TestEveryLocaleIsOffered(t *testing.T) {
	entries, err := files.ReadDir("lib/locales")
	if err != nil || len(entries) == 0 {
		t.Fatal("no locales: ", err)
	}
	w := newWorld(nil)
	for _, entry := range entries {
		tag := strings.TrimSuffix(entry.Name(), ".json")
		if failure := w.attempt(func() { w.call(w.library("locale").Get("load"), w.vm.ToValue(tag)) }); failure != nil {
			t.Errorf("%s: %v", tag, failure)
		}
	}
}

func BenchmarkNewWorld(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		newWorld(nil)
	}
}
