package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReplacedBuiltInsBehaveAsInNode(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("needs Node.js")
	}
	code, err := os.ReadFile("testdata/idioms.js")
	if err != nil {
		t.Fatal(err)
	}
	want, err := exec.CommandContext(t.Context(), "node", "-e", `"use strict"; process.stdout.write((() => {`+string(code)+`})())`).Output()
	got, failure := run(t, newTestPool(t), &testHost{}, `"use strict";`+string(code))
	if err != nil || failure != nil {
		t.Fatal(err, failure)
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got.Text, "\n")); diff != "" {
		t.Errorf("(-Node.js +sandbox):\n%.4000s", diff)
	}
}
