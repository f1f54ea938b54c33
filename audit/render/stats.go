package render

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/dustin/go-humanize"

	"speedwave/audit"
	"speedwave/hub/text"
)

// Stats sum up the records of a period.
type Stats struct {
	// From and To are the times of the first and the last record.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`

	Scripts       int64 `json:"scripts"`
	FailedScripts int64 `json:"failed_scripts"`
	Calls         int64 `json:"calls"`
	// Errors are the calls that failed, or whose outcome is unknown.
	Errors int64 `json:"errors"`
	Denied int64 `json:"denied"`
	// Approvals counts the questions to the user, by answer.
	Approvals map[audit.Answer]int64 `json:"approvals"`
	MaskUses  int64                  `json:"mask_uses"`

	// WorkerBytes is what workers returned to scripts, ModelBytes what scripts
	// returned to the model, and KeptOutBytes the difference, or 0.
	WorkerBytes  int64 `json:"worker_bytes"`
	ModelBytes   int64 `json:"model_bytes"`
	KeptOutBytes int64 `json:"kept_out_bytes"`

	ProxyRequests int64 `json:"proxy_requests"`
	// DamagedLines are no records, and are in no other figure.
	DamagedLines int64 `json:"damaged_lines"`
	// LostRecords could not be written, as on a full disk, and are in no other figure.
	LostRecords int64 `json:"lost_records,omitempty"`

	// Tools has the most called first.
	Tools      []ToolStats `json:"tools"`
	Detections []Detection `json:"detections"`
}

// ToolStats sum up the calls of one tool.
type ToolStats struct {
	Tool        string `json:"tool"`
	Type        string `json:"type"`
	Calls       int64  `json:"calls"`
	Errors      int64  `json:"errors"`
	Denied      int64  `json:"denied"`
	WorkerBytes int64  `json:"worker_bytes"`
	// These sum up the durations, in milliseconds. P50 and P95 are within 5%.
	P50 float64 `json:"p50_ms"`
	P95 float64 `json:"p95_ms"`
	Max float64 `json:"max_ms"`
}

// A Detection is the sum of the counters of one kind.
type Detection struct {
	Layer    audit.Layer `json:"layer"`
	Category string      `json:"category"`
	Action   string      `json:"action"`
	Count    int64       `json:"count"`
}

// Summarize reads the records of a period from the logs in dir.
func Summarize(dir string, period audit.Period) (*Stats, error) {
	s := newSummary()
	if err := audit.ReadPeriod(dir, period, s.add); err != nil {
		return nil, err
	}
	return s.finish(), nil
}

// Names past maxNames share a row, which bounds a summary's memory.
const (
	maxNames = 5000
	others   = "(all others)"
)

type toolSummary struct {
	ToolStats
	micros *hdrhistogram.Histogram
}

// longestMicros bounds the durations that are told apart, which gives the histogram a fixed size.
const longestMicros = 7200e6

func (t *toolSummary) addDuration(ms float64) {
	if t.Max = max(t.Max, ms); t.micros == nil {
		t.micros = hdrhistogram.New(1, longestMicros, 2)
	}
	_ = t.micros.RecordValue(int64(min(max(ms*1000, 1), longestMicros))) // it is within the range
}

// quantile returns, in milliseconds, the nearest-rank value for q in (0, 1].
func (t *toolSummary) quantile(q float64) float64 {
	if t.micros == nil {
		return 0
	}
	count := float64(t.micros.TotalCount())
	return min(float64(t.micros.ValueAtPercentile(100*math.Ceil(q*count)/count))/1000, t.Max)
}

type summary struct {
	stats      Stats
	tools      map[string]*toolSummary
	detections map[Detection]int64
}

func newSummary() *summary {
	return &summary{
		stats:      Stats{Approvals: map[audit.Answer]int64{audit.Approved: 0, audit.Refused: 0, audit.Unanswered: 0}, Tools: []ToolStats{}, Detections: []Detection{}},
		tools:      map[string]*toolSummary{},
		detections: map[Detection]int64{},
	}
}

func (s *summary) add(e *audit.Entry) {
	t := &s.stats
	if e.Event == audit.EventUnreadable {
		t.DamagedLines++
		return
	}
	if e.Event == audit.EventSetup { // no figure counts it
		return
	}
	if t.From.IsZero() || e.Time.Before(t.From) {
		t.From = e.Time
	}
	if e.Time.After(t.To) {
		t.To = e.Time
	}
	switch e.Event {
	case audit.EventExecute:
		t.Scripts++
	case audit.EventCall:
		t.Calls++
		s.tool(e).Calls++
	case audit.EventResult:
		tool := s.tool(e)
		tool.addDuration(e.DurationMS)
		tool.WorkerBytes += e.WorkerBytes
		if e.Failed() {
			t.Errors++
			tool.Errors++
		}
	case audit.EventDenied:
		t.Denied++
		s.tool(e).Denied++
	case audit.EventApproval:
		if _, known := t.Approvals[e.Answer]; known {
			t.Approvals[e.Answer]++
		}
	case audit.EventDone:
		t.WorkerBytes += e.WorkerBytes
		t.ModelBytes += e.ModelBytes
		t.MaskUses += int64(e.Masks)
		if e.Failed() {
			t.FailedScripts++
		}
	case audit.EventCounter:
		kind := Detection{Layer: e.Layer, Category: e.Category, Action: e.Action}
		if _, known := s.detections[kind]; !known && len(s.detections) >= maxNames {
			kind = Detection{Category: others}
		}
		s.detections[kind] += int64(e.Count)
	case audit.EventRequest:
		t.ProxyRequests++
	case audit.EventLost:
		t.LostRecords += int64(e.Count)
	}
}

