package clients

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const bom = "\ufeff"

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

func TestEditsKeepEveryOtherValueAndComment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gap := rapid.SampledFrom([]string{"", " ", "\n  ", "\r\n\t", " // note\n", "/* note */", "\n/* note\n*/ ", " // note\r\n\r\n"})
		want := map[string]int{}
		var members []string
		for i := range rapid.IntRange(0, 3).Draw(t, "members") {
			want[fmt.Sprint("k", i)] = i
			members = append(members, fmt.Sprintf(`%s"k%d": %d`, gap.Draw(t, "before"), i, i))
		}
		text := "{" + strings.Join(members, ",")
		trailing := len(members) > 0 && rapid.Bool().Draw(t, "trailing comma")
		if trailing {
			text += ","
		}
		text += gap.Draw(t, "closing") + "}"
		d := &document{syntax: jsonc{}, text: []byte(text)}
		for range 3 {
			key := rapid.SampledFrom([]string{"k0", "k1", "k2", "new"}).Draw(t, "key")
			var err error
			if rapid.Bool().Draw(t, "remove") {
				delete(want, key)
				err = d.remove(key)
			} else {
				want[key] = 7
				err = d.set(7, key)
			}
			var got map[string]int
			if err != nil || d.get(&got) != nil || !maps.Equal(got, want) {
				t.Fatalf("%q became %q: %v", text, d.text, err)
			}
			if strings.Count(string(d.text), "note") != strings.Count(text, "note") || json.Valid([]byte(text)) && !json.Valid(d.text) {
				t.Fatalf("%q became %q", text, d.text)
			}
		}
	})
}
