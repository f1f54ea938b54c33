package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

// writeStory writes two scripts and a model request, a second between records.
func writeStory(t *testing.T) string {
	dir := t.TempDir()
	calls, hub, proxy := mustOpen(t, dir, Calls), mustOpen(t, dir, Hub), mustOpen(t, dir, Proxy)
	merge := Target{"DELETE", "gitlab", "deleteBranch"}
	for _, step := range []struct {
		w *Writer
		r Record
	}{
		{calls, Execute{Execution: "aaaaaa01", Client: "editor", Code: "const a =\n\tawait redmine.getIssue({id: 1})"}},
		{calls, Call{Execution: "aaaaaa01", Call: 1, Target: getIssue, Params: []byte(`{"id":1}`)}},
		{calls, Result{Execution: "aaaaaa01", Call: 1, Target: getIssue, Outcome: Succeeded, Duration: 12 * time.Millisecond, WorkerBytes: 4000}},
		{hub, Counter{Execution: "aaaaaa01", Layer: ToolResult, Category: "EMAIL", Action: "tokenized", Count: 2}},
		{calls, Done{Execution: "aaaaaa01", Outcome: Succeeded, Duration: 15 * time.Millisecond, Calls: 1, WorkerBytes: 4000, ModelBytes: 100, Masks: 1}},
		{proxy, Request{Path: "/v1/messages", Status: 200, Duration: 2 * time.Second}},
		{calls, Execute{Execution: "bbbbbb02", Code: "cleanUp()"}},
		{calls, Call{Execution: "bbbbbb02", Call: 1, Target: updateIssue}},
		{calls, Result{Execution: "bbbbbb02", Call: 1, Target: updateIssue, Outcome: Unknown, Error: "TIMEOUT", Message: "no answer", Duration: 30 * time.Second}},
		{calls, Approval{Execution: "bbbbbb02", Target: merge, Answer: Refused, By: "terminal", Waited: 3 * time.Second}},
		{calls, Denied{Execution: "bbbbbb02", Target: merge, Params: []byte(`{"name":"main"}`), Reason: "the user refused"}},
		{calls, Done{Execution: "bbbbbb02", Outcome: Failed, Error: "DENIED", Duration: 33 * time.Second, Calls: 1}},
	} {
		check(t, step.w.Append(step.r))
		time.Sleep(time.Second)
	}
	return dir
}

func tail(t *testing.T, dir string, opts TailOptions) string {
	t.Helper()
	var out strings.Builder
	_, err := Tail(&out, dir, opts)
	check(t, err)
	return out.String()
}

func decodeLines(t *testing.T, text string) (all []entry) {
	t.Helper()
	for l := range strings.Lines(text) {
		var e entry
		check(t, json.Unmarshal([]byte(l), &e))
		all = append(all, e)
	}
	return all
}

func TestTailForPeople(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := writeStory(t)
		want := `── Saturday 2000-01-01 UTC
00:00:00.000 aaaaaa script    const a = await redmine.getIssue({id: 1})  from editor
00:00:01.000 aaaaaa READ      redmine.getIssue  {"id":1}
00:00:02.000 aaaaaa   ok      redmine.getIssue  12ms  4kB
00:00:03.000 aaaaaa tokenized 2 × EMAIL in tool-result
00:00:04.000 aaaaaa done      1 call, 4kB from workers, 100B to the model, 1 use of mask()  15ms
00:00:05.000        model     /v1/messages  200  2s
00:00:06.000 bbbbbb script    cleanUp()
00:00:07.000 bbbbbb WRITE     redmine.updateIssue  {}
00:00:08.000 bbbbbb   unknown redmine.updateIssue  30s  0B  TIMEOUT: no answer
00:00:09.000 bbbbbb approval  gitlab.deleteBranch  refused by terminal  3s
00:00:10.000 bbbbbb denied    gitlab.deleteBranch  {"name":"main"}  the user refused
00:00:11.000 bbbbbb failed    1 call, 0B from workers, 0B to the model  33s  DENIED
`
		if diff := cmp.Diff(want, tail(t, dir, TailOptions{Last: 100})); diff != "" {
			t.Error(diff)
		}
		if got := tail(t, dir, TailOptions{Last: 100, Filter: Filter{Execution: "aaa"}}); !strings.Contains(got, "│ const a =\n    │     await") {
			t.Errorf("one script is not shown whole:\n%s", got)
		}
	})
}

