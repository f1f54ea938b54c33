package audit

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"speedwave/hub/text"
)

// A Period runs from Since up to, and not including, Until. A zero time leaves
// that end open.
type Period struct {
	Since, Until time.Time
}

// Holds reports whether a time lies in the period.
func (p Period) Holds(t time.Time) bool {
	return !t.Before(p.Since) && (p.Until.IsZero() || t.Before(p.Until))
}

// ParseTime reads an end of a period: how long ago, a date with the year first,
// or a time of today. Without a zone, it is in that of now.
func ParseTime(given string, now time.Time) (time.Time, error) {
	typed := strings.ToUpper(strings.Join(strings.Fields(given), " "))
	ago := strings.ToLower(strings.ReplaceAll(strings.TrimSuffix(typed, "AGO"), " ", ""))
	if d, err := time.ParseDuration(ago); err == nil {
		return now.Add(-d.Abs()), nil
	}
	for unit, days := range map[string]int{"d": 1, "w": 7} {
		number, found := strings.CutSuffix(ago, unit)
		if n, err := strconv.ParseUint(number, 10, 16); found && err == nil {
			return now.AddDate(0, 0, -days*int(n)), nil
		}
	}
	today := now.Format(time.DateOnly)
	switch {
	case typed == "TODAY":
		typed = today
	case typed == "YESTERDAY":
		typed = now.AddDate(0, 0, -1).Format(time.DateOnly)
	case strings.Contains(text.Head(typed, len("15:")), ":"):
		typed = today + " " + typed
	}
	typed = strings.NewReplacer("/", "-", " UTC", "Z", " ", "T").Replace(typed)
	for _, clock := range []string{"", "T15:04", "T15:04:05", "T15:04Z07:00", "T15:04:05Z07:00"} {
		if t, err := time.ParseInLocation("2006-1-2"+clock, typed, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is no time; say how long ago, as in 90m or 2d, or put the year first, as in \"2026-03-02 09:00\"", given)
}
