package render

import (
	"bufio"
	"cmp"
	_ "embed" // the page and its styles
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"speedwave/audit"
	"speedwave/hub/text"
)

var (
	//go:embed report.html
	reportHTML string
	//go:embed report.css
	reportCSS string
)

// ReportOptions say what a report covers.
type ReportOptions struct {
	Project string
	audit.Period
	audit.VerifyOptions
}

// maxRows bounds the tables of tools and detections in a report.
const maxRows = 200

// page is what the report's template shows.
type page struct {
	*Stats
	Project                              string
	Generated                            time.Time
	Style                                template.CSS
	Verdicts                             []audit.Verdict
	Broken                               bool
	Timeline                             *timeline
	Answers                              *answers
	Listed                               []*script
	ScriptsLeftOut                       int64
	ToolsLeftOut, DetectionsLeftOut      int
	Tokenized, MostCalls, MostDetections int64
}

// WriteReport writes the stats of the logs in dir as one HTML page, with a
// timeline and the newest scripts. The page has no script and loads nothing.
// Its size is bounded, and it says what it leaves out.
func WriteReport(w io.Writer, dir string, opts ReportOptions) error {
	p := page{Project: opts.Project, Generated: time.Now(), Style: template.CSS(reportCSS), Timeline: &timeline{}}
	p.Answers = &answers{known: map[destination]*destination{}}
	totals, scripts := newSummary(), scriptList{byID: map[string]*script{}}
	err := audit.ReadPeriod(dir, opts.Period, func(e *audit.Entry) {
		totals.add(e)
		p.Timeline.add(e)
		scripts.add(e)
		p.Answers.add(e)
	})
	if err := cmp.Or(err, p.Answers.finish(dir, opts.Period)); err != nil {
		return err
	}
	if p.Verdicts, err = audit.Verify(dir, opts.VerifyOptions); err != nil {
		return err
	}
	p.Broken = slices.ContainsFunc(p.Verdicts, func(v audit.Verdict) bool { return v.Break != nil })
	p.Stats, p.Listed = totals.finish(), scripts.finish()
	p.ScriptsLeftOut = max(p.Scripts-int64(len(p.Listed)), 0)
	for _, t := range p.Tools {
		p.MostCalls = max(p.MostCalls, t.Calls)
	}
	for _, d := range p.Detections {
		p.MostDetections = max(p.MostDetections, d.Count)
		if d.Action == "tokenized" {
			p.Tokenized += d.Count
		}
	}
	p.Tools, p.ToolsLeftOut = firstRows(p.Tools)
	p.Detections, p.DetectionsLeftOut = firstRows(p.Detections)

	t := template.Must(template.New("report").Funcs(reportFuncs()).Parse(reportHTML))
	out := bufio.NewWriter(w)
	return errors.Join(t.Execute(out, p), out.Flush())
}

func firstRows[T any](rows []T) (shown []T, leftOut int) {
	n := min(len(rows), maxRows)
	return rows[:n], len(rows) - n
}

func reportFuncs() template.FuncMap {
	percent := func(part, whole float64) string {
		return fmt.Sprintf("%.2f%%", 100*min(max(part, 0)/max(whole, 0.001), 1))
	}
	return template.FuncMap{
		"count":  humanize.Comma,
		"plural": plural[int64],
		"some":   plural[int],
		"bytes":  formatBytes,
		"millis": formatMillis,
		"time":   func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"share":  func(part, whole int64) string { return percent(float64(part), float64(whole)) },
		"during": percent,
		"last":   func(bars []bar) bar { return bars[len(bars)-1] },
		"asked":  func(answers map[audit.Answer]int64, a audit.Answer) string { return humanize.Comma(answers[a]) },
		// The template escapes markup; these also expose what would hide or reorder text.
		"text":   text.Escape,
		"code":   text.EscapeLines,
		"params": func(params json.RawMessage) string { return text.Escape(text.Shorten(string(params), shownText)) },
	}
}
