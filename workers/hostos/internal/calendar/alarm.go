package calendar

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-ical"
)

const maxAlertMinutes = 366 * 24 * 60

// alertMinutes returns how long before the start an alarm shows or sounds. Other
// alarms, such as e-mails and those at a fixed time, are neither listed nor replaced.
func alertMinutes(alarm *component) (int, bool) {
	if alarm.name != ical.CompAlarm || ringsAtEnd(alarm) || alarm.is(ical.PropAction, "EMAIL") {
		return 0, false
	}
	offset, err := (&ical.Prop{Value: value(alarm, ical.PropTrigger)}).Duration()
	return int(-offset / time.Minute), err == nil && offset <= 0
}

func ringsAtEnd(alarm *component) bool {
	return strings.EqualFold(alarm.get(ical.PropTrigger).param(ical.ParamRelated), "END")
}

func alerts(c *component) (all []int) {
	for _, alarm := range c.children {
		if minutes, ok := alertMinutes(alarm); ok {
			all = append(all, minutes)
		}
	}
	return all
}

// setAlerts replaces the alerts of an event, unless wanted is nil.
func setAlerts(c *component, wanted *[]int) error {
	if wanted == nil {
		return nil
	}
	c.children = slices.DeleteFunc(c.children, func(alarm *component) bool {
		_, ok := alertMinutes(alarm)
		return ok
	})
	for _, minutes := range *wanted {
		if minutes < 0 || minutes > maxAlertMinutes {
			return fmt.Errorf("alerts: %d is not a number of minutes from 0 to a year", minutes)
		}
		addAlarm(c, "", fmt.Sprintf("-PT%dM", minutes))
	}
	return nil
}

func addAlarm(c *component, params, trigger string) {
	alarm := &component{name: ical.CompAlarm}
	alarm.set(newProperty(ical.PropTrigger, params, trigger))
	setValue(alarm, ical.PropAction, "DISPLAY")
	setValue(alarm, ical.PropDescription, "Reminder")
	c.children = append(c.children, alarm)
}

// fixedTime returns when an alarm rings, if its trigger is a time. Apple and RFC 9074 give an alarm that rings at a
// place, or never, a time in 1976 that stands for none.
func (s *series) fixedTime(alarm *component) (moment, bool) {
	m, err := s.moment(alarm, ical.PropTrigger)
	return m, err == nil && m.stamp() != "19760401T005545Z" && !alarm.has("PROXIMITY")
}

// moveAlarms keeps the alarms at a fixed time as far from the entry as they were. Between a date and a time only the
// day moves, since nobody wants a ring at midnight. A snooze (RFC 9074) belongs to the old time, and is dropped.
func (s *series) moveAlarms(c *component, from, to moment) {
	if (from.form == date) != (to.form == date) {
		from, to = from.withWall(from.midnight()), to.withWall(to.midnight())
	}
	shift := to.instant().Sub(from.instant())
	if shift == 0 {
		return
	}
	c.children = slices.DeleteFunc(c.children, func(alarm *component) bool {
		return strings.EqualFold(alarm.get(ical.PropRelatedTo).param("RELTYPE"), "SNOOZE")
	})
	for _, alarm := range c.children {
		if m, ok := s.fixedTime(alarm); ok {
			alarm.set(newProperty(ical.PropTrigger, ";VALUE=DATE-TIME", m.instant().Add(shift).UTC().Format(utcLayout)))
			alarm.del("ACKNOWLEDGED")
		}
	}
}
