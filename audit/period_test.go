package audit

import (
	"strings"
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("east", 3600))
	for text, want := range map[string]string{
		"90m":                         "03-10 09:30:00",
		" 1H 30m ago":                 "03-10 09:30:00",
		"2d":                          "03-08 11:00:00",
		"1w":                          "03-03 11:00:00",
		"Yesterday":                   "03-08 23:00:00",
		"9:05":                        "03-10 08:05:00",
		"2026/3/2":                    "03-01 23:00:00",
		"2026-03-02  09:00":           "03-02 08:00:00",
		"2026-03-02 09:00:07 UTC":     "03-02 09:00:07",
		"2026-03-02t09:00:07.123456z": "03-02 09:00:07",
		"2026-03-02T09:00:00-05:00":   "03-02 14:00:00",
	} {
		if got, err := ParseTime(text, now); err != nil || got.UTC().Format("01-02 15:04:05") != want {
			t.Errorf("%q: got %v, %v, want %s UTC", text, got.UTC(), err, want)
		}
	}
	for _, text := range []string{"", "01/02/2026", "02.03.26", "15", "2026-02-30"} {
		if got, err := ParseTime(text, now); err == nil || !strings.Contains(err.Error(), "year first") {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

// A time that is accepted is the same when it is written out and read again, and "ago" never lies ahead.
func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"1h 30m ago", "65535w", "today", "9:05", "2026/3/2", "2026-03-02 09:00:07.5+05:30"} {
		f.Add(seed)
	}
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("east", 3600))
	f.Fuzz(func(t *testing.T, typed string) {
		got, err := ParseTime(typed, now)
		if err != nil {
			return
		}
		if again, err := ParseTime(got.Format(time.RFC3339Nano), now); err != nil || !again.Equal(got) {
			t.Errorf("%q is %v, which reads as %v, %v", typed, got, again, err)
		}
		if strings.HasSuffix(typed, "ago") && got.After(now) {
			t.Errorf("%q is %v, in the future", typed, got)
		}
	})
}
