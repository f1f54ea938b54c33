package pii

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func loadKeyFile(t *testing.T, content []byte) (*Engine, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, keyFileName), content, 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(dir, Rules{})
}

func engineWithKeys(t *testing.T, current byte, ids ...byte) *Engine {
	t.Helper()
	file := keyFile{Version: 1, Current: current, Keys: map[byte][]byte{}}
	for _, id := range ids {
		file.Keys[id] = bytes.Repeat([]byte{id}, 64)
	}
	content, _ := json.Marshal(file)
	e, err := loadKeyFile(t, content)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// Tokens live on in transcripts and logs, so their format cannot change.
func TestTheTokenFormatIsStable(t *testing.T) {
	const want = "[EMAIL:TOKEN_AS90BjbXoK2JnlPnAsGw1p4XlI3GfhsFWkSJ6LN1QFHp]"
	if got := engineWithKeys(t, 1, 1).MaskText(mail, nil); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOldTokensOutliveARotation(t *testing.T) {
	old, rotated := engineWithKeys(t, 1, 1).MaskText(mail, nil), engineWithKeys(t, 2, 1, 2)
	if got, err := restoreText(rotated, old, false, nil); got != mail {
		t.Errorf("got %q, %v", got, err)
	}
	if rotated.MaskText(mail, nil) == old {
		t.Error("the old key still seals")
	}
}

func TestRotationKeepsEveryKeyUntilTheKeyringIsFull(t *testing.T) {
	dir := t.TempDir()
	file := keyFile{Version: 1, Current: 253, Keys: map[byte][]byte{253: bytes.Repeat([]byte{1}, 64)}}
	content, _ := json.Marshal(file)
	if err := os.WriteFile(KeyFile(dir), content, 0o600); err != nil {
		t.Fatal(err)
	}
	write := func(path string, content []byte) error { return os.WriteFile(path, content, 0o600) }
	var tokens []string
	for round := range 3 {
		e, err := Load(dir, Rules{})
		if err != nil || slices.Contains(tokens, e.MaskText(mail, nil)) {
			t.Fatalf("round %d has no new key (%v)", round, err)
		}
		tokens = append(tokens, e.MaskText(mail, nil))
		if got, err := restoreText(e, strings.Join(tokens, ""), false, nil); got != strings.Repeat(mail, len(tokens)) {
			t.Errorf("round %d: got %q, %v", round, got, err)
		}
		if err := RotateKeys(dir, write); (err != nil) != (round == 2) || err != nil && !strings.Contains(err.Error(), "is full") {
			t.Errorf("round %d: %v", round, err)
		}
	}
}

func TestCreateKeysMakesOnePrivateKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	tokens := make([]string, 8)
	var wg sync.WaitGroup
	for i := range tokens {
		wg.Go(func() {
			if err := CreateKeys(dir); err != nil {
				t.Error(err)
			} else if e, err := Load(dir, Rules{}); err != nil {
				t.Error(err)
			} else {
				tokens[i] = e.MaskText(mail, nil)
			}
		})
	}
	wg.Wait()
	for _, token := range tokens {
		if token != tokens[0] {
			t.Fatalf("the key was replaced: %v", tokens)
		}
	}
	entries, _ := os.ReadDir(dir)
	if info, err := os.Stat(filepath.Join(dir, keyFileName)); err != nil || info.Mode().Perm() != 0o600 || len(entries) != 1 {
		t.Errorf("the folder has %v, and the key is %v (%v)", entries, info, err)
	}
}

func TestAnUnusableKeyIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		``:                          "damaged",
		`{"version":1,"current":1}`: "damaged",
		`{"version":1,"current":1,"keys":{"1":"AAAA"}}`: "damaged",
		`{"version":2,"keys":[]}`:                       "upgrade Speedwave",
	} {
		if _, err := loadKeyFile(t, []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
	if _, err := Load(t.TempDir(), Rules{}); err == nil || !strings.Contains(err.Error(), "speedwave up") {
		t.Errorf("without a key: got %v", err)
	}
}
