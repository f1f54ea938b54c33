package control

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestReloaderFollowsItsFile(t *testing.T) {
	for name, changed := range map[string]time.Time{"fresh": time.Now().Add(time.Hour), "old": time.Unix(1e9, 0)} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "live.json")
			reloader := NewReloader(path, func(c struct{ Word string }) (*string, error) {
				if c.Word == "no" {
					return nil, errors.New("refused")
				}
				return &c.Word, nil
			})
			if _, err := reloader.Current(); !errors.Is(err, os.ErrNotExist) {
				t.Fatalf("without a file: %v", err)
			}
			for _, step := range []struct{ content, word, problem string }{
				{`{"word":"aa"}`, "aa", ""},
				{`{"word":"bb"}`, "bb", ""},
				{`{"word":"no"}`, "", "refused"},
				{`{"verb":"cc"}`, "", "unknown field"},
				{`{"word":"cc" `, "", "EOF"},
				{`{"word":"bb"}`, "bb", ""},
			} {
				// A fresh file keeps its size and time throughout, as under a coarse clock.
				if name == "old" {
					changed = changed.Add(time.Second)
				}
				err := errors.Join(os.WriteFile(path, []byte(step.content), 0o600), os.Chtimes(path, changed, changed))
				if err != nil {
					t.Fatal(err)
				}
				first, _ := reloader.Current()
				got, err := reloader.Current()
				if step.problem != "" && (got != nil || err == nil || !strings.Contains(err.Error(), step.problem)) ||
					step.problem == "" && (err != nil || *got != step.word || got != first) {
					t.Errorf("%s: got %v and then %v, %v", step.content, first, got, err)
				}
			}
		})
	}
}

func TestTokenMatches(t *testing.T) {
	hash := HashToken("abc")
	if hash != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" || !IsTokenHash(hash) || IsTokenHash("ba") {
		t.Errorf("the hash is %s", hash)
	}
	if !TokenMatches("abc", hash) || TokenMatches("abd", hash) || TokenMatches("", HashToken("")) || TokenMatches("abc", "") {
		t.Error("only the token itself may match")
	}
}
