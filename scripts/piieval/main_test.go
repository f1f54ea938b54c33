package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRun(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"set.jsonl": "\ufeff" + `{"text": "Żółć kim@example.com", "spans": [{"start": 5, "end": 20, "type": "EMAIL_ADDRESS"}]}` + "\r\n\r\n" +
			`{"text": "1234567, lee@example.com", "spans": [{"start": 0, "end": 7, "type": "phone"}]}` + "\n" +
			`{"text": "by Anna Nowak", "kind": "mail", "spans": [{"start": 3, "end": 13, "type": "PERSON", "where": "text"}]}` + "\n" +
			`{"text": "{\"pesel\":44051401359}", "spans": [{"start": 9, "end": 20, "type": "PESEL"}]}`,
		"broken.jsonl":   `{"text": "a", "spans": [{"start": 0, "end": 2}]}`,
		"tree/a.go":      "// kim@example.com\n" + strings.Repeat("\n", 499_981),
		"tree/a_test.go": "// lee@example.com",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	if err := run(&out, []string{"set.jsonl", "tree"}, false); err != nil {
		t.Fatal(err)
	}
	const want = `set.jsonl: 0.00 MB
  EMAIL  found 1 of 1
  PERSON found 1 of 1
  PERSON mail found 1 of 1
  PERSON text found 1 of 1
  PESEL  found 1 of 1
  PHONE  found 0 of 1
  EMAIL  false alarms 1
  false alarms in all: 1 (12195.1 per MB)
tree: 0.50 MB
  EMAIL  false alarms 1
  false alarms in all: 1 (2.0 per MB)
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if err := run(&out, []string{"broken.jsonl"}, false); err == nil || !strings.HasPrefix(err.Error(), "broken.jsonl: record 1:") {
		t.Errorf("got %v", err)
	}
}