func (s *summary) tool(e *audit.Entry) *toolSummary {
	name, kind := e.Tool(), e.Type
	if s.tools[name] == nil && len(s.tools) >= maxNames {
		name, kind = others, ""
	}
	if s.tools[name] == nil {
		s.tools[name] = &toolSummary{ToolStats: ToolStats{Tool: name, Type: kind}}
	}
	return s.tools[name]
}

func (s *summary) finish() *Stats {
	t := &s.stats
	t.KeptOutBytes = max(t.WorkerBytes-t.ModelBytes, 0)
	for _, tool := range s.tools {
		tool.P50, tool.P95 = tool.quantile(0.5), tool.quantile(0.95)
		t.Tools = append(t.Tools, tool.ToolStats)
	}
	slices.SortFunc(t.Tools, func(a, b ToolStats) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Tool, b.Tool))
	})
	for kind, count := range s.detections {
		kind.Count = count
		t.Detections = append(t.Detections, kind)
	}
	route := []audit.Layer{audit.ToolResult, audit.ScriptOutput, audit.ToolArguments, audit.ModelRequest, audit.ModelResponse}
	slices.SortFunc(t.Detections, func(a, b Detection) int {
		return cmp.Or(cmp.Compare(slices.Index(route, a.Layer), slices.Index(route, b.Layer)),
			cmp.Compare(b.Count, a.Count), cmp.Compare(a.Category, b.Category), cmp.Compare(a.Action, b.Action))
	})
	return t
}

// KeptOutShare is the part of the workers' bytes that the model did not get,
// as a percentage that is never rounded up to all of it.
func (s *Stats) KeptOutShare() string {
	return fmt.Sprintf("%.1f%%", float64(s.KeptOutBytes*1000/max(s.WorkerBytes, 1))/10)
}

// Print writes the stats as tables for people.
func (s *Stats) Print(w io.Writer) error {
	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = text.Escape(cells[i])
		}
		fmt.Fprintln(tw, strings.Join(cells, "\t"))
	}
	if s.DamagedLines > 0 {
		row("Left out", plural(s.DamagedLines, "damaged line")+"; run `speedwave audit verify`")
	}
	if s.LostRecords > 0 {
		row("Left out", lostNote(s.LostRecords))
	}
	if s.From.IsZero() {
		row("No records.")
		return tw.Flush()
	}
	number := humanize.Comma
	const layout = "2006-01-02 15:04:05 MST"
	row("Period", s.From.Local().Format(layout)+" to "+s.To.Local().Format(layout))
	row("Scripts", fmt.Sprintf("%s, %s failed, %s of mask()", number(s.Scripts), number(s.FailedScripts), plural(s.MaskUses, "use")))
	row("Calls", fmt.Sprintf("%s sent, %s failed, %s denied", number(s.Calls), number(s.Errors), number(s.Denied)))
	row("Approvals", fmt.Sprintf("%d approved, %d refused, %d unanswered", s.Approvals[audit.Approved], s.Approvals[audit.Refused], s.Approvals[audit.Unanswered]))
	row("Context", fmt.Sprintf("%s kept out (%s): workers returned %s, the model got %s",
		formatBytes(s.KeptOutBytes), s.KeptOutShare(), formatBytes(s.WorkerBytes), formatBytes(s.ModelBytes)))
	row("Proxy", plural(s.ProxyRequests, "request"))
	if len(s.Tools) > 0 {
		row()
		row("TOOL", "TYPE", "CALLS", "ERRORS", "DENIED", "P50", "P95", "MAX", "RETURNED")
	}
	for _, t := range s.Tools {
		row(t.Tool, t.Type, number(t.Calls), number(t.Errors), number(t.Denied),
			formatMillis(t.P50), formatMillis(t.P95), formatMillis(t.Max), formatBytes(t.WorkerBytes))
	}
	if len(s.Detections) > 0 {
		row()
		row("LAYER", "CATEGORY", "ACTION", "COUNT")
	}
	for _, d := range s.Detections {
		row(string(d.Layer), d.Category, d.Action, number(d.Count))
	}
	return tw.Flush()
}
