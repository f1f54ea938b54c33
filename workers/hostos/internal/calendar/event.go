package calendar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/emersion/go-ical"

	"speedwave/workers/kit"
)

// An Event is a single event, one occurrence of a series, or a series as a whole.
type Event struct {
	ID          string   `json:"id"`
	SeriesID    string   `json:"series_id,omitempty" jsonschema:"on an occurrence: the id of its whole series"`
	Summary     string   `json:"summary"`
	Start       string   `json:"start"`
	End         string   `json:"end" jsonschema:"exclusive; for an all-day event, the day after its last"`
	AllDay      bool     `json:"all_day"`
	Busy        bool     `json:"busy" jsonschema:"false if it is transparent, cancelled, or declined by the user"`
	Transparent bool     `json:"transparent,omitempty"`
	Private     bool     `json:"private,omitempty" jsonschema:"its texts and people are withheld"`
	Timezone    string   `json:"timezone,omitempty"`
	Recurrence  string   `json:"recurrence,omitempty"`
	Location    string   `json:"location,omitempty"`
	Description string   `json:"description,omitempty"`
	URL         string   `json:"url,omitempty"`
	Status      string   `json:"status,omitempty"`
	Alerts      []int    `json:"alerts,omitempty"`
	Organizer   string   `json:"organizer,omitempty"`
	Attendees   []string `json:"attendees,omitempty"`
	Declined    []string `json:"declined,omitempty" jsonschema:"the attendees who declined"`
}

func (o occurrence) event() Event {
	c, zone := o.series.shown(o.component), o.start.zoneOr(o.series.zone)
	e := Event{
		ID: o.id(), Summary: textOf(c, ical.PropSummary), Private: o.series.private(o.component),
		Start: o.start.format(zone), End: o.end.format(zone), AllDay: o.start.form == date,
		Location: textOf(c, ical.PropLocation), Description: textOf(c, ical.PropDescription),
		URL: value(c, ical.PropURL), Status: strings.ToLower(value(o.component, ical.PropStatus)),
		Alerts: alerts(o.component), Organizer: address(value(c, ical.PropOrganizer)),
		Transparent: o.component.is(ical.PropTransparency, "TRANSPARENT"),
	}
	if o.slot != nil {
		e.SeriesID = o.series.id()
	}
	if o.start.named() {
		e.Timezone = zone.String()
	}
	if o.series.master != nil {
		e.Recurrence = strings.Join(ruleParts(value(o.series.master, ical.PropRecurrenceRule)), ";")
	}
	e.Busy = !e.Transparent && e.Status != "cancelled"
	for _, attendee := range o.component.all(ical.PropAttendee) {
		who := address(attendee.value())
		if e.Attendees = append(e.Attendees, who); strings.EqualFold(attendee.param("PARTSTAT"), "DECLINED") {
			isOwn := func(own string) bool { return strings.EqualFold(address(own), who) }
			e.Declined, e.Busy = append(e.Declined, who), e.Busy && !slices.ContainsFunc(o.series.object.owners, isOwn)
		}
	}
	if e.Private {
		e.Attendees, e.Declined = nil, nil
	}
	return e
}

func address(uri string) string {
	if scheme, rest, _ := strings.Cut(uri, ":"); strings.EqualFold(scheme, "mailto") {
		return rest
	}
	return uri
}

// An EventQuery selects the events that overlap a period.
type EventQuery struct {
	Start      string `json:"start" jsonschema:"ISO 8601 date or time"`
	End        string `json:"end" jsonschema:"exclusive; the same date as start means that one day"`
	Search     string `json:"search,omitempty" jsonschema:"text in the summary, location or description"`
	SkipBroken bool   `json:"skip_broken,omitempty" jsonschema:"leave out entries that cannot be read, instead of failing"`
	kit.Paging
}

const maxOccurrences, maxListMiB = 50_000, 96

var errTooMany = &kit.Error{Message: "the period holds more than 50,000 events; ask for a shorter one"}

// Events returns the matching events by start, each series as its occurrences.
func (c *Calendar) Events(ctx context.Context, q EventQuery) ([]Event, error) {
	start, _, errStart := parseInput("start", q.Start, c.zone)
	end, _, errEnd := parseInput("end", q.End, c.zone)
	if err := errors.Join(errStart, errEnd); err != nil {
		return nil, err
	}
	if end.form == date && end.wall.Equal(start.midnight()) {
		end = end.add(length{days: 1})
	}
	from, to := start.instant(), end.instant()
	if !to.After(from) {
		return nil, fmt.Errorf("end: %s is not after start", q.End)
	}

	var found []occurrence
	err := c.each(ctx, query{kind: events, from: from, to: to}, q.SkipBroken, func(s *series) error {
		sc, err := s.schedule()
		if err != nil {
			return err
		}
		during, err := sc.during(from, to)
		unwanted := func(o occurrence) bool { return !s.mentions(ctx, o.component, q.Search) }
		if found = append(found, slices.DeleteFunc(during, unwanted)...); len(found) > maxOccurrences {
			return errTooMany
		}
		return cmp.Or(kit.Hold(ctx, 64*len(during)), err)
	})
	if err != nil {
		return nil, err
	}
	summary := func(o occurrence) string { return value(o.series.shown(o.component), ical.PropSummary) }
	slices.SortStableFunc(found, func(a, b occurrence) int {
		return cmp.Or(a.start.instant().Compare(b.start.instant()), cmp.Compare(summary(a), summary(b)), cmp.Compare(a.series.uid, b.series.uid))
	})
	found, err = kit.Cut(q.Paging, found)
	list, size := []Event{}, 0
	for i := 0; i < len(found) && err == nil; i++ { // a short file can make a long list, as a series repeats its texts
		list = append(list, found[i].event())
		n := len(fmt.Sprint(list[i]))
		if size, err = size+n, kit.Hold(ctx, n); size > maxListMiB<<20 {
			err = fmt.Errorf("the list is larger than %d MiB; read it in parts, with limit and offset", maxListMiB)
		}
	}
	return list, err
}

// Event returns the event, occurrence or series with the given id.
func (c *Calendar) Event(ctx context.Context, in Ref) (Event, error) {
	uid, slot := splitID(in.ID, c.zone)
	s, err := c.lookup(ctx, events, uid)
	if err != nil {
		return Event{}, err
	}
	return s.event(slot)
}

func (s *series) event(slot *moment) (Event, error) {
	o, _, err := s.occurrence(slot)
	if err != nil {
		return Event{}, err
	}
	return o.event(), nil
}

// DeleteEvent deletes an event, one occurrence, or a series with all its occurrences. It returns what was deleted.
func (c *Calendar) DeleteEvent(ctx context.Context, in Ref) (deleted Event, err error) {
	uid, slot := splitID(in.ID, c.zone)
	err = c.edit(ctx, events, uid, func(s *series) error {
		o, _, err := s.occurrence(slot)
		switch {
		case slot == nil: // also for a series that cannot be read
			if deleted = (Event{ID: uid}); err == nil {
				deleted = o.event()
			}
			s.remove(s.components()...)
			return nil
		case err != nil:
			return err
		}
		deleted = o.event()
		if o.component != s.master {
			s.remove(o.component)
		}
		if s.master != nil {
			s.master.add(o.slot.prop(ical.PropExceptionDates))
			revise(s.master)
		}
		return nil
	})
	return deleted, err
}
