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
func alertMinutes(alarm *ical.Component) (int, bool) {
	trigger := alarm.Props.Get(ical.PropTrigger)
	if alarm.Name != ical.CompAlarm || trigger == nil || ringsAtEnd(alarm) || strings.EqualFold(value(alarm, ical.PropAction), "EMAIL") {
		return 0, false
	}
	offset, err := trigger.Duration()
	return int(-offset / time.Minute), err == nil && offset <= 0
}

func ringsAtEnd(alarm *ical.Component) bool {
	trigger := alarm.Props.Get(ical.PropTrigger)
	return trigger != nil && strings.EqualFold(trigger.Params.Get(ical.ParamRelated), "END")
}

func alerts(c *ical.Component) []int {
	var all []int
	for _, alarm := range c.Children {
		if minutes, ok := alertMinutes(alarm); ok {
			all = append(all, minutes)
		}
	}
	return all
}

// setAlerts replaces the alerts of an event, unless wanted is nil.
func setAlerts(c *ical.Component, wanted *[]int) error {
	if wanted == nil {
		return nil
	}
	c.Children = slices.DeleteFunc(c.Children, func(alarm *ical.Component) bool {
		_, ok := alertMinutes(alarm)
		return ok
	})
	for _, minutes := range *wanted {
		if minutes < 0 || minutes > maxAlertMinutes {
			return fmt.Errorf("alerts: %d is not a number of minutes from 0 to a year", minutes)
		}
		addAlarm(c, ical.Prop{Value: fmt.Sprintf("-PT%dM", minutes)})
	}
	return nil
}

func addAlarm(c *ical.Component, trigger ical.Prop) {
	alarm := ical.NewComponent(ical.CompAlarm)
	trigger.Name = ical.PropTrigger
	alarm.Props.Set(&trigger)
	setValue(alarm, ical.PropAction, "DISPLAY")
	setValue(alarm, ical.PropDescription, "Reminder")
	c.Children = append(c.Children, alarm)
}
