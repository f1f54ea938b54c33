package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/emersion/go-ical"
)

// An occurrence is an event at one time.
type occurrence struct {
	series *series
	// component is an override, or else the master.
	component  *component
	start, end moment
	// slot is the start that the rule gives it; nil for a single event or a series as a whole.
	slot *moment
}

func (o occurrence) id() string {
	if o.slot == nil {
		return o.series.id()
	}
	return o.series.id() + "#" + o.slot.stamp()
}

// splitID is the reverse of id.
func splitID(id string, zone *time.Location) (uid string, slot *moment) {
	id = strings.TrimSpace(id)
	if i := strings.LastIndexByte(id, '#'); i >= 0 {
		if m, err := parseStored(id[i+1:], zone); err == nil {
			return id[:i], &m
		}
	}
	return id, nil
}

func (o occurrence) overlaps(from, to time.Time) bool {
	start := o.start.instant()
	return start.Before(to) && (o.end.instant().After(from) || start.Equal(from))
}

// span returns the start and length that an event component states.
func (s *series) span(c *component) (start moment, l length, err error) {
	if start, err = s.moment(c, ical.PropDateTimeStart); err != nil {
		return start, l, err
	}
	if c.has(ical.PropDateTimeEnd) {
		var end moment
		if end, err = s.moment(c, ical.PropDateTimeEnd); err == nil {
			l = between(start, end)
		}
	} else if duration := value(c, ical.PropDuration); duration != "" {
		l, err = parseLength(duration)
	}
	if err == nil && (l.days < 0 || l.exact < 0) {
		err = errors.New("it ends before it starts")
	}
	if start.form == date && l.days == 0 && l.exact < day {
		l = length{days: 1}
	}
	return start, l, err
}

// A schedule is a series of events with its times read.
type schedule struct {
	*series
	pattern pattern
	length  length
	moved   []occurrence // one for each override
}

func (s *series) schedule() (*schedule, error) {
	if s.err != nil {
		return nil, s.err
	}
	sc := &schedule{series: s}
	var err error
	if s.master != nil {
		if sc.pattern, err = s.pattern(s.master, ical.PropDateTimeStart); err != nil {
			return nil, err
		}
		if _, sc.length, err = s.span(s.master); err != nil {
			return nil, err
		}
	}
	for _, c := range s.overrides {
		if c.get(ical.PropRecurrenceID).param(ical.ParamRange) != "" {
			return nil, errors.New("RECURRENCE-ID with a RANGE is not supported")
		}
		slot, err := s.moment(c, ical.PropRecurrenceID)
		if err != nil {
			return nil, err
		}
		start, l, err := s.span(c)
		if err != nil {
			return nil, err
		}
		if s.master != nil {
			slot = sc.pattern.align(slot)
		}
		sc.moved = append(sc.moved, occurrence{s, c, start, start.add(l), &slot})
	}
	return sc, nil
}

// regular returns the occurrence that the master describes for start.
func (sc *schedule) regular(start moment, slot *moment) occurrence {
	return occurrence{sc.series, sc.master, start, start.add(sc.length), slot}
}

// during returns the occurrences that overlap a period.
func (sc *schedule) during(from, to time.Time) ([]occurrence, error) {
	var found []occurrence
	replaced := map[string]bool{}
	for _, o := range sc.moved {
		replaced[o.slot.stamp()] = true
		if o.overlaps(from, to) && !o.component.is(ical.PropStatus, "CANCELLED") {
			found = append(found, o)
		}
	}
	if sc.master == nil {
		return found, nil
	}
	starts, err := sc.pattern.starts(from.AddDate(0, 0, -sc.length.days-1).Add(-sc.length.exact), to)
	for _, start := range starts {
		o := sc.regular(start, nil)
		if sc.pattern.repeats() {
			o.slot = &start
		}
		if !replaced[start.stamp()] && o.overlaps(from, to) {
			found = append(found, o)
		}
	}
	return found, err
}

// find returns the occurrence in slot, or for nil the series as a whole.
func (sc *schedule) find(slot *moment) (occurrence, error) {
	if slot == nil {
		if sc.master == nil {
			return occurrence{}, fmt.Errorf("the calendar holds only single occurrences of %s; use the id of one, such as %s", sc.uid, sc.moved[0].id())
		}
		return sc.regular(sc.pattern.start, nil), nil
	}
	for _, o := range sc.moved {
		if o.slot.stamp() == slot.stamp() {
			return o, nil
		}
	}
	if sc.pattern.repeats() {
		if start := sc.pattern.align(*slot); sc.pattern.has(start) {
			return sc.regular(start, &start), nil
		}
	}
	return occurrence{}, fmt.Errorf("the event %s has no occurrence %s; list the events for their current ids", sc.uid, slot.stamp())
}

// occurrence returns the one in slot, or for nil the series as a whole.
func (s *series) occurrence(slot *moment) (occurrence, *schedule, error) {
	sc, err := s.schedule()
	if err != nil {
		return occurrence{}, nil, s.object.unreadable(err)
	}
	o, err := sc.find(slot)
	return o, sc, err
}
