package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
)

var (
	getIssue    = Target{"READ", "redmine", "getIssue"}
	updateIssue = Target{"WRITE", "redmine", "updateIssue"}
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, dir string, log Log) *Writer {
	t.Helper()
	w, err := Open(dir, log)
	check(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func numbered(n int) Record {
	return Record{Event: EventCall, Execution: "e1", Call: n, Target: getIssue, Params: fmt.Appendf(nil, `{"id":%d}`, n)}
}

// writeCalls appends calls from..to as one run of a hub, rotating at a size.
func writeCalls(t testing.TB, dir string, from, to int, size int64) {
	t.Helper()
	w := mustOpen(t, dir, Calls)
	w.rotateAt = size
	for n := from; n <= to; n++ {
		check(t, w.Append(numbered(n)))
	}
	check(t, w.Close())
}

func stored(t testing.TB, dir string) (all []*Entry) {
	t.Helper()
	v := files{dir, Calls}.view()
	all = slices.Collect(v.entries(oldestFirst, time.Time{}))
	check(t, v.close())
	return all
}

func callsVerdict(t testing.TB, dir string) Verdict {
	t.Helper()
	verdicts, err := Verify(dir, VerifyOptions{})
	check(t, err)
	return verdicts[0]
}

func wantIntact(t testing.TB, dir string, records uint64) {
	t.Helper()
	if v := callsVerdict(t, dir); v.Break != nil || v.Last != records {
		t.Fatalf("want %d intact records, got %v", records, v)
	}
}

func activePath(dir string) string { return files{dir, Calls}.active() }

func rewrite(t testing.TB, path string, change func(string) string) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, []byte(change(string(data))), 0o600))
}

// The file is a stored format: logs that this release wrote must stay readable.
func TestStoredFormat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		w := mustOpen(t, dir, Calls)
		remove := Target{"DELETE", "redmine", "deleteIssue"}
		check(t, w.Append(
			Record{Event: EventExecute, Execution: "e1", Client: "editor", Code: "return a < b"},
			Record{Event: EventApproval, Execution: "e1", Target: remove, Answer: Approved, By: "terminal", RestOfScript: true, DurationMS: Millis(2 * time.Second)},
			Record{Event: EventCall, Execution: "e1", Call: 1, Target: remove, Params: []byte("{\n \"id\": 9007199254740993}"), By: "terminal"},
			Record{Event: EventResult, Execution: "e1", Call: 1, Target: remove, Outcome: Failed, Error: "TOOL_ERROR", Message: "gone", DurationMS: Millis(1500 * time.Microsecond), WorkerBytes: 4},
			Record{Event: EventDenied, Execution: "e1", Target: updateIssue, Reason: "read-only"},
			Record{Event: EventDone, Execution: "e1", Outcome: Succeeded, DurationMS: Millis(time.Second), Calls: 1, WorkerBytes: 4, ModelBytes: 2, Masks: 3},
			Record{Event: EventCounter, Execution: "e1", Layer: ToolResult, Category: "EMAIL", Action: "tokenized", Count: 2},
			Record{Event: EventRequest, Path: "/v1/messages", Status: 200, Outcome: Succeeded, DurationMS: Millis(time.Second)},
		))
		got, err := os.ReadFile(activePath(dir))
		check(t, err)
		want, err := os.ReadFile("testdata/format1.jsonl")
		check(t, err)
		if !bytes.Equal(got, want) {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		prev := strings.Repeat("0", 64)
		for text := range strings.Lines(string(got)) {
			if !strings.Contains(text, `"prev":"`+prev+`"`) {
				t.Errorf("prev is not the SHA-256 of the line before: %s", text)
			}
			prev = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimSuffix(text, "\n"))))
		}
	})
}

