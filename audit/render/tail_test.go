package render

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"speedwave/audit"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

// writeStory writes two scripts and a model request, a second between records.
func writeStory(t *testing.T) string {
	dir := t.TempDir()
	calls, hub, proxy := mustOpen(t, dir, audit.Calls), mustOpen(t, dir, audit.Hub), mustOpen(t, dir, audit.Proxy)
	merge := audit.Target{Type: "DELETE", Service: "gitlab", Method: "deleteBranch"}
	for _, step := range []struct {
		w *audit.Writer
		r audit.Record
	}{
		{calls, audit.Record{Event: audit.EventExecute, Execution: "aaaaaa01", Client: "editor", Code: "const a =\n\tawait redmine.getIssue({id: 1})"}},
		{calls, audit.Record{Event: audit.EventCall, Execution: "aaaaaa01", Call: 1, Target: getIssue, Params: []byte(`{"id":1}`)}},
		{calls, audit.Record{Event: audit.EventResult, Execution: "aaaaaa01", Call: 1, Target: getIssue, Outcome: audit.Succeeded, DurationMS: audit.Millis(12 * time.Millisecond), WorkerBytes: 4000}},
		{hub, audit.Record{Event: audit.EventCounter, Execution: "aaaaaa01", Layer: audit.ToolResult, Category: "EMAIL", Action: "tokenized", Count: 2}},
		{calls, audit.Record{Event: audit.EventDone, Execution: "aaaaaa01", Outcome: audit.Succeeded, DurationMS: audit.Millis(15 * time.Millisecond), Calls: 1, WorkerBytes: 4000, ModelBytes: 100, Masks: 1}},
		{proxy, audit.Record{Event: audit.EventRequest, Path: "/v1/messages", Status: 200, Outcome: audit.Succeeded, DurationMS: audit.Millis(2 * time.Second)}},
		{calls, audit.Record{Event: audit.EventExecute, Execution: "bbbbbb02", Code: "cleanUp()"}},
		{calls, audit.Record{Event: audit.EventCall, Execution: "bbbbbb02", Call: 1, Target: updateIssue}},
		{calls, audit.Record{Event: audit.EventResult, Execution: "bbbbbb02", Call: 1, Target: updateIssue, Outcome: audit.Unknown, Error: "TIMEOUT", Message: "no answer", DurationMS: audit.Millis(30 * time.Second)}},
		{calls, audit.Record{Event: audit.EventApproval, Execution: "bbbbbb02", Target: merge, Answer: audit.Refused, By: "terminal", DurationMS: audit.Millis(3 * time.Second)}},
		{calls, audit.Record{Event: audit.EventDenied, Execution: "bbbbbb02", Target: merge, Params: []byte(`{"name":"main"}`), Reason: "the user refused"}},
		{calls, audit.Record{Event: audit.EventDone, Execution: "bbbbbb02", Outcome: audit.Failed, Error: "DENIED", DurationMS: audit.Millis(33 * time.Second), Calls: 1}},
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

func decodeLines(t *testing.T, text string) (all []audit.Entry) {
	t.Helper()
	for l := range strings.Lines(text) {
		var e audit.Entry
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
		if got := tail(t, dir, TailOptions{Last: 100, Filter: audit.Filter{Execution: "aaa"}}); !strings.Contains(got, "│ const a =\n    │     await") {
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
			{TailOptions{Last: 3, Filter: audit.Filter{Workers: []string{"Redmine"}}}, []int{2, 7, 8}},
			{TailOptions{Last: 99, Filter: audit.Filter{Types: []string{"read", "delete"}}}, []int{1, 2, 9, 10}},
			{TailOptions{Last: 99, Filter: audit.Filter{Failed: true}}, []int{8, 9, 10, 11}},
			{TailOptions{Last: 99, Filter: audit.Filter{Failed: true, Workers: []string{"redmine"}}}, []int{8}},
			{TailOptions{Last: 99, Filter: audit.Filter{Execution: "aaaaaa"}}, []int{0, 1, 2, 3, 4}},
			{TailOptions{Last: 99, Filter: audit.Filter{Period: audit.Period{Since: start.Add(3 * time.Second), Until: start.Add(6 * time.Second)}}}, []int{3, 4, 5}},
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
		if at, err := audit.LastProxyRequest(dir); err != nil || at.Second() != 5 {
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
	target := audit.Target{Type: hostile, Service: hostile, Method: hostile}
	check(t, mustOpen(t, dir, audit.Calls).Append(
		audit.Record{Event: audit.EventExecute, Execution: hostile, Client: hostile, Code: hostile},
		audit.Record{Event: audit.EventApproval, Execution: hostile, Target: target, Answer: hostile, By: hostile},
		audit.Record{Event: audit.EventCall, Execution: hostile, Call: 1, Target: target, Params: params, By: hostile},
		audit.Record{Event: audit.EventResult, Execution: hostile, Call: 1, Target: target, Outcome: hostile, Error: hostile, Message: hostile},
		audit.Record{Event: audit.EventDenied, Execution: hostile, Target: target, Params: []byte(hostile), Reason: hostile},
		audit.Record{Event: audit.EventDone, Execution: hostile, Outcome: hostile, Message: hostile},
		audit.Record{Event: audit.EventCounter, Layer: hostile, Category: hostile, Action: hostile, Count: 1},
		audit.Record{Event: audit.EventRequest, Path: hostile},
	))
	return dir
}

func TestControlCharactersArePrintedHarmlessly(t *testing.T) {
	dir := writeHostile(t)
	stats, err := Summarize(dir, audit.Period{})
	check(t, err)
	var table strings.Builder
	check(t, stats.Print(&table))
	people, asJSON := tail(t, dir, TailOptions{Last: 99}), tail(t, dir, TailOptions{Last: 99, JSON: true})
	for _, text := range []string{people, asJSON, table.String(), tail(t, dir, TailOptions{Last: 99, Filter: audit.Filter{Execution: hostile}})} {
		if strings.ContainsAny(text, "\x1b\r\u009b\u202e\U000e0041\x7f") {
			t.Errorf("a control character got through: %q", text)
		}
	}
	if lines := strings.Count(people, "\n"); lines != 1+8 || !strings.Contains(people, `\u001b[2J\r\n\u009b1m\u202e`) {
		t.Errorf("%d lines:\n%s", lines, people)
	}
	if got := decodeLines(t, asJSON)[0].Code; got != hostile {
		t.Errorf("JSON changed the code to %q", got)
	}
}

var (
	getIssue    = audit.Target{Type: "READ", Service: "redmine", Method: "getIssue"}
	updateIssue = audit.Target{Type: "WRITE", Service: "redmine", Method: "updateIssue"}
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, dir string, log audit.Log) *audit.Writer {
	t.Helper()
	w, err := audit.Open(dir, log)
	check(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func numbered(n int) audit.Record {
	return audit.Record{Event: audit.EventCall, Execution: "e1", Call: n, Target: getIssue, Params: fmt.Appendf(nil, `{"id":%d}`, n)}
}

func TestADamagedLineIsShownWhereItStands(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "audit-hub.jsonl"), []byte("damage\n"), 0o600))
	const note = "the line at byte 0 of audit-hub.jsonl is no record"
	wantAll(t, tail(t, dir, TailOptions{Last: 9}), "damaged   "+note)
	wantAll(t, tail(t, dir, TailOptions{Last: 9, JSON: true}), `{"event":"unreadable","message":"`+note)
}
