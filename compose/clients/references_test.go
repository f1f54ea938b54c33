package clients

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Each reference gives its value and all other text stays. A value is never read as a reference itself.
func TestReferencesAreExpandedOnceEach(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`(\$\{SET\}|[$a{}:\\-]){1,6}`).Draw(t, "value")
		r := references{
			Reader: Reader{Machine: Machine{Home: "/home/me", Getenv: func(name string) string {
				return map[string]string{"SET": value}[name]
			}}},
			scope:   scope{workspace: "/work/shop"},
			inputs:  []Input{{ID: "port", Default: "80"}},
			answers: map[string]string{}, own: map[string]string{"OWN": "x"}, hidden: map[string]string{},
		}
		pieces := [][2]string{
			{"${SET}", value}, {"${env:SET}", value}, {"${SET:-other}", value}, {"${UNSET:-a:b}", "a:b"},
			{"${UNSET:-}", ""}, {"${userHome}", "/home/me"}, {"${workspaceFolderBasename}", "shop"}, {"${/}", "/"},
			{"${input:port}", "80"}, {"${OWN}", "${OWN}"},
			{"$SET", "$SET"}, {"$", "$"}, {"${}", "${}"}, {"}", "}"}, {"ż ", "ż "},
			{"${UNSET}", "fails"}, {"${command:pick}", "fails"}, {"${input:unknown}", "fails"},
		}
		var written, want strings.Builder
		for _, piece := range rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(t, "pieces") {
			written.WriteString(piece[0])
			want.WriteString(piece[1])
		}
		got, fails := r.expand(written.String()), strings.Contains(want.String(), "fails")
		if fails != (r.err != nil) || !fails && got != want.String() {
			t.Fatalf("%q gave %q, %v; want %q", &written, got, r.err, &want)
		}
		if usesVariable := strings.Contains(written.String(), "${env:SET}"); usesVariable && r.hidden["SET"] != value {
			t.Fatalf("the variable's value is not among the hidden ones: %q", r.hidden)
		}
	})
}
