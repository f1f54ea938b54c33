package policy

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// globMatches is the definition of a pattern, too slow for use.
func globMatches(glob, name []rune) bool {
	same := func(r rune) string { return strings.ReplaceAll(string(r), "-", "_") }
	switch {
	case len(glob) == 0:
		return len(name) == 0
	case glob[0] == '*':
		return globMatches(glob[1:], name) || len(name) > 0 && globMatches(glob, name[1:])
	}
	return len(name) > 0 && (glob[0] == '?' || strings.EqualFold(same(glob[0]), same(name[0]))) &&
		globMatches(glob[1:], name[1:])
}

func TestPatternsMatchAsDefined(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := []rune("aAżŻ-_./+$\\[**??\n")
	draw := func(most int) []rune {
		word := make([]rune, random.IntN(most+1))
		for i := range word {
			word[i] = letters[random.IntN(len(letters))]
		}
		return word
	}
	matched := 0
	for range 3000 {
		glob := strings.TrimSpace(string(draw(4)))
		compiled := compilePattern(glob)
		for range 20 {
			name := draw(4)
			want := glob == "" || globMatches([]rune(glob), name)
			if got := compiled.matches(string(name)); got != want {
				t.Fatalf("%q on %q: got %t", glob, string(name), got)
			} else if got && compiled != nil {
				matched++
			}
		}
	}
	if matched < 500 {
		t.Errorf("only %d names matched, which proves little", matched)
	}
}
