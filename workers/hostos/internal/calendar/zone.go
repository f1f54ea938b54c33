package calendar

import (
	"cmp"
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

// zones caches locations and errors by name, and by the text of their VTIMEZONE: every entry repeats the same few.
var zones sync.Map

func cachedZone(key string, load func() (*time.Location, error)) (*time.Location, error) {
	once, _ := zones.LoadOrStore(key, sync.OnceValues(load))
	return once.(func() (*time.Location, error))()
}

// LoadZone returns the IANA zone of that name.
func LoadZone(name string) (*time.Location, error) {
	if name = strings.TrimSpace(name); slices.Contains([]string{"UTC", "ETC/UTC", "Z"}, strings.ToUpper(name)) {
		return time.UTC, nil
	}
	name = strings.Clone(name) // or the cache would keep the whole file in memory
	zone, err := cachedZone(name, func() (*time.Location, error) { return time.LoadLocation(name) })
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%q is not a time zone; use an IANA name such as Europe/Warsaw or America/New_York", name)
	}
	return zone, nil
}

// zone resolves a TZID. An IANA name wins, as its rules are the more current. Any other, such as Outlook's
// "W. Europe Standard Time", means what the object's own VTIMEZONE says.
func (o *object) zone(tzid string) (*time.Location, error) {
	if zone, err := LoadZone(tzid); err == nil {
		return zone, nil
	}
	definition := o.definition(tzid)
	if definition == nil {
		return nil, fmt.Errorf("the time zone %q has no VTIMEZONE and is not an IANA name such as Europe/Warsaw", tzid)
	}
	read := func() (*time.Location, error) { return readZone(tzid, definition) }
	zone, err := cachedZone(string(encode(definition)), read)
	if err = cmp.Or(definition.err, err); err != nil {
		return nil, fmt.Errorf("VTIMEZONE %q: %w", tzid, err)
	}
	return zone, nil
}

func (o *object) definition(tzid string) *component {
	for _, c := range o.parts {
		if c.name == ical.CompTimezone && strings.TrimSpace(textOf(c, ical.PropTimezoneID)) == tzid {
			return c
		}
	}
	return nil
}

// define adds the VTIMEZONE that the standard demands for the TZID of m.
func (o *object) define(m moment) {
	if m.named() && o.definition(m.zone.String()) == nil {
		first := slices.IndexFunc(o.parts, (*component).isEntry)
		o.parts = slices.Insert(o.parts, first, writeZone(m.zone, m.wall.Year()))
	}
}

// A transition is a change of a zone's offset, in seconds east of UTC.
type transition struct {
	at       time.Time
	from, to int
}

// reading returns what the clock shows as the change begins.
func (t transition) reading() time.Time { return t.at.UTC().Add(time.Duration(t.from) * time.Second) }

func newYear(year int) time.Time { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC) }

// readZone expands the rules of a VTIMEZONE until the year 2200.
func readZone(tzid string, definition *component) (*time.Location, error) {
	var changes []transition
	for _, observance := range definition.children {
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
	// The block for version 1 comes first, and is empty. So is the one name, which all offsets share.
	magic, emptyBlock, emptyName := append([]byte("TZif2"), make([]byte, 15)...), make([]byte, 6*4), []byte{0}
	counts, _ := binary.Append(nil, binary.BigEndian, []int32{0, 0, 0, int32(len(changes)), int32(len(offsets)), 1})
	return slices.Concat(magic, emptyBlock, magic, counts, times, indexes, types, emptyName)
}

// writeZone describes a zone for an entry that begins in the given year.
// Changes that fall on the same weekday each year become one rule.
func writeZone(zone *time.Location, year int) *component {
	// The margin before the entry leaves room to move it.
	first, horizon := newYear(min(year, time.Now().Year())-5), newYear(max(year, time.Now().Year())+15)
	definition := &component{name: ical.CompTimezone}
	setValue(definition, ical.PropTimezoneID, escaper.Replace(zone.String()))

	_, offset := first.In(zone).Zone()
	definition.children = []*component{observance(zone, transition{first, offset, offset})}
	runs := map[string]*component{} // by a year, and how the clock changes in it
	for _, change := range transitions(zone, first, horizon) {
		r := change.reading()
		week := 1 + (r.Day()-1)/7
		if r.AddDate(0, 0, 7).Month() != r.Month() {
			week = -1
		}
		rule := fmt.Sprintf("FREQ=YEARLY;BYMONTH=%d;BYDAY=%d%s", r.Month(), week, strings.ToUpper(r.Format("Mon")[:2]))
		how := fmt.Sprintln(rule, r.Format(time.TimeOnly), change.from, change.to)
		if change.at.AddDate(1, 0, 0).Before(horizon) {
			rule += ";UNTIL=" + change.at.UTC().Format(utcLayout)
		}
		run := runs[fmt.Sprint(r.Year()-1, how)]
		if run == nil {
			run = observance(zone, change)
			definition.children = append(definition.children, run)
		} else {
			setValue(run, ical.PropRecurrenceRule, rule)
		}
		runs[fmt.Sprint(r.Year(), how)] = run
	}
	return definition
}

func transitions(zone *time.Location, from, to time.Time) (changes []transition) {
	for t := from.In(zone); t.Before(to); t = t.Add(day) { // no zone changes twice in a day
		_, before := t.Zone()
		if _, after := t.Add(day).Zone(); after != before {
			at, _ := t.Add(day).ZoneBounds()
			changes = append(changes, transition{at, before, after})
		}
	}
	return changes
}

func observance(zone *time.Location, change transition) *component {
	c := &component{name: ical.CompTimezoneStandard}
	if change.at.In(zone).IsDST() {
		c.name = ical.CompTimezoneDaylight
	}
	offset := func(seconds int) string { return change.at.In(time.FixedZone("", seconds)).Format("-0700") }
	name, _ := change.at.In(zone).Zone()
	setValue(c, ical.PropDateTimeStart, change.reading().Format(clockLayout))
	setValue(c, ical.PropTimezoneOffsetFrom, offset(change.from))
	setValue(c, ical.PropTimezoneOffsetTo, offset(change.to))
	setValue(c, ical.PropTimezoneName, name)
	return c
}
