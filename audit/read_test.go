package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

func last(t testing.TB, dir string, n int) (all []*Entry) {
	t.Helper()
	check(t, Last(dir, n, Filter{}, func(e *Entry) error { all = append(all, e); return nil }))
	return all
}

func TestLastShowsDamage(t *testing.T) {
	dir := t.TempDir()
	writeCalls(t, dir, 1, 2, rotateAt)
	rewrite(t, activePath(dir), func(text string) string {
		return strings.Replace(text, "\n", "\n"+`{"params":`+strings.Repeat("[", 3*maxLine)+"\n", 1) + `{"v":1,"ts"`
	})
	var events []string
	for _, e := range last(t, dir, 9) {
		events = append(events, e.Event)
	}
	if want := []string{EventCall, EventUnreadable, EventCall}; !slices.Equal(events, want) {
		t.Errorf("got %v, want %v", events, want)
	}
}

func TestLastStartsInARotatedFile(t *testing.T) {
	dir := t.TempDir()
	writeCalls(t, dir, 1, 10, 600)
	for n := 1; n <= 11; n++ {
		got := last(t, dir, n)
		if want := min(n, 10); len(got) != want || got[0].Call != 11-want {
			t.Errorf("the last %d are %d records from call %d", n, len(got), got[0].Call)
		}
	}
}

func TestFollowAcrossRotationsAndRestarts(t *testing.T) {
	for _, existing := range []int{0, 7} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir() + "/later"
			if existing > 0 {
				writeCalls(t, dir, 1, existing, 600)
			}
			ctx, cancel := context.WithCancel(t.Context())
			var all []*Entry
			done := make(chan error)
			go func() {
				done <- Follow(ctx, dir, 99, Filter{}, func(e *Entry) error { all = append(all, e); return nil })
			}()
			synctest.Wait()
			next := existing + 1
			for _, burst := range []int{1, 1, 1, 1, 20, 3} {
				writeCalls(t, dir, next, next+burst-1, 600)
				next += burst
				time.Sleep(time.Second)
			}
			killed, err := os.OpenFile(activePath(dir), os.O_WRONLY|os.O_APPEND, 0)
			check(t, err)
			_, err = killed.WriteString(`{"v":1,"ts":"20`)
			check(t, errors.Join(err, killed.Close()))
			time.Sleep(time.Second)
			writeCalls(t, dir, next, next, 600)
			cancel()
			check(t, <-done)

			for i, e := range all {
				if e.Seq != uint64(i+1) {
					t.Fatalf("line %d is record %d", i+1, e.Seq)
				}
			}
			if len(all) != next+1 { // the crash has a record too
				t.Errorf("followed %d records, want %d", len(all), next+1)
			}
		})
	}
}

func TestFollowShowsDamageOnceAndALogThatStartsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir() + "/audit"
		writeCalls(t, dir, 1, 5, rotateAt)
		ctx, cancel := context.WithCancel(t.Context())
		var calls []int
		done := make(chan error)
		go func() {
			done <- Follow(ctx, dir, 0, Filter{}, func(e *Entry) error { calls = append(calls, e.Call); return nil })
		}()
		for _, step := range []func(){
			func() { rewrite(t, activePath(dir), func(text string) string { return text + "damage\n" }) },
			func() { writeCalls(t, dir, 6, 7, rotateAt) },
			func() { check(t, os.RemoveAll(dir)); writeCalls(t, dir, 8, 9, rotateAt) },
			cancel,
		} {
			time.Sleep(time.Second + time.Millisecond)
			step()
		}
		check(t, <-done)
		if want := []int{0, 6, 7, 8, 9}; !slices.Equal(calls, want) {
			t.Errorf("followed %v, want %v", calls, want)
		}
	})
}

func TestBothDirectionsSeeTheSameLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var data []byte
		for i, n := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 300, 32<<10 - 2, 32<<10 - 1, 32 << 10, 70 << 10}), 0, 6).Draw(t, "lengths") {
			data = append(append(data, bytes.Repeat([]byte{'a' + byte(i)}, n)...), '\n')
		}
		if rapid.Bool().Draw(t, "unfinished") {
			data = bytes.TrimSuffix(data, []byte("\n"))
		}
		var forward, backward []string
		collect := func(to *[]string) func(line) bool {
			return func(l line) bool {
				*to = append(*to, fmt.Sprint(l.start, l.end, l.unfinished, string(l.text)))
				return true
			}
		}
		_ = scanForward(bytes.NewReader(data), 0, int64(len(data)), collect(&forward))
		_ = scanBackward(bytes.NewReader(data), int64(len(data)), collect(&backward))
		slices.Reverse(backward)
		if want := len(slices.Collect(bytes.Lines(data))); len(forward) != want || !slices.Equal(forward, backward) {
			t.Fatalf("%d lines: %d forwards, %d backwards", want, len(forward), len(backward))
		}
	})
}

// endless is a file of any size that counts what is read of it.
type endless struct{ read int }

func (e *endless) ReadAt(p []byte, offset int64) (int, error) {
	for i := range p {
		p[i] = "record\n"[(offset+int64(i))%7]
	}
	e.read += len(p)
	return len(p), nil
}

func TestReadingTheEndCostsTheSameAtAnySize(t *testing.T) {
	var file endless
	lines := 0
	_ = scanBackward(&file, 7<<30, func(line) bool { lines++; return lines < 20 })
	if lines != 20 || file.read > 64<<10 {
		t.Errorf("%d lines took %d bytes", lines, file.read)
	}
}

// BenchmarkRead shows that tail's time does not depend on the size of the log,
// and that verify's grows in proportion.
func BenchmarkRead(b *testing.B) {
	for _, records := range []int{1000, 400_000} {
		dir := b.TempDir()
		writeCalls(b, dir, 1, records, rotateAt)
		b.Run(fmt.Sprint("tail/", records), func(b *testing.B) {
			for b.Loop() {
				last(b, dir, 20)
			}
		})
		b.Run(fmt.Sprint("verify/", records), func(b *testing.B) {
			for b.Loop() {
				wantIntact(b, dir, uint64(records))
			}
		})
	}
}

func TestAWorkerIsFoundByItsNameInScripts(t *testing.T) {
	var e Entry
	e.Service = "my-crm"
	for name, want := range map[string]bool{"my-crm": true, "myCrm": true, "crm": false} {
		if got := (Filter{Workers: []string{name}}).matches(&e); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestRecordsOfAClockThatWasBehindHideNoOthers(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	var lines []byte
	var at position
	for n, ago := range append(append([]time.Duration{20}, slices.Repeat([]time.Duration{100_000}, 500)...), 5) {
		fields, err := json.Marshal(numbered(n))
		check(t, err)
		lines, at = appendLine(lines, at, now.Add(-ago*time.Minute), fields)
	}
	check(t, os.WriteFile(files{dir, Calls}.active(), lines, 0o600))
	period := Period{Since: now.Add(-time.Hour)}
	var seen []int
	check(t, ReadPeriod(dir, period, func(e *Entry) { seen = append(seen, e.Call) }))
	check(t, Last(dir, 10, Filter{Period: period}, func(e *Entry) error { seen = append(seen, e.Call); return nil }))
	if want := []int{501, 0, 0, 501}; !slices.Equal(seen, want) {
		t.Errorf("saw calls %v, want %v", seen, want)
	}
}

func TestEveryReaderReportsAFileThatCannotBeRead(t *testing.T) {
	for _, suffix := range []string{"jsonl", "1.jsonl"} {
		dir := t.TempDir()
		path := files{dir, Proxy}.path(suffix)
		check(t, os.Symlink(path, path)) // unlike a mode, a loop also stops root
		_, verifying := Verify(dir, VerifyOptions{})
		_, lastUse := LastProxyRequest(dir)
		_, opening := Open(dir, Proxy)
		visit := func(*Entry) error { return nil }
		for i, err := range []error{
			verifying, lastUse, opening, ReadPeriod(dir, Period{}, func(*Entry) {}),
			Last(dir, 1, Filter{}, visit), Follow(t.Context(), dir, 0, Filter{}, visit),
		} {
			if !errors.Is(err, syscall.ELOOP) {
				t.Errorf("reader %d of %s: %v", i, suffix, err)
			}
		}
	}
}
