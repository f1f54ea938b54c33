package audit

import (
	"bytes"
	"strings"
	"testing"
)

func TestAppendedRecordsArePrinted(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		w, err := Open(dir, Calls)
		if err != nil {
			t.Fatal(err)
		}
		if err := w.Append(Call{Execution: "abc", Call: 1, Target: Target{"READ", "crm", "get"}}); err != nil {
			t.Fatal(err)
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
	}
	var out bytes.Buffer
	if err := Tail(&out, dir, TailOptions{Last: 5, JSON: true}); err != nil || !strings.Contains(out.String(), `"seq":2,"event":"call"`) {
		t.Fatalf("got %s, %v", &out, err)
	}
}
