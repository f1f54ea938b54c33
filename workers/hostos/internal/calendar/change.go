package calendar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/emersion/go-ical"
)

// A NewEvent describes an event to create.
type NewEvent struct {
	Summary string `json:"summary" jsonschema:"the title"`
	Start   string `json:"start" jsonschema:"ISO 8601, such as 2027-03-28T09:00, with or without an offset; a date alone makes an all-day event"`
	EventDetails
}

// An EventChange names the fields to change; the others stay as they are.
type EventChange struct {
	ID      string  `json:"id" jsonschema:"an occurrence's id changes only that one; its series_id changes them all"`
	Summary *string `json:"summary,omitempty"`
	Start   string  `json:"start,omitempty" jsonschema:"ISO 8601; without end, the event keeps its length"`
	EventDetails
}

// EventDetails are the optional fields of an event. An empty text removes one.
type EventDetails struct {
	End         string  `json:"end,omitempty" jsonschema:"exclusive: an all-day event ends on the day after its last. Default: one hour or one day after start"`
	Timezone    string  `json:"timezone,omitempty" jsonschema:"IANA name, such as Europe/Warsaw"`
	Recurrence  *string `json:"recurrence,omitempty" jsonschema:"an RRULE, such as FREQ=WEEKLY;BYDAY=MO,WE;COUNT=10"`
	Location    *string `json:"location,omitempty"`
	Description *string `json:"description,omitempty"`
	Alerts      *[]int  `json:"alerts,omitempty" jsonschema:"minutes before the start at which the calendar program reminds"`
}

func (ch EventChange) texts() []textChange {
	return []textChange{{ical.PropSummary, ch.Summary}, {ical.PropLocation, ch.Location}, {ical.PropDescription, ch.Description}}
}

// describe applies all of the change that is not about time.
func (ch EventChange) describe(c *component) error {
	return errors.Join(setTexts(c, ch.texts()), setAlerts(c, ch.Alerts))
}

func (ch EventChange) retimes() bool { return ch.Start != "" || ch.End != "" || ch.Timezone != "" }

// CreateEvent adds an event or a series.
func (c *Calendar) CreateEvent(ctx context.Context, in NewEvent) (Event, error) {
	s, ch := newSeries(events, c.zone), EventChange{Summary: &in.Summary, Start: in.Start, EventDetails: in.EventDetails}
	if err := ch.describe(s.master); err != nil {
		return Event{}, err
	}
	repeats := in.Recurrence != nil && *in.Recurrence != ""
	start, end, err := ch.times(nil, c.zone, repeats)
	if err != nil {
		return Event{}, err
	}
	s.setSpan(s.master, start, end)
	if repeats {
		if err := s.setRule(*in.Recurrence, start); err != nil {
			return Event{}, err
		}
	}
	created, err := s.event(nil)
	if err != nil {
		return Event{}, err
	}
	return created, c.create(ctx, events, s.uid, encode(s.object.parts...))
}

// UpdateEvent changes an event, one occurrence or a whole series.
func (c *Calendar) UpdateEvent(ctx context.Context, ch EventChange) (updated Event, err error) {
	if ch == (EventChange{ID: ch.ID}) {
		return Event{}, errors.New("there is nothing to change: pass a field besides id")
	}
	uid, slot := splitID(ch.ID, c.zone)
	err = c.edit(ctx, events, uid, func(s *series) error {
		o, sc, err := s.occurrence(slot)
		if err != nil {
			return err
		}
		if err := s.refusePrivate(o.component, ch.texts()); err != nil {
			return err
		}
		if slot == nil {
			err = sc.changeSeries(o, ch)
		} else {
			err = s.changeOccurrence(o, ch)
		}
		if err == nil {
			updated, err = s.event(slot)
		}
		return err
	})
	return updated, err
}

func (s *series) changeOccurrence(o occurrence, ch EventChange) error {
	if ch.Recurrence != nil {
		return fmt.Errorf("recurrence: belongs to the whole series; pass its id, %s", s.id())
	}
	start, end, err := ch.times(&o, s.zone, false)
	if err != nil {
		return err
	}
	c := o.component
	if c == s.master {
		c = clone(s.master)
		c.del(ical.PropRecurrenceRule, ical.PropRecurrenceDates, ical.PropExceptionDates)
		s.setMoment(c, ical.PropRecurrenceID, *o.slot)
		s.overrides = append(s.overrides, c)
		s.object.parts = slices.Insert(s.object.parts, slices.Index(s.object.parts, s.master)+1, c)
	}
	if c != o.component || ch.retimes() {
		s.setSpan(c, start, end)
	}
	revise(c)
	return ch.describe(c)
}

