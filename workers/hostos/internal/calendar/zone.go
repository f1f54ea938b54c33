package calendar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // the host may have no zone database

	"github.com/emersion/go-ical"
)

// zones caches locations by name, and by the text of their VTIMEZONE: every
// object of a calendar repeats the same few.
var zones sync.Map

// LoadZone returns the IANA zone of that name.
func LoadZone(name string) (*time.Location, error) {
	name = strings.TrimSpace(name)
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	if slices.Contains([]string{"UTC", "ETC/UTC", "Z"}, strings.ToUpper(name)) {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%q is not a time zone; use an IANA name such as Europe/Warsaw or America/New_York", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// zone resolves a TZID. An IANA name wins, as its rules are the more current.
// Any other, such as Outlook's "W. Europe Standard Time", means what the
// object's own VTIMEZONE says.
func (o *object) zone(tzid string) (*time.Location, error) {
	if zone, err := LoadZone(tzid); err == nil {
		return zone, nil
	}
	definition := o.definition(tzid)
	if definition == nil {
		return nil, fmt.Errorf("the time zone %q has no VTIMEZONE and is not an IANA name such as Europe/Warsaw", tzid)
	}
	key := string(encode(definition))
	if known, ok := zones.Load(key); ok {
		return known.(*time.Location), nil
	}
	zone, err := readZone(tzid, definition)
	if err != nil {
		return nil, fmt.Errorf("VTIMEZONE %q: %w", tzid, err)
	}
	zones.Store(key, zone)
	return zone, nil
}

func (o *object) definition(tzid string) *ical.Component {
	for _, c := range o.root.Children {
		if c.Name == ical.CompTimezone && strings.TrimSpace(textOf(c, ical.PropTimezoneID)) == tzid {
			return c
		}
	}
	return nil
}

// define adds the VTIMEZONE that the standard demands for the TZID of m.
func (o *object) define(m moment) {
	if m.named() && o.definition(m.zone.String()) == nil {
		o.root.Children = slices.Insert(o.root.Children, 0, writeZone(m.zone, m.wall.Year()))
	}
}

// A transition is a change of a zone's offset, in seconds east of UTC.
type transition struct {
	at       time.Time
	from, to int
}

// reading returns what the clock shows as the change begins.
func (t transition) reading() time.Time {
	return t.at.UTC().Add(time.Duration(t.from) * time.Second)
}

func newYear(year int) time.Time { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC) }

// readZone expands the rules of a VTIMEZONE until the year 2200.
func readZone(tzid string, definition *ical.Component) (*time.Location, error) {
	var changes []transition
	for _, observance := range definition.Children {
		from, errFrom := parseOffset(value(observance, ical.PropTimezoneOffsetFrom))
		to, errTo := parseOffset(value(observance, ical.PropTimezoneOffsetTo))
		if err := errors.Join(errFrom, errTo); err != nil {
			return nil, err
		}
		// A reader without an object takes every time as a reading at the old offset.
		onsets, err := reader{zone: time.FixedZone("", from)}.pattern(observance, ical.PropDateTimeStart)
		if err != nil {
			return nil, err
		}
		starts, err := onsets.starts(time.Time{}, newYear(2200))
		if err != nil {
			return nil, err
		}
		for _, start := range starts {
			changes = append(changes, transition{start.instant(), from, to})
		}
	}
	if len(changes) == 0 {
		return nil, errors.New("it has no STANDARD or DAYLIGHT part")
	}
	slices.SortFunc(changes, func(a, b transition) int { return a.at.Compare(b.at) })
	return time.LoadLocationFromTZData(tzid, tzif(changes))
}

func parseOffset(value string) (int, error) {
	for _, layout := range []string{"-0700", "-070000"} {
		if t, err := time.Parse(layout, value); err == nil {
			_, offset := t.Zone()
			return offset, nil
		}
	}
	return 0, fmt.Errorf("%q is not an offset such as +0100", value)
}

// tzif encodes transitions as a zone file (RFC 8536, version 2), the only way
// to give a time.Location rules of one's own.
func tzif(changes []transition) []byte {
	offsets := []int{changes[0].from} // the first applies before any transition
	var times, indexes, types []byte
	for _, change := range changes {
		if !slices.Contains(offsets[1:], change.to) {
			offsets = append(offsets, change.to)
		}
		times = binary.BigEndian.AppendUint64(times, uint64(change.at.Unix()))
		indexes = append(indexes, byte(1+slices.Index(offsets[1:], change.to)))
	}
	for _, offset := range offsets {
		types = append(binary.BigEndian.AppendUint32(types, uint32(offset)), 0, 0)
	}
	header := func(counts ...int) []byte {
		out := append([]byte("TZif2"), make([]byte, 15+3*4)...) // reserved, and three unused counts
		for _, count := range counts {
			out = binary.BigEndian.AppendUint32(out, uint32(count))
		}
		return out
	}
	emptyName := []byte{0}
	return slices.Concat(header(0, 0, 0), header(len(changes), len(offsets), len(emptyName)), times, indexes, types, emptyName)
}

// writeZone describes a zone for an entry that begins in the given year.
// Changes that fall on the same weekday each year become one rule.
func writeZone(zone *time.Location, year int) *ical.Component {
	// The margin before the entry leaves room to move it.
	first, horizon := newYear(min(year, time.Now().Year())-5), newYear(max(year, time.Now().Year())+15)
	definition := ical.NewComponent(ical.CompTimezone)
	definition.Props.SetText(ical.PropTimezoneID, zone.String())

	_, offset := first.In(zone).Zone()
	changes := transitions(zone, first, horizon)
	definition.Children = append(definition.Children, observance(zone, transition{first, offset, offset}, ""))
	for len(changes) > 0 {
		rule, run := yearlyRun(changes)
		switch last := run[len(run)-1]; {
		case len(run) == 1:
			rule = ""
		case last.at.AddDate(1, 0, 0).Before(horizon):
			rule += ";UNTIL=" + last.at.UTC().Format(utcLayout)
		}
		definition.Children = append(definition.Children, observance(zone, run[0], rule))
		changes = slices.DeleteFunc(changes, func(t transition) bool { return slices.Contains(run, t) })
	}
	return definition
}

func transitions(zone *time.Location, from, to time.Time) []transition {
	var changes []transition
	for t := from.In(zone); t.Before(to); {
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(t) { // ZoneBounds stalls on the last day of a leap year
			end = t.Add(day)
		}
		_, before := t.Zone()
		if _, after := end.Zone(); after != before && end.Before(to) {
			changes = append(changes, transition{end, before, after})
		}
		t = end
	}
	return changes
}

// yearlyRun returns the rule under which the first change recurs for the most
// years in a row, and those changes.
func yearlyRun(changes []transition) (rule string, run []transition) {
	lastWeek := func(t time.Time) int {
		return -1 - (time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()-t.Day())/7
	}
	nthWeek := func(t time.Time) int { return 1 + (t.Day()-1)/7 }
	first := changes[0]
	for _, week := range []func(time.Time) int{lastWeek, nthWeek} {
		ruleOf := func(t transition) string {
			r := t.reading()
			return fmt.Sprintf("FREQ=YEARLY;BYMONTH=%d;BYDAY=%d%s", r.Month(), week(r), strings.ToUpper(r.Weekday().String()[:2]))
		}
		var alike []transition
		for _, t := range changes {
			if t.reading().Year() == first.reading().Year()+len(alike) && t.from == first.from && t.to == first.to &&
				ruleOf(t) == ruleOf(first) && t.reading().Sub(first.reading())%day == 0 {
				alike = append(alike, t)
			}
		}
		if len(alike) > len(run) {
			rule, run = ruleOf(first), alike
		}
	}
	return rule, run
}

func observance(zone *time.Location, change transition, rule string) *ical.Component {
	c := ical.NewComponent(ical.CompTimezoneStandard)
	if change.at.In(zone).IsDST() {
		c.Name = ical.CompTimezoneDaylight
	}
	offset := func(seconds int) string { return change.at.In(time.FixedZone("", seconds)).Format("-0700") }
	name, _ := change.at.In(zone).Zone()
	setValue(c, ical.PropDateTimeStart, change.reading().Format(clockLayout))
	setValue(c, ical.PropTimezoneOffsetFrom, offset(change.from))
	setValue(c, ical.PropTimezoneOffsetTo, offset(change.to))
	setValue(c, ical.PropTimezoneName, name)
	if rule != "" {
		setValue(c, ical.PropRecurrenceRule, rule)
	}
	return c
}
