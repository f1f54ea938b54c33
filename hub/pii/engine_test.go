package pii

import (
	"strings"
	"testing"
)

func TestRoundTrip(t *testing.T) {
	dir := t.TempDir()
	if err := CreateKeys(dir); err != nil {
		t.Fatal(err)
	}
	e, err := Load(dir, Rules{})
	if err != nil {
		t.Fatal(err)
	}
	const doc = `{"to": "a\nkim@example.com", "n": 9007199254740993}`
	masked, err := e.MaskJSON([]byte(doc), nil)
	if err != nil || !strings.Contains(string(masked), `"a\n[EMAIL:TOKEN_`) {
		t.Fatal(string(masked), err)
	}
	if back, err := e.RestoreJSON(masked, false, nil); string(back) != doc {
		t.Fatal(string(back), err)
	}
}