func TestChainHoldsAcrossRestartsAndRotation(t *testing.T) {
	dir := t.TempDir()
	writeCalls(t, dir, 1, 7, 1000)
	writeCalls(t, dir, 8, 13, 1000)
	wantIntact(t, dir, 13)
	segments, err := files{dir, Calls}.segments()
	check(t, err)
	if len(segments) < 2 {
		t.Fatalf("rotated to %v", segments)
	}
	for _, e := range stored(t, dir) {
		if name := filepath.Base(e.line.path); e.line.number == 1 && name != "audit-calls.jsonl" && name != fmt.Sprintf("audit-calls.%d.jsonl", e.Seq) {
			t.Errorf("%s starts with record %d", name, e.Seq)
		}
	}

	// A crash between the rename and the creation of the next file.
	first := segments[len(segments)-1] + 1
	check(t, os.Rename(activePath(dir), files{dir, Calls}.rotated(first)))
	check(t, os.Remove(files{dir, Calls}.path("head")))
	writeCalls(t, dir, 14, 14, 1000)
	wantIntact(t, dir, 14)
}

func TestConcurrentAppendsAndReaders(t *testing.T) {
	dir := t.TempDir()
	w := mustOpen(t, dir, Calls)
	w.rotateAt = 20_000
	var wg sync.WaitGroup
	for n := range 100 {
		wg.Go(func() {
			for range 5 {
				if err := w.Append(numbered(n), numbered(n)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 5 {
		if v := callsVerdict(t, dir); v.Break != nil {
			t.Errorf("while writing: %v", v)
		}
	}
	wg.Wait()
	wantIntact(t, dir, 1000)
}

func TestOneWriterPerLog(t *testing.T) {
	dir := t.TempDir()
	first := mustOpen(t, dir, Calls)
	mustOpen(t, dir, Proxy)
	synctest.Test(t, func(t *testing.T) {
		if _, err := Open(dir, Calls); err == nil || !strings.Contains(err.Error(), "another process") {
			t.Fatalf("a second writer got %v", err)
		}
	})
	check(t, first.Close())
	if first.Append(numbered(1)) == nil {
		t.Error("a closed writer took a record")
	}
	mustOpen(t, dir, Calls)
}

func TestHeadFollowsWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := mustOpen(t, t.TempDir(), Calls)
		check(t, w.Append(numbered(1), numbered(2)))
		time.Sleep(time.Second)
		if at, err := w.readHead(); at.Seq != 2 {
			t.Errorf("the head is at %d: %v", at.Seq, err)
		}
	})
}

func TestKillInTheMiddleOfAWrite(t *testing.T) {
	source := t.TempDir()
	writeCalls(t, source, 1, 3, rotateAt)
	data, err := os.ReadFile(activePath(source))
	check(t, err)
	third := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
	for _, kept := range []int{1, 30, len(data) - third - 2, len(data) - third - 1} {
		dir := t.TempDir()
		check(t, os.WriteFile(activePath(dir), data[:third+kept], 0o600))
		whole := third+kept == len(data)-1
		if v := callsVerdict(t, dir); v.Break != nil || v.Unfinished == whole {
			t.Errorf("%d bytes, before the restart: %v", kept, v)
		}
		writeCalls(t, dir, 4, 4, rotateAt)
		wantIntact(t, dir, 4)
		e := stored(t, dir)[2]
		if whole && e.Call != 3 || !whole && (e.Event != EventRecovered || e.Cut.Bytes != int64(kept)) {
			t.Errorf("%d bytes: the third record is %+v", kept, e.Record)
		}
	}
}

// A limit on file size makes the kernel take part of a write, as a full disk does.
func TestFullDisk(t *testing.T) { synctest.Test(t, testFullDisk) }

func testFullDisk(t *testing.T) {
	dir := t.TempDir()
	w := mustOpen(t, dir, Calls)
	check(t, w.Append(numbered(1)))
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(w.size)*2 + 50, Max: limit.Max}))
	err := w.Append(numbered(2), numbered(3))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if err == nil {
		t.Fatal("Append reported records that do not fit")
	}
	wantIntact(t, dir, 1)
	check(t, w.Append(numbered(4)))
	wantIntact(t, dir, 2)
}

