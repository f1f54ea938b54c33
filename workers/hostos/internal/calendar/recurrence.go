package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-ical"
	"github.com/teambition/rrule-go"
)

const (
	// maxSteps bounds the expansion of one rule: 22 years of hourly repeats.
	maxSteps = 200_000
	// maxPerDay bounds BYHOUR × BYMINUTE × BYSECOND, which rrule-go expands for a whole period at once.
	maxPerDay = 96
)

// A pattern says when something repeats.
type pattern struct {
	start    moment
	rule     *rrule.ROption // on the wall clock of start; nil without an RRULE
	added    []moment
	excluded []moment
}

// pattern reads the recurrence of c, which counts from its property anchor.
func (r reader) pattern(c *component, anchor string) (p pattern, err error) {
	if p.start, err = r.moment(c, anchor); err != nil {
		return p, err
	}
	if len(c.all(ical.PropRecurrenceRule)) > 1 || c.has("EXRULE") {
		return p, errors.New("EXRULE and a second RRULE are not supported")
	}
	if rule := value(c, ical.PropRecurrenceRule); rule != "" {
		if p.rule, err = parseRule(rule, p.start); err != nil {
			return p, fmt.Errorf("RRULE: %w", err)
		}
	}
	if p.added, err = r.moments(c, ical.PropRecurrenceDates); err != nil {
		return p, err
	}
	p.excluded, err = r.moments(c, ical.PropExceptionDates)
	return p, err
}

// ruleParts splits a rule as people write it into its NAME=VALUE parts.
func ruleParts(rule string) []string {
	rule = strings.TrimPrefix(strings.ToUpper(strings.Join(strings.Fields(rule), "")), "RRULE:")
	return strings.FieldsFunc(rule, func(r rune) bool { return r == ';' })
}

// parseRule reads an RRULE. It is expanded on the wall clock and only then
// placed in its zone, which keeps clock changes out of rrule-go.
func parseRule(rule string, start moment) (*rrule.ROption, error) {
	var until time.Time
	var others []string
	for _, part := range ruleParts(rule) {
		switch name, content, _ := strings.Cut(part, "="); {
		case name == "UNTIL":
			last, err := parseStored(strings.NewReplacer("-", "", ":", "").Replace(content), start.zone)
			if err != nil {
				return nil, fmt.Errorf("UNTIL: %w", err)
			}
			if until = last.wall; last.form == date {
				until = until.Add(day - time.Second)
			} else if start.form != date {
				until = momentOf(last.instant().In(start.zone)).wall
			}
		case name == "DTSTART", name == "BYEASTER": // rrule-go's own additions
			return nil, fmt.Errorf("%s is not part of a rule", name)
		case (name == "COUNT" || name == "INTERVAL") && strings.TrimLeft(content, "0123456789") != "",
			(name == "COUNT" || name == "INTERVAL") && (strings.Trim(content, "0") == "" || len(content) > 6):
			return nil, fmt.Errorf("%s must be a number from 1 to 999999", name)
		default:
			others = append(others, part)
		}
	}
	option, err := rrule.StrToROption(strings.Join(others, ";"))
	if err == nil {
		option.Dtstart, option.Until = start.wall, until
		_, err = rrule.NewRRule(*option)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%q is not a rule such as FREQ=WEEKLY;BYDAY=MO,WE;COUNT=10: %w", rule, err)
	// rrule-go never returns from some such rules, when they match nothing.
	case option.Freq > rrule.HOURLY, option.Freq == rrule.HOURLY && len(option.Byhour)+len(option.Bysetpos) > 0,
		max(1, len(option.Byhour))*max(1, len(option.Byminute))*max(1, len(option.Bysecond)) > maxPerDay:
		return nil, fmt.Errorf("%q repeats too finely; use FREQ=DAILY with BYHOUR and BYMINUTE, up to %d times a day", rule, maxPerDay)
	case option.Freq == rrule.HOURLY && start.form == date:
		return nil, errors.New("an all-day entry cannot repeat hourly")
	case slices.ContainsFunc(option.Byweekday, func(d rrule.Weekday) bool { return max(d.N(), -d.N()) > 5 }) &&
		(option.Freq != rrule.YEARLY || len(option.Bymonth) > 0):
		return nil, fmt.Errorf("%q counts more than five weeks in a month", rule)
	}
	return option, nil
}

// formatRule returns a valid rule with UNTIL in the form that the standard
// demands for start: a date for a date, and UTC for a zone.
func formatRule(rule string, until time.Time, start moment) string {
	parts := slices.DeleteFunc(ruleParts(rule), func(part string) bool { return strings.HasPrefix(part, "UNTIL=") })
	if last := start.withWall(until); !until.IsZero() {
		if last.form == zoned {
			last = momentOf(last.instant().UTC())
		}
		parts = append(parts, "UNTIL="+last.prop(ical.PropDateTimeEnd).value())
	}
	frequency := slices.IndexFunc(parts, func(part string) bool { return strings.HasPrefix(part, "FREQ=") })
	parts[0], parts[frequency] = parts[frequency], parts[0] // old readers need it first
	return strings.Join(parts, ";")
}

func (p pattern) repeats() bool { return p.rule != nil || len(p.added) > 0 }

// readings iterates over the matches of the rule until limit, whatever its COUNT.
func (p pattern) readings(limit time.Time) rrule.Next {
	option := *p.rule
	option.Count = 0
	if option.Until.IsZero() || option.Until.After(limit) {
		option.Until = limit
	}
	rule, _ := rrule.NewRRule(option) // parseRule has checked it
	return rule.Iterator()
}

// starts returns, in order, the occurrences that begin from from to to, both
// included. As the standard says, start is always the first.
func (p pattern) starts(from, to time.Time) ([]moment, error) {
	all := []moment{p.start}
	if p.rule != nil {
		// No zone is a day away from UTC, so readings outside these are out of range.
		earliest, next := from.Add(-day), p.readings(to.Add(day))
		for count := 1; count != p.rule.Count; {
			wall, ok := next()
			if !ok {
				break
			}
			if wall.Equal(p.start.wall) {
				continue
			}
			if count++; count > maxSteps {
				return nil, fmt.Errorf("it repeats more than %d times before the end of the period", maxSteps)
			}
			if !wall.Before(earliest) {
				all = append(all, p.start.withWall(wall))
			}
		}
	}
	for _, m := range p.added {
		all = append(all, p.align(m))
	}
	seen := map[string]bool{}
	for _, m := range p.excluded {
		seen[p.align(m).stamp()] = true
	}
	all = slices.DeleteFunc(all, func(m moment) bool {
		stamp, t := m.stamp(), m.instant()
		drop := seen[stamp] || t.Before(from) || t.After(to)
		seen[stamp] = true
		return drop
	})
	slices.SortFunc(all, func(a, b moment) int { return cmp.Compare(a.instant().Unix(), b.instant().Unix()) })
	return all, nil
}

// has reports whether an occurrence begins at m.
func (p pattern) has(m moment) bool {
	found, _ := p.starts(m.instant(), m.instant())
	return len(found) > 0
}

// align puts a reference to an occurrence in the terms of the series. Programs
// differ: they name a day by its midnight, or a timed occurrence by its day.
func (p pattern) align(m moment) moment {
	switch {
	case p.start.form == date:
		return p.start.withWall(m.midnight())
	case m.form == date:
		return p.start.withWall(m.wall.Add(p.start.clock()))
	case m.form == floating:
		return p.start.withWall(m.wall)
	}
	return p.start.at(m.instant())
}
