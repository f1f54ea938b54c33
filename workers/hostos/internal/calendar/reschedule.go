package calendar

import (
	"fmt"
	"slices"
	"time"

	"github.com/emersion/go-ical"
)

// changeSeries changes a single event, or a series together with its exceptions.
func (sc *schedule) changeSeries(whole occurrence, ch EventChange) error {
	for _, c := range sc.overrides {
		// What an occurrence merely copied from its series goes on following it.
		err := setTexts(c, slices.DeleteFunc(ch.texts(), func(t textChange) bool { return textOf(c, t.name) != textOf(sc.master, t.name) }))
		if err == nil && slices.Equal(alerts(c), alerts(sc.master)) {
			err = setAlerts(c, ch.Alerts)
		}
		if err != nil {
			return err
		}
		revise(c)
	}
	if err := ch.describe(sc.master); err != nil {
		return err
	}
	revise(sc.master)
	if !ch.retimes() && ch.Recurrence == nil {
		return nil
	}

	rule := value(sc.master, ical.PropRecurrenceRule)
	if ch.Recurrence != nil {
		rule = *ch.Recurrence
	}
	start, end, err := ch.times(&whole, sc.zone, rule != "")
	if err != nil {
		return err
	}
	if rule != "" && !sc.pattern.repeats() && ch.Start+ch.Timezone == "" && start.form == zoned && !start.named() {
		// A single event may be stored in UTC, but is meant to repeat by the person's clock.
		start = moment{zone: sc.zone}.at(start.instant())
		end = start.at(end.instant())
	}
	sc.setSpan(sc.master, start, end)
	switch {
	case rule == "":
		sc.master.del(ical.PropRecurrenceRule)
		if ch.Recurrence != nil {
			sc.master.del(ical.PropRecurrenceDates)
		}
	case ch.Recurrence != nil:
		err = sc.setRule(rule, start)
	case start != whole.start:
		err = sc.setRule(formatRule(rule, sc.lastDay(), start), start)
	}
	if err != nil {
		return err
	}
	return sc.carryExceptions(start, between(start, end))
}

// lastDay returns the end of the last day that UNTIL admits, so that a series
// neither loses nor gains an occurrence when its time of day changes.
func (sc *schedule) lastDay() time.Time {
	until := sc.pattern.rule.Until
	if until.IsZero() {
		return until
	}
	return until.Add(-sc.pattern.start.clock()).Truncate(day).Add(day - time.Second)
}

// carryExceptions keeps added, deleted and changed occurrences attached to the series, which now has the given start
// and length. They are stored by their time, so they would otherwise come back or appear twice.
func (sc *schedule) carryExceptions(start moment, l length) error {
	old, master := sc.pattern, sc.master
	moved := func(slot moment) moment { return start.withWall(slot.wall.Add(start.wall.Sub(old.start.wall))) }
	sameDay := func(slot moment) moment { return start.withWall(slot.wall.Add(start.clock() - old.start.clock())) }

	if master.has(ical.PropRecurrenceDates) {
		master.del(ical.PropRecurrenceDates)
		for _, added := range old.added {
			master.add(sameDay(old.align(added)).prop(ical.PropRecurrenceDates))
		}
	}
	master.del(ical.PropExceptionDates)
	current, err := sc.series.pattern(master, ical.PropDateTimeStart)
	if err != nil {
		return err
	}
	// An exception stays on its day if the series still meets then, and else moves with the start.
	carry := func(slot moment) (moment, bool) {
		candidates := []moment{sameDay(slot), moved(slot)}
		if start.stamp() == old.start.stamp() { // only the zone changed, which may shift the date
			candidates = candidates[1:]
		}
		for _, candidate := range candidates {
			if current.repeats() && current.has(candidate) {
				return candidate, true
			}
		}
		return slot, false
	}

	for _, excluded := range old.excluded {
		if slot, ok := carry(old.align(excluded)); ok {
			master.add(slot.prop(ical.PropExceptionDates))
		}
	}
	taken := map[string]bool{}
	for _, o := range sc.moved {
		slot, ok := carry(*o.slot)
		if !ok || taken[slot.stamp()] {
			return fmt.Errorf("the occurrence of %s was changed on its own and has no place in the new series; delete it first (id %s)", o.start.format(o.start.zoneOr(sc.zone)), o.id())
		}
		taken[slot.stamp()] = true
		if regular := sc.regular(*o.slot, nil); o.start.stamp() == regular.start.stamp() && o.end.stamp() == regular.end.stamp() {
			sc.setSpan(o.component, slot, slot.add(l))
		}
		sc.setMoment(o.component, ical.PropRecurrenceID, slot)
	}
	return nil
}