// times returns when an event is after the change. old is nil for a new one.
func (ch EventChange) times(old *occurrence, home *time.Location, repeats bool) (start, end moment, err error) {
	zone, chosen := home, old != nil && old.start.named()
	if chosen {
		zone = old.start.zone
	}
	if ch.Timezone != "" {
		if zone, err = LoadZone(ch.Timezone); err != nil {
			return start, end, fmt.Errorf("timezone: %w", err)
		}
		chosen = true
	}

	switch {
	case old == nil || ch.Start != "":
		var offset *int
		if start, offset, err = parseInput("start", ch.Start, zone); err == nil && offset != nil && !chosen {
			start, err = atOffset(start, *offset, repeats)
		}
		if err != nil {
			return start, end, err
		}
	case ch.Timezone != "" && old.start.form != date:
		start = moment{zone: zone}.at(old.start.instant())
	default:
		start = old.start
	}

	switch {
	case ch.End != "":
		end, err = parseEnd(ch.End, start, zone)
	case old != nil && (old.start.form == date) == (start.form == date):
		end = start.add(between(old.start, old.end))
	case start.form == date:
		end = start.add(length{days: 1})
	default:
		end = start.add(length{exact: time.Hour})
	}
	return start, end, err
}

// atOffset picks the zone for a start that came with an offset and no zone:
// the person's own if it fits, and otherwise one that means just that offset.
func atOffset(start moment, offset int, repeats bool) (moment, error) {
	t := start.instant()
	if _, own := t.Zone(); own == offset {
		return start, nil
	}
	if !repeats || offset == 0 {
		return momentOf(t.UTC()), nil
	}
	// In UTC the series could fall on another weekday than its rule names.
	zone, err := LoadZone(fmt.Sprintf("Etc/GMT%+d", -offset/3600))
	if err != nil || offset%3600 != 0 {
		return start, errors.New("timezone: a series at this offset needs its zone, such as Asia/Kolkata")
	}
	return momentOf(t.In(zone)), nil
}

func parseEnd(input string, start moment, zone *time.Location) (moment, error) {
	end, _, err := parseInput("end", input, zone)
	switch {
	case err != nil:
		return end, err
	case (end.form == date) != (start.form == date):
		return end, errors.New("end: give two dates for an all-day event, or two times")
	case end.instant().Before(start.instant()):
		return end, fmt.Errorf("end: %s is before the start, %s", end.format(zone), start.format(zone))
	case end.form != date:
		return start.at(end.instant()), nil
	case end.wall.Equal(start.wall):
		return end.add(length{days: 1}), nil
	}
	return end, nil
}

func (s *series) setSpan(c *component, start, end moment) {
	if old, err := s.moment(c, ical.PropDateTimeStart); err == nil {
		s.moveAlarms(c, old, start)
	}
	c.del(ical.PropDuration)
	s.setMoment(c, ical.PropDateTimeStart, start)
	if end.stamp() == start.stamp() { // DTEND has to be later than DTSTART
		c.del(ical.PropDateTimeEnd)
	} else {
		s.setMoment(c, ical.PropDateTimeEnd, end)
	}
}

// setRule refuses a start that the rule would not give: the standard leaves
// such a series undefined, and programs show it differently.
func (s *series) setRule(rule string, start moment) error {
	option, err := parseRule(rule, start)
	if err != nil {
		return fmt.Errorf("recurrence: %w", err)
	}
	if option.Count > 0 && !option.Until.IsZero() {
		return errors.New("recurrence: give COUNT or UNTIL, not both")
	}
	first, ok := pattern{start: start, rule: option}.readings(start.wall.AddDate(100, 0, 0))()
	if !ok {
		return fmt.Errorf("recurrence: %s has no occurrence on or after the start", rule)
	}
	if !first.Equal(start.wall) {
		return fmt.Errorf("start: does not fit the recurrence %s, whose next occurrence is %s; change one of them", rule, start.withWall(first).format(start.zone))
	}
	setValue(s.master, ical.PropRecurrenceRule, formatRule(rule, option.Until, start))
	return nil
}
