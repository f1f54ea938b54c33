package calendar

import (
	"testing"
	"time"
)

// The zone database is the reference for both the writer and the reader of VTIMEZONE.
func TestZoneSurvivesVTIMEZONE(t *testing.T) {
	for name, lastYear := range map[string]int{
		"Europe/Warsaw": 2080, "America/New_York": 2080, "Australia/Lord_Howe": 2080, "Europe/Dublin": 2080,
		"Asia/Kolkata": 2080, "America/Sao_Paulo": 2080, "Europe/Moscow": 2080,
		// These follow no yearly weekday, and are exact as far as they are spelled out.
		"Asia/Jerusalem": 2038, "Africa/Casablanca": 2038,
	} {
		zone, err := LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		read, err := readZone(name, decode(string(encode(writeZone(zone, 2005)))).parts[0])
		if err != nil {
			t.Fatal(err)
		}
		probes := []time.Time{newYear(2005), newYear(lastYear - 1), newYear(lastYear-1).AddDate(0, 6, 0)}
		for _, change := range transitions(zone, newYear(2005), newYear(lastYear)) {
			probes = append(probes, change.at.Add(-time.Second), change.at)
		}
		for _, probe := range probes {
			if got, want := probe.In(read).Format(time.RFC3339), probe.In(zone).Format(time.RFC3339); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
				break
			}
		}
	}
}
