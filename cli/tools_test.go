package cli

import (
	"strings"
	"testing"
)

func TestScriptIsReadRightlyOrRefused(t *testing.T) {
	for saved, want := range map[string]string{
		"'ł'":                        "'ł'",
		"\xef\xbb\xbf'ł'":            "'ł'",
		"\xff\xfe'\x00\x42\x01'\x00": "'ł'",
		"1;\n'\xb3'":                 "the script: line 2 is not UTF-8; save it as UTF-8",
		"\xef\xbb\xbf'\xb3'":         "the script: line 1 is not UTF-8; save it as UTF-8",
		"// \xc5":                    "the script: line 1 is not UTF-8; save it as UTF-8",
	} {
		got, err := readScript(strings.NewReader(saved))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", saved, got, want)
		}
	}
}