func TestTailFilters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		dir := writeStory(t)
		for _, tt := range []struct {
			opts    TailOptions
			seconds []int
		}{
			{TailOptions{Last: 0}, nil},
			{TailOptions{Last: 2}, []int{10, 11}},
			{TailOptions{Last: 3, Filter: Filter{Workers: []string{"Redmine"}}}, []int{2, 7, 8}},
			{TailOptions{Last: 99, Filter: Filter{Types: []string{"read", "delete"}}}, []int{1, 2, 9, 10}},
			{TailOptions{Last: 99, Filter: Filter{Failed: true}}, []int{8, 9, 10, 11}},
			{TailOptions{Last: 99, Filter: Filter{Failed: true, Workers: []string{"redmine"}}}, []int{8}},
			{TailOptions{Last: 99, Filter: Filter{Execution: "aaaaaa"}}, []int{0, 1, 2, 3, 4}},
			{TailOptions{Last: 99, Filter: Filter{Period: Period{start.Add(3 * time.Second), start.Add(6 * time.Second)}}}, []int{3, 4, 5}},
		} {
			tt.opts.JSON = true
			var got []int
			for _, e := range decodeLines(t, tail(t, dir, tt.opts)) {
				got = append(got, e.Time.Second())
			}
			if !slices.Equal(got, tt.seconds) {
				t.Errorf("%+v: got %v, want %v", tt.opts, got, tt.seconds)
			}
		}
		if at, err := LastProxyRequest(dir); err != nil || at.Second() != 5 {
			t.Errorf("the proxy was last used at %v, %v", at, err)
		}
	})
}

// hostile would clear a terminal, forge a line, reverse text, and run in a page.
const hostile = "\x1b[2J\r\n\u009b1m\u202e\U000e0041\x7f</pre><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"

func writeHostile(t *testing.T) string {
	dir := t.TempDir()
	params, err := json.Marshal(map[string]string{hostile: hostile})
	check(t, err)
	target := Target{hostile, hostile, hostile}
	check(t, mustOpen(t, dir, Calls).Append(
		Execute{Execution: hostile, Client: hostile, Code: hostile},
		Approval{Execution: hostile, Target: target, Answer: hostile, By: hostile},
		Call{Execution: hostile, Call: 1, Target: target, Params: params, ApprovedBy: hostile},
		Result{Execution: hostile, Call: 1, Target: target, Outcome: hostile, Error: hostile, Message: hostile},
		Denied{Execution: hostile, Target: target, Params: []byte(hostile), Reason: hostile},
		Done{Execution: hostile, Outcome: hostile, Message: hostile},
		Counter{Layer: hostile, Category: hostile, Action: hostile, Count: 1},
		Request{Path: hostile},
	))
	return dir
}

func TestControlCharactersArePrintedHarmlessly(t *testing.T) {
	dir := writeHostile(t)
	stats, err := Summarize(dir, Period{})
	check(t, err)
	var table strings.Builder
	check(t, stats.Print(&table))
	people, asJSON := tail(t, dir, TailOptions{Last: 99}), tail(t, dir, TailOptions{Last: 99, JSON: true})
	for _, text := range []string{people, asJSON, table.String(), tail(t, dir, TailOptions{Last: 99, Filter: Filter{Execution: hostile}})} {
		if strings.ContainsAny(text, "\x1b\r\u009b\u202e\U000e0041\x7f") {
			t.Errorf("a control character got through: %q", text)
		}
	}
	if lines := strings.Count(people, "\n"); lines != 1+8 || !strings.Contains(people, `\x1b[2J\r\n\u009b1m\u202e`) {
		t.Errorf("%d lines:\n%s", lines, people)
	}
	if got := decodeLines(t, asJSON)[0].Code; got != hostile {
		t.Errorf("JSON changed the code to %q", got)
	}
}

func TestTailShowsDamage(t *testing.T) {
	dir := t.TempDir()
	writeCalls(t, dir, 1, 2, rotateAt)
	rewrite(t, activePath(dir), func(text string) string {
		return strings.Replace(text, "\n", "\n"+`{"params":`+strings.Repeat("[", 3*maxLine)+"\n", 1) + `{"v":1,"ts"`
	})
	var events []string
	for _, e := range decodeLines(t, tail(t, dir, TailOptions{Last: 9, JSON: true})) {
		events = append(events, e.Event)
	}
	if want := []string{eventCall, eventUnreadable, eventCall}; !slices.Equal(events, want) {
		t.Errorf("got %v, want %v", events, want)
	}
}

func TestTailStartsInARotatedFile(t *testing.T) {
	dir := t.TempDir()
	writeCalls(t, dir, 1, 10, 600)
	for n := 1; n <= 11; n++ {
		got := decodeLines(t, tail(t, dir, TailOptions{Last: n, JSON: true}))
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
			var out bytes.Buffer
			done := make(chan error)
			go func() { done <- Follow(ctx, &out, dir, TailOptions{Last: 99, JSON: true}) }()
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

			all := decodeLines(t, out.String())
			for i, e := range all {
				if e.Seq != uint64(i+1) {
					t.Fatalf("line %d is record %d:\n%s", i+1, e.Seq, &out)
				}
			}
			if len(all) != next+1 { // the crash has a record too
				t.Errorf("followed %d records, want %d", len(all), next+1)
			}
		})
	}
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
				_, err := Tail(io.Discard, dir, TailOptions{Last: 20})
				check(b, err)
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
	var e entry
	e.Service = "my-crm"
	for name, want := range map[string]bool{"my-crm": true, "myCrm": true, "crm": false} {
		if got := (Filter{Workers: []string{name}}).matches(&e); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
