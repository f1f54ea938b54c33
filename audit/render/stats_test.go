package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"speedwave/audit"
)

func TestStats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		dir := writeStory(t)
		stats, err := Summarize(dir, audit.Period{})
		check(t, err)
		var got strings.Builder
		check(t, stats.Print(&got))
		want := `Period     2000-01-01 00:00:00 UTC to 2000-01-01 00:00:11 UTC
Scripts    2, 1 failed, 1 use of mask()
Calls      2 sent, 1 failed, 1 denied
Approvals  0 approved, 1 refused, 0 unanswered
Context    3.9kB kept out (97.5%): workers returned 4kB, the model got 100B
Proxy      1 request

TOOL                 TYPE    CALLS  ERRORS  DENIED  P50   P95   MAX   RETURNED
redmine.getIssue     READ    1      0       0       12ms  12ms  12ms  4kB
redmine.updateIssue  WRITE   1      1       0       30s   30s   30s   0B
gitlab.deleteBranch  DELETE  0      0       1       -     -     -     0B

LAYER        CATEGORY  ACTION     COUNT
tool-result  EMAIL     tokenized  2
`
		if diff := cmp.Diff(want, got.String()); diff != "" {
			t.Error(diff)
		}
		stats, err = Summarize(dir, audit.Period{Since: start.Add(6 * time.Second)})
		check(t, err)
		if stats.Scripts != 1 || stats.ProxyRequests != 0 || len(stats.Detections) != 0 {
			t.Errorf("the second half: %+v", stats)
		}
	})
}

func TestSummaryDoesNotGrowWithTheLog(t *testing.T) {
	s := newSummary()
	const n = 2 * maxNames
	for i := range n {
		s.add(&audit.Entry{Record: audit.Record{Event: audit.EventCall, Target: audit.Target{Type: "READ", Service: "crm", Method: fmt.Sprint(i)}}})
		s.add(&audit.Entry{Record: audit.Record{Event: audit.EventCounter, Category: fmt.Sprint(i), Count: 1}})
	}
	stats := s.finish()
	if len(stats.Tools) != maxNames+1 || len(stats.Detections) != maxNames+1 ||
		stats.Calls != n || stats.Tools[0].Tool != others || stats.Tools[0].Calls != n-maxNames {
		t.Errorf("%d tools, %d detections, first %+v", len(stats.Tools), len(stats.Detections), stats.Tools[0])
	}
}

func TestQuantilesAreWithinFivePercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(0.5, 600_000), 1, 200).Draw(t, "ms")
		var h toolSummary
		for _, ms := range values {
			h.addDuration(ms)
		}
		slices.Sort(values)
		for _, q := range []float64{0.5, 0.95} {
			want := values[int(math.Ceil(q*float64(len(values))))-1]
			if got := h.quantile(q); math.Abs(got-want) > 0.05*want {
				t.Fatalf("quantile %v is %v, want %v", q, got, want)
			}
		}
	})
}

func TestTimelineKeepsEveryCallInItsBar(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var line timeline
		seconds := rapid.SliceOfN(rapid.Int64Range(1e9, 2e9), 1, 50).Draw(t, "times")
		for _, s := range seconds {
			line.add(&audit.Entry{Link: audit.Link{Time: time.Unix(s, 0)}, Record: audit.Record{Event: audit.EventResult}})
		}
		bars := line.Bars()
		for _, s := range seconds {
			bars[(s-bars[0].Start.Unix())/line.width].Write--
		}
		if len(bars) > maxBars || slices.ContainsFunc(bars, func(b bar) bool { return b.Total() != 0 }) {
			t.Fatalf("%d bars, off by %v", len(bars), bars)
		}
	})
}

func TestSizesAreShort(t *testing.T) {
	for n, want := range map[int64]string{0: "0B", 999: "999B", 1234: "1.23kB", 999_600: "1MB", 5 << 30: "5.37GB"} {
		if got := formatBytes(n); got != want {
			t.Errorf("%d bytes are %s, want %s", n, got, want)
		}
	}
}