func TestFileTakenFromUnderTheWriter(t *testing.T) {
	dir := t.TempDir()
	w := mustOpen(t, dir, Calls)
	check(t, w.Append(numbered(1)))
	w.sync()
	check(t, os.Remove(activePath(dir)))
	check(t, os.Mkdir(activePath(dir), 0o700))
	if w.Append(numbered(2)) == nil {
		t.Fatal("Append wrote to a deleted file")
	}
	check(t, os.Remove(activePath(dir)))
	check(t, w.Append(numbered(3)))
	if all := stored(t, dir); len(all) != 1 || all[0].Call != 3 {
		t.Errorf("the new file holds %v", all)
	}
	if v := callsVerdict(t, dir); v.Break == nil || v.Break.Seq != 1 {
		t.Errorf("the removal does not show: %v", v)
	}
}

func TestLargeAndOddValuesAreRecorded(t *testing.T) {
	dir := t.TempDir()
	w := mustOpen(t, dir, Calls)
	large := `{"text":"` + strings.Repeat("ż", 1<<20) + `"}`
	code := strings.Repeat("\x00", 1<<20)
	check(t, w.Append(Record{Event: EventCall, Params: []byte(large)}, Record{Event: EventCall, Params: []byte(`{"a":`)}, Record{Event: EventCall, Params: []byte("\"\xff\"")}, Record{Event: EventExecute, Code: code}))
	wantIntact(t, dir, 4)
	all := stored(t, dir)
	sum := sha256.Sum256([]byte(large))
	if e := all[0]; *e.Cut != (Digest{int64(len(large)), hex.EncodeToString(sum[:])}) ||
		!strings.HasPrefix(large, e.ParamsText()) || len(e.ParamsText()) < cutParams-utf8.UTFMax {
		t.Errorf("large parameters: %+v, %d bytes kept", e.Cut, len(e.ParamsText()))
	}
	if got := all[1].ParamsText(); got != `{"a":` {
		t.Errorf("parameters that are no JSON: %q", got)
	}
	if e := all[3]; e.Cut.Bytes != 1<<20 || e.Code != code[:maxCode] {
		t.Errorf("large code: %+v, %d bytes kept", e.Cut, len(e.Code))
	}
	if data, _ := os.ReadFile(activePath(dir)); !utf8.Valid(data) {
		t.Error("the file is not UTF-8")
	}
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	text := []byte(`{"v":2,"seq":1`)
	check(t, os.WriteFile(activePath(dir), append(appendChecksum(text, text), '\n'), 0o600))
	_, openErr := Open(dir, Calls)
	_, verifyErr := Verify(dir, VerifyOptions{})
	for _, err := range []error{openErr, verifyErr} {
		if err == nil || !strings.Contains(err.Error(), "upgrade speedwave") {
			t.Errorf("got %v", err)
		}
	}
}

// BenchmarkAppend compares a record with the least that any JSON log costs.
func BenchmarkAppend(b *testing.B) {
	call := numbered(1)
	b.Run("baseline", func(b *testing.B) {
		file, err := os.Create(filepath.Join(b.TempDir(), "plain"))
		check(b, err)
		defer file.Close()
		for encoder := json.NewEncoder(file); b.Loop(); {
			check(b, encoder.Encode(call))
		}
	})
	b.Run("chained", func(b *testing.B) {
		b.ReportAllocs()
		for w := mustOpen(b, b.TempDir(), Calls); b.Loop(); {
			check(b, w.Append(call))
		}
	})
}

func TestAuthorsThatShareAWriteEachHaveTheirRecordOnReturn(t *testing.T) {
	dir := t.TempDir()
	w, err := Open(dir, Calls)
	if err != nil {
		t.Fatal(err)
	}
	w.Authors.Add(2)
	var authors sync.WaitGroup
	for n := 1; n <= 50; n++ {
		authors.Go(func() {
			err := w.Append(Record{Event: EventCall, Call: n})
			if file, _ := os.ReadFile(w.active()); err != nil || bytes.Count(file, fmt.Appendf(nil, `"call":%d,`, n)) != 1 {
				t.Errorf("record %d is not in the file once: %v", n, err)
			}
		})
	}
	authors.Wait()
	w.Close()
	for range 50 {
		authors.Go(func() {
			if w.Append(Record{Event: EventCall}) == nil {
				t.Error("an author was not told that the write has failed")
			}
		})
	}
	authors.Wait()
}
