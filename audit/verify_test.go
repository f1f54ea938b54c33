package audit

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// forge edits a line and gives it a fitting checksum, as a careful forger would.
func forge(text string) string {
	body := []byte(strings.Replace(text[:len(text)-checksumLen], "READ", "WRITE", 1))
	return string(appendChecksum(body, body))
}

func TestVerifyNamesTheFirstBadRecord(t *testing.T) {
	type lines = []string
	edit := func(i int, change func(string) string) func(lines) lines {
		return func(l lines) lines { l[i] = change(l[i]); return l }
	}
	retype := func(text string) string { return strings.Replace(text, "READ", "WRITE", 1) }
	for name, tt := range map[string]struct {
		change func(lines) lines
		seq    uint64
		want   string
	}{
		"edited":        {edit(2, retype), 3, "line 3: record 3 was edited"},
		"last edited":   {edit(4, retype), 5, "line 5: record 5 was edited"},
		"forged":        {edit(2, forge), 3, "line 3: record 3 was edited or replaced"},
		"last forged":   {edit(4, forge), 5, "line 5: record 5 was edited"},
		"damaged":       {edit(1, func(s string) string { return s[:40] }), 2, "line 2: record 2 was damaged"},
		"last damaged":  {edit(4, func(s string) string { return s[:40] }), 5, "line 5: record 5 was damaged"},
		"removed":       {func(l lines) lines { return slices.Delete(l, 1, 3) }, 2, "line 2: records 2 to 3 were removed"},
		"first removed": {func(l lines) lines { return l[1:] }, 1, "line 1: record 1 was removed"},
		"last removed":  {func(l lines) lines { return l[:4] }, 5, "record 5 was removed from the end"},
		"emptied":       {func(lines) lines { return nil }, 1, "records 1 to 5 were removed from the end"},
		"reordered":     {func(l lines) lines { l[1], l[3] = l[3], l[1]; return l }, 2, "line 2: record 2 was reordered: it should stand here, and is at audit-calls.jsonl line 4"},
		"repeated":      {func(l lines) lines { return slices.Insert(l, 2, l[1]) }, 3, "line 3: record 2 is repeated"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeCalls(t, dir, 1, 5, rotateAt)
			rewrite(t, activePath(dir), func(text string) string {
				return strings.Join(tt.change(strings.Split(strings.TrimSpace(text), "\n")), "\n") + "\n"
			})
			if v := callsVerdict(t, dir); v.Break == nil || v.Break.Seq != tt.seq || !strings.Contains(v.String(), tt.want) {
				t.Fatalf("got %v, want %q", v, tt.want)
			}
			writeCalls(t, dir, 6, 7, rotateAt)
			if v := callsVerdict(t, dir); v.Break == nil || v.Break.Seq != tt.seq {
				t.Errorf("a restart covered it up: %v", v)
			}
		})
	}
}

func TestVerifyNoticesAnyChangedByte(t *testing.T) {
	dir := t.TempDir()
	writeCalls(t, dir, 1, 2, rotateAt)
	data, err := os.ReadFile(activePath(dir))
	check(t, err)
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 0x40
		check(t, os.WriteFile(activePath(dir), changed, 0o600))
		if v := callsVerdict(t, dir); v.Break == nil {
			t.Fatalf("byte %d: %v", i, v)
		}
	}
}

func TestVerifyRotatedFiles(t *testing.T) {
	dir := t.TempDir()
	writeCalls(t, dir, 1, 12, 1) // one record to a file
	f := files{dir, Calls}
	wantIntact(t, dir, 12)

	check(t, os.Remove(f.rotated(1)))
	if v := callsVerdict(t, dir); !strings.Contains(v.String(), "--pruned") {
		t.Errorf("without the oldest file: %v", v)
	}
	pruned := func() Verdict {
		verdicts, err := Verify(dir, VerifyOptions{Pruned: true})
		check(t, err)
		return verdicts[0]
	}
	if v := pruned(); v.Break != nil || v.First != 2 || v.Last != 12 {
		t.Errorf("pruned: %v", v)
	}
	check(t, os.Remove(f.rotated(10)))
	if v := pruned(); !strings.Contains(v.String(), "audit-calls.11.jsonl line 1: record 10 was removed") {
		t.Errorf("without a file in the middle: %v", v)
	}
}

func TestPrunedExcusesOnlyWholeFiles(t *testing.T) {
	dir := t.TempDir()
	writeCalls(t, dir, 1, 30, 1000)
	segments, err := files{dir, Calls}.segments()
	check(t, err)
	check(t, os.Remove(files{dir, Calls}.rotated(segments[0])))
	data, err := os.ReadFile(files{dir, Calls}.rotated(segments[1]))
	check(t, err)
	_, rest, _ := strings.Cut(string(data), "\n")
	check(t, os.WriteFile(files{dir, Calls}.rotated(segments[1]), []byte(rest), 0o600))
	verdicts, err := Verify(dir, VerifyOptions{Pruned: true})
	check(t, err)
	if v := verdicts[0]; rest == "" || v.Break == nil || v.Break.Seq != segments[1] {
		t.Errorf("without record %d: %v", segments[1], v)
	}
}

func TestVerifyACopyThatAnEditorSaved(t *testing.T) {
	dir := t.TempDir()
	writeCalls(t, dir, 1, 3, rotateAt)
	rewrite(t, activePath(dir), func(text string) string {
		return "\ufeff" + strings.TrimSpace(strings.ReplaceAll(text, "\n", "\r\n\r\n"))
	})
	wantIntact(t, dir, 3)
	writeCalls(t, dir, 4, 4, rotateAt)
	wantIntact(t, dir, 4)
}

func TestVerifyDamagedHead(t *testing.T) {
	dir := t.TempDir()
	writeCalls(t, dir, 1, 3, rotateAt)
	rewrite(t, files{dir, Calls}.path("head"), func(string) string { return "{}" })
	if v := callsVerdict(t, dir); !strings.Contains(v.String(), "the head file is damaged") {
		t.Errorf("got %v", v)
	}
}
