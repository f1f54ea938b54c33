// Package render shows the audit log to people: as lines, as tables of totals and as one HTML page. Records hold text
// that others wrote, so all of it is escaped.
package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/dustin/go-humanize/english"

	"speedwave/audit"
)

// after returns text with an introduction, or nothing if there is no text.
func after(introduction, text string) string {
	if text == "" {
		return ""
	}
	return introduction + text
}

func cutNote(d *audit.Digest) string {
	if d == nil {
		return ""
	}
	return fmt.Sprintf("(%s in all, SHA-256 %.12s…)", formatBytes(d.Bytes), d.SHA256)
}

func failureNote(e *audit.Entry) string {
	return strings.TrimPrefix(e.Error+after(": ", e.Message), ": ")
}

func approver(e *audit.Entry) string {
	if e.Account == "" {
		return e.By
	}
	return e.By + " (" + e.Account + ")"
}

func setupNote(e *audit.Entry) string {
	if e.Reason != "" {
		return "by hand; noticed by " + e.Account
	}
	return after("by ", e.Account)
}

func approvalNote(e *audit.Entry) string {
	note := string(e.Answer) + after(" by ", approver(e))
	if e.RestOfScript {
		note += " for the rest of the script"
	}
	return note
}

func doneNote(e *audit.Entry) string {
	note := fmt.Sprintf("%s, %s from workers, %s to the model", plural(e.Calls, "call"), formatBytes(e.WorkerBytes), formatBytes(e.ModelBytes))
	if e.Masks > 0 {
		note += ", " + plural(e.Masks, "use") + " of mask()"
	}
	return note
}

func plural[N int | int64 | uint64](n N, noun string) string { return english.Plural(int(n), noun, "") }

func formatBytes(n int64) string {
	// Rounding first keeps 999,600 from being printed as 1e+03kB.
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(n), 'g', 3, 64), 64)
	return units.HumanSize(rounded)
}

func formatMillis(ms float64) string {
	switch {
	case ms <= 0:
		return "-"
	case ms < 10:
		return fmt.Sprintf("%.1fms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0fms", ms)
	}
	return time.Duration(ms * float64(time.Millisecond)).Round(100 * time.Millisecond).String()
}
