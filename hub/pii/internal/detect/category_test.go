package detect

import (
	"maps"
	"strings"
	"testing"
)

func TestEveryCueGetsThroughTheSieve(t *testing.T) {
	for k, category := range Builtin() {
		if category.number == nil && category.code == nil && category.search == nil && category.cues == nil &&
			!category.Readable && Kind(k) != nationalID {
			t.Errorf("%s has no way to be found", category.Name)
		}
		for _, c := range category.cues {
			if patterns := maps.Collect(theSieve().places(c.text + "0000000"))[0]; patterns == 0 || patterns&sieveNumber != 0 {
				t.Errorf("the cue %q of %s is never offered its place", c.text, category.Name)
			}
		}
	}
}

func TestEverySecretWordIsFoundInEverySpelling(t *testing.T) {
	var names []string
	for _, row := range secretWords {
		for _, word := range row.words {
			names = append(names, "api_"+word)
		}
	}
	for _, qualifier := range qualifiers {
		names = append(names, "password_"+qualifier)
	}
	s := Scanner{Categories: Builtin()}
	for _, name := range names {
		for _, line := range []string{name + ` = "tr0ub4dor"`, strings.ToUpper(name) + "=tr0ub4dor"} {
			if s.Read(Peel(line), Place{}); len(s.Scan(0, len(line), "")) != 1 {
				t.Errorf("nothing is found in %s", line)
			}
		}
	}
}
