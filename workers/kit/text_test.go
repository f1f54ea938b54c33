package kit_test

import (
	"slices"
	"testing"

	"speedwave/workers/kit"
)

func TestClosestTakesTheNearestSpellingsOnly(t *testing.T) {
	all := []string{"Łukasz", "łukasz", "Lukasz", "Żółć  nowa ", "Józef"}
	for typed, want := range map[string][]string{
		" Łukasz": {"Łukasz"}, "ŁUKASZ": {"Łukasz", "łukasz"}, "LUKASZ": {"Lukasz"}, "Lukąsz": all[:3],
		"zolc nowa": {all[3]}, "jo\u0301zef": {"Józef"}, "Luka": nil, "": nil,
	} {
		if got := kit.Closest(all, typed, func(name string) string { return name }); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", typed, got, want)
		}
	}
}
