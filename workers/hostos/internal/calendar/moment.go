package calendar

import (
	"fmt"
	"strings"
	"time"

	"github.com/emersion/go-ical"
)

const (
	day         = 24 * time.Hour
	dateLayout  = "20060102"
	clockLayout = "20060102T150405"
	utcLayout   = "20060102T150405Z"
)

// A moment is a reading of a clock, and the zone of that clock.
type moment struct {
	wall time.Time // the reading, held as UTC so that days have 24 hours
	zone *time.Location
	form form
}

// A form is one of the ways in which iCalendar writes a moment.
type form int

const (
	zoned    form = iota // with a TZID, or in UTC
	floating             // on the reader's clock
	date                 // a whole day, on the reader's clock
)

func momentOf(t time.Time) moment {
	_, offset := t.Zone()
	return moment{wall: t.UTC().Add(time.Duration(offset) * time.Second), zone: t.Location()}
}

// instant follows RFC 5545, where time.Date promises nothing: a reading that a
// clock change repeats or skips has the offset from before the change.
func (m moment) instant() time.Time {
	withOffsetAt := func(probe time.Duration) time.Time {
		_, offset := m.wall.Add(probe).In(m.zone).Zone()
		return m.wall.Add(-time.Duration(offset) * time.Second).In(m.zone)
	}
	before, after := withOffsetAt(-day), withOffsetAt(day)
	if !momentOf(before).wall.Equal(m.wall) && momentOf(after).wall.Equal(m.wall) {
		return after
	}
	return before
}

// at returns t in the zone and form of m. When clocks go back an hour occurs twice, and iCalendar can write a time in
// the second one only in UTC.
func (m moment) at(t time.Time) moment {
	m.wall = momentOf(t.In(m.zone)).wall
	if !m.instant().Equal(t) {
		return momentOf(t.UTC())
	}
	return m
}

func (m moment) withWall(wall time.Time) moment {
	m.wall = wall
	return m
}

func (m moment) midnight() time.Time { return m.wall.Truncate(day) }

// clock returns the time of day.
func (m moment) clock() time.Duration { return m.wall.Sub(m.midnight()) }

// named reports whether m is written with a TZID.
func (m moment) named() bool { return m.form == zoned && m.zone != nil && m.zone != time.UTC }

// zoneOr returns the zone that m names, or else fallback.
func (m moment) zoneOr(fallback *time.Location) *time.Location {
	if m.named() {
		return m.zone
	}
	return fallback
}

// stamp returns a text that is the same for two moments of the same instant or day, whatever their zones.
func (m moment) stamp() string {
	if m.form == date {
		return m.wall.Format(dateLayout)
	}
	return m.instant().UTC().Format(utcLayout)
}

// format returns m as a tool shows it.
func (m moment) format(zone *time.Location) string {
	if m.form == date {
		return m.wall.Format(time.DateOnly)
	}
	return m.instant().In(zone).Format(time.RFC3339)
}

func (m moment) prop(name string) property {
	switch {
	case m.form == date:
		return newProperty(name, ";VALUE=DATE", m.wall.Format(dateLayout))
	case m.form == floating:
		return newProperty(name, "", m.wall.Format(clockLayout))
	case m.named() && strings.ContainsAny(m.zone.String(), ";:,"):
		return newProperty(name, `;TZID="`+m.zone.String()+`"`, m.wall.Format(clockLayout))
	case m.named():
		return newProperty(name, ";TZID="+m.zone.String(), m.wall.Format(clockLayout))
	}
	return newProperty(name, "", m.wall.Format(utcLayout))
}

// parseStored reads a value as iCalendar writes it. Unless it says UTC, it is a reading in zone.
func parseStored(value string, zone *time.Location) (moment, error) {
	value = strings.ToUpper(strings.TrimSpace(value))
	if wall, err := time.Parse(utcLayout, value); err == nil {
		return moment{wall, time.UTC, zoned}, nil
	}
	if wall, err := time.Parse(clockLayout, value); err == nil {
		return moment{wall, zone, floating}, nil
	}
	if wall, err := time.Parse(dateLayout, value); err == nil {
		return moment{wall, zone, date}, nil
	}
	return moment{}, fmt.Errorf("%q is not a date such as 20270328 or a time such as 20270328T090000", value)
}

// parseInput reads an ISO 8601 argument. Without an offset it is a reading in zone. With one it is that instant, also
// expressed in zone; offset is then the one that was written, in seconds.
func parseInput(field, input string, zone *time.Location) (m moment, offset *int, err error) {
	clean := strings.Replace(strings.ToUpper(strings.TrimSpace(input)), " ", "T", 1)
	if wall, err := time.Parse(time.DateOnly, clean); err == nil {
		return moment{wall, zone, date}, nil, nil
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if wall, err := time.Parse(layout, clean); err == nil {
			return moment{wall.Truncate(time.Second), zone, zoned}, nil, nil
		}
		for _, suffix := range []string{"Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse(layout+suffix, clean); err == nil {
				_, written := t.Zone()
				return moment{zone: zone}.at(t.Truncate(time.Second)), &written, nil
			}
		}
	}
	return moment{}, nil, fmt.Errorf("%s: %q is not a date or time; write 2027-03-28, 2027-03-28T09:00 or 2027-03-28T09:00:00+02:00", field, input)
}

// A length is in days, which follow clock changes, and exact time.
type length struct {
	days  int
	exact time.Duration
}

func between(start, end moment) length {
	if start.form == date {
		return length{days: int(end.midnight().Sub(start.midnight()) / day)}
	}
	return length{exact: end.instant().Sub(start.instant())}
}

func parseLength(value string) (length, error) {
	value = strings.ToUpper(value)
	total, err := (&ical.Prop{Value: value}).Duration()
	if err != nil {
		return length{}, fmt.Errorf("%q is not a duration such as PT1H30M", value)
	}
	dayPart, _, _ := strings.Cut(value, "T")
	days, _ := (&ical.Prop{Value: dayPart}).Duration() // a prefix of a valid duration
	return length{int(days / day), total - days}, nil
}

func (m moment) add(l length) moment {
	m.wall = m.wall.AddDate(0, 0, l.days)
	if m.form == date {
		return m.withWall(m.wall.Add(l.exact.Truncate(day)))
	}
	return m.at(m.instant().Add(l.exact))
}
