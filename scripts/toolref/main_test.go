package main

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"speedwave/workers"
)

func TestReferenceIsCurrent(t *testing.T) {
	want, err := reference(workers.Builtins())
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../../docs/tools.md")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("docs/tools.md is stale; run: go run ./scripts/toolref > docs/tools.md\n%s", diff)
	}
}
