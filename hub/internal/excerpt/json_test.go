package excerpt

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"speedwave/hub/mcpwire"
)

func randomValue(r *rand.Rand, depth int) any {
	size := 1 << r.IntN(max(1, 9-3*depth))
	switch kind := r.IntN(5); {
	case kind == 0 || depth > 3:
		return r.Float64()
	case kind == 1:
		return strings.Repeat([]string{"ż", "\"", "\x01", "😀", "word "}[r.IntN(5)], r.IntN(3000))
	case kind == 2:
		list := make([]any, size)
		for i := range list {
			list[i] = randomValue(r, depth+1)
		}
		return list
	}
	object := map[string]any{}
	for i := range size {
		object[fmt.Sprint("k", i)] = randomValue(r, depth+1)
	}
	return object
}

// isPart reports whether shown is whole with nothing but losses.
func isPart(shown, whole any) bool {
	switch shown := shown.(type) {
	case string:
		return strings.HasPrefix(whole.(string), strings.TrimSuffix(shown, "…"))
	case []any:
		return slices.EqualFunc(shown, whole.([]any)[:len(shown)], isPart)
	case map[string]any:
		for name, member := range shown {
			if !isPart(member, whole.(map[string]any)[name]) {
				return false
			}
		}
		return true
	}
	return shown == whole
}

func TestShortenedJSONIsAPartThatFits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		whole, limit := randomValue(r, 0), 200+r.IntN(8000)
		encoded := string(mcpwire.JSON(whole))
		shown, leftOut := FitJSON(encoded, limit)
		var part any
		if err := json.Unmarshal([]byte(shown), &part); err != nil || utf8.RuneCountInString(shown) > limit || !isPart(part, whole) {
			t.Fatalf("%.200s in %d characters is %s (%v)", encoded, limit, shown, err)
		}
		if (leftOut == "") != (shown == encoded) {
			t.Fatalf("%.200s became %.200s, of which it says %q", encoded, shown, leftOut)
		}
	}
}
