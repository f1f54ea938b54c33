package render

import (
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"speedwave/audit"
	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
)

func engineIn(t testing.TB, rules pii.Rules) *pii.Engine {
	dir := t.TempDir()
	check(t, pii.CreateKeys(dir))
	engine, err := pii.Load(dir, rules)
	check(t, err)
	return engine
}

func find(t testing.TB, dir string, engine *pii.Engine, value string) (rows string, notes []string) {
	var out strings.Builder
	_, err := Find(&out, dir, Listing{Note: func(note string) { notes = append(notes, note) }}, func() Forms {
		finder, err := engine.NewFinder(value)
		check(t, err)
		return finder.Forms
	})
	check(t, err)
	return out.String(), notes
}

func TestFindTellsTheFormAndSeesAcrossParts(t *testing.T) {
	dir, engine := t.TempDir(), engineIn(t, pii.Rules{Categories: map[string]string{"phone": "log"}})
	given := strings.Repeat("x", 128<<10-4) + " the merger of " + engine.MaskText(`kim@acme.example, {"phone":"+48 510 070 899","note":"\u017c\u00f3\u0142w"}`, nil)
	unrecorded, recorded := audit.Record{Event: audit.EventDone}, audit.Record{Event: audit.EventDone, Recorded: true}
	parts := audit.Record{Execution: "abc"}.Parts(engine.AuditContent(given))
	check(t, audit.AppendTo(dir, audit.Calls, slices.Concat([]audit.Record{unrecorded, unrecorded}, parts, []audit.Record{recorded, unrecorded})...))
	for value, want := range map[string]string{
		"x the  MERGER": "clear", "of kim@acme.example": "token", "acme.example": "token", engine.MaskText("kim@acme.example", nil): "token",
		"(510) 070899": "clear", "zolw": "clear", "dividend": "", "TOKEN_": "",
	} {
		rows, notes := find(t, dir, engine, value)
		if forms := regexp.MustCompile(`token|clear`).FindAllString(rows, -1); strings.Join(forms, " ") != want || len(parts) != 2 || len(notes) != 2 {
			t.Errorf("%q gives %q, with the notes %q", value, rows, notes)
		}
	}
}

func TestChangesMarkWhatHasNoResult(t *testing.T) {
	dir := t.TempDir()
	call := func(script string, n int, kind string) audit.Record {
		return audit.Record{Event: audit.EventCall, Execution: script, Call: n, Target: audit.Target{Type: kind, Service: "crm", Method: script}}
	}
	check(t, audit.AppendTo(dir, audit.Calls, call("a", 1, "WRITE"), call("b", 1, "DELETE"), call("a", 2, "READ"), call("a", 3, "WRITE"),
		audit.Record{Event: audit.EventResult, Execution: "a", Call: 3, Outcome: audit.Failed},
		audit.Record{Event: audit.EventResult, Execution: "a", Call: 1, Outcome: audit.Succeeded}, audit.Record{Event: audit.EventDone, Execution: "a"}))
	var out strings.Builder
	found, err := Changes(&out, dir, Listing{})
	if want := `^.* a .*\n  done +WRITE.*\n  failed +WRITE.*\n.* b .*\n  UNKNOWN DELETE crm.b.*\n$`; err != nil || found != 3 || !regexp.MustCompile(want).MatchString(out.String()) {
		t.Errorf("%v, %d:\n%s", err, found, &out)
	}
}

// BenchmarkFind reports, for logs of 0.1 and 1 GB, the time per byte as a ratio to verifying the same log, and the
// largest heap. Run it with -benchtime 1x.
func BenchmarkFind(b *testing.B) {
	dir, engine := b.TempDir(), engineIn(b, pii.Rules{})
	var output strings.Builder
	for i := range 40 {
		fmt.Fprintf(&output, `{"id":%d,"subject":"The invoice layout breaks on the second page","author":"user%[1]d@acme.example"},`, i)
	}
	records, w, written := audit.Record{Execution: "abc"}.Parts(engine.MaskText(output.String(), nil)), mustOpen(b, dir, audit.Calls), 0
	for _, size := range []int{1e8, 1e9} {
		b.Run(fmt.Sprint(size/1e6, "MB"), func(b *testing.B) {
			for ; written < size; written += len(records[0].Content) {
				check(b, w.Append(records...))
			}
			began := time.Now()
			_, err := audit.Verify(dir, audit.VerifyOptions{})
			check(b, err)
			baseline := time.Since(began)
			var peak atomic.Uint64
			ctx, stop := context.WithCancel(b.Context())
			defer stop()
			go func() {
				for stats := new(runtime.MemStats); mcpwire.Pause(ctx, 50*time.Millisecond); peak.Store(max(peak.Load(), stats.HeapInuse)) {
					runtime.ReadMemStats(stats)
				}
			}()
			for b.SetBytes(int64(size)); b.Loop(); {
				find(b, dir, engine, "kim@acme.example")
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/baseline.Seconds(), "x-verify")
			b.ReportMetric(float64(peak.Load())/1e6, "heap-MB")
		})
	}
}
