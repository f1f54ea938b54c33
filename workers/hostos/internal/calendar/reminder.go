package calendar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-ical"

	"speedwave/workers/kit"
)

// A Reminder is a task, stored as a VTODO.
type Reminder struct {
	ID          string `json:"id"`
	Summary     string `json:"summary"`
	Due         string `json:"due,omitempty"`
	Description string `json:"description,omitempty"`
	Priority    int    `json:"priority,omitempty"`
	Recurrence  string `json:"recurrence,omitempty"`
	Completed   bool   `json:"completed"`
	Private     bool   `json:"private,omitempty" jsonschema:"its texts are withheld"`

	due time.Time
}

// A NewReminder describes a reminder to create.
type NewReminder struct {
	Summary string `json:"summary" jsonschema:"what to do"`
	ReminderDetails
}

// A ReminderChange names the fields to change; the others stay as they are.
type ReminderChange struct {
	ID        string  `json:"id"`
	Summary   *string `json:"summary,omitempty"`
	Completed *bool   `json:"completed,omitempty"`
	ReminderDetails
}

// ReminderDetails are the optional fields of a reminder. "" or 0 removes one.
type ReminderDetails struct {
	Due         *string `json:"due,omitempty" jsonschema:"ISO 8601 date or time"`
	Description *string `json:"description,omitempty"`
	Priority    *int    `json:"priority,omitempty" jsonschema:"1 (highest) to 9 (lowest), or 0 for none"`
}

// A ReminderQuery selects reminders.
type ReminderQuery struct {
	IncludeCompleted bool   `json:"include_completed,omitempty"`
	DueBefore        string `json:"due_before,omitempty" jsonschema:"ISO 8601 date or time, exclusive"`
	Search           string `json:"search,omitempty" jsonschema:"text in the summary or description"`
	SkipBroken       bool   `json:"skip_broken,omitempty" jsonschema:"leave out entries that cannot be read, instead of failing"`
	kit.Paging
}

// task returns the component that stands for a reminder.
func (s *series) task() *component { return s.components()[0] }

func (s *series) reminder() (Reminder, error) {
	if s.err != nil { // the line that cannot be read may be the one that makes it private
		return Reminder{ID: s.id()}, s.err
	}
	c := s.task()
	status := strings.ToUpper(value(c, ical.PropStatus))
	r := Reminder{
		ID: s.id(), Summary: textOf(s.shown(c), ical.PropSummary), Description: textOf(s.shown(c), ical.PropDescription), Private: s.private(c),
		Recurrence: strings.Join(ruleParts(value(c, ical.PropRecurrenceRule)), ";"),
		Completed:  status == "COMPLETED" || status == "CANCELLED" || status == "" && c.has(ical.PropCompleted),
	}
	var err error
	if r.Priority, err = strconv.Atoi(cmp.Or(value(c, ical.PropPriority), "0")); err != nil {
		return r, fmt.Errorf("PRIORITY: %q is not a number", value(c, ical.PropPriority))
	}
	due, err := s.due()
	if err == nil && due.zone != nil {
		r.Due, r.due = due.format(due.zoneOr(s.zone)), due.instant()
	}
	return r, err
}

// due returns the zero moment for a reminder that has no due time.
func (s *series) due() (moment, error) {
	c := s.task()
	if c.has(ical.PropDue) {
		return s.moment(c, ical.PropDue)
	}
	start, l, err := s.span(c)
	if !c.has(ical.PropDuration) {
		return moment{}, nil
	} else if err != nil {
		return moment{}, err
	}
	return start.add(l), nil
}

// Reminders returns the matching reminders, those due first at the top.
func (c *Calendar) Reminders(ctx context.Context, q ReminderQuery) ([]Reminder, error) {
	var before time.Time
	if q.DueBefore != "" {
		m, _, err := parseInput("due_before", q.DueBefore, c.zone)
		if err != nil {
			return nil, err
		}
		before = m.instant()
	}
	list := []Reminder{}
	err := c.each(ctx, query{kind: reminders}, q.SkipBroken, func(s *series) error {
		r, err := s.reminder()
		if err == nil && (q.IncludeCompleted || !r.Completed) && (q.DueBefore == "" || r.Due != "" && r.due.Before(before)) &&
			s.mentions(ctx, s.task(), q.Search) {
			list = append(list, r)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	never := newYear(10000)
	slices.SortFunc(list, func(a, b Reminder) int {
		return cmp.Or(cmp.Or(a.due, never).Compare(cmp.Or(b.due, never)), cmp.Compare(a.Summary, b.Summary), cmp.Compare(a.ID, b.ID))
	})
	return kit.Cut(q.Paging, list)
}

// Reminder returns the reminder with the given id.
func (c *Calendar) Reminder(ctx context.Context, in Ref) (Reminder, error) {
	s, err := c.lookup(ctx, reminders, in.ID)
	if err != nil {
		return Reminder{}, err
	}
	return s.reminder()
}

// CreateReminder adds a reminder.
func (c *Calendar) CreateReminder(ctx context.Context, in NewReminder) (Reminder, error) {
	s := newSeries(reminders, c.zone)
	created, err := s.changeReminder(ReminderChange{Summary: &in.Summary, Completed: new(false), ReminderDetails: in.ReminderDetails})
	if err != nil {
		return Reminder{}, err
	}
	return created, c.create(ctx, reminders, s.uid, encode(s.object.parts...))
}

// UpdateReminder changes a reminder. Completing one that repeats moves it to its next date.
func (c *Calendar) UpdateReminder(ctx context.Context, ch ReminderChange) (updated Reminder, err error) {
	if ch == (ReminderChange{ID: ch.ID}) {
		return Reminder{}, errors.New("there is nothing to change: pass a field besides id")
	}
	err = c.edit(ctx, reminders, ch.ID, func(s *series) (err error) {
		revise(s.task())
		updated, err = s.changeReminder(ch)
		return err
	})
	return updated, err
}

// DeleteReminder deletes a reminder and returns it.
func (c *Calendar) DeleteReminder(ctx context.Context, in Ref) (deleted Reminder, err error) {
	err = c.edit(ctx, reminders, in.ID, func(s *series) error {
		deleted, _ = s.reminder() // one that cannot be read can still be deleted
		s.remove(s.components()...)
		return nil
	})
	return deleted, err
}

func (s *series) changeReminder(ch ReminderChange) (Reminder, error) {
	c := s.task()
	texts := []textChange{{ical.PropSummary, ch.Summary}, {ical.PropDescription, ch.Description}}
	err := cmp.Or(s.refusePrivate(c, texts), setTexts(c, texts))
	if ch.Priority != nil && (*ch.Priority < 0 || *ch.Priority > 9) {
		return Reminder{}, errors.New("priority: use 1 (highest) to 9 (lowest), or 0 for none")
	} else if ch.Priority != nil {
		setValue(c, ical.PropPriority, strconv.Itoa(*ch.Priority))
	}
	if err == nil && ch.Due != nil {
		err = s.setDue(*ch.Due)
	}
	if err == nil && ch.Completed != nil {
		err = s.setCompleted(*ch.Completed)
	}
	if err != nil {
		return Reminder{}, err
	}
	return s.reminder()
}

func (s *series) setDue(input string) error {
	c := s.task()
	old, _ := s.due() // one that cannot be read is replaced
	c.del(ical.PropDuration, ical.PropDue)
	if input == "" {
		c.children = slices.DeleteFunc(c.children, func(alarm *component) bool {
			at, fixed := s.fixedTime(alarm)
			return ringsAtEnd(alarm) || fixed && old.zone != nil && at.stamp() == old.stamp()
		})
		return nil
	}
	due, _, err := parseInput("due", input, old.zoneOr(s.zone))
	if err != nil {
		return err
	}
	s.setMoment(c, ical.PropDue, due)
	if old.zone != nil {
		s.moveAlarms(c, old, due)
	} else if due.form != date { // so that the person's devices ring when it is due
		addAlarm(c, ";RELATED=END", "PT0S")
	}
	// A start has to be of the same form, and no later. Some programs keep both equal.
	start, err := s.moment(c, ical.PropDateTimeStart)
	if err == nil && (start == old || (start.form == date) != (due.form == date) || start.instant().After(due.instant())) {
		s.setMoment(c, ical.PropDateTimeStart, due)
	}
	return nil
}

func (s *series) setCompleted(completed bool) error {
	c := s.task()
	if completed && c.has(ical.PropRecurrenceRule) {
		advanced, err := s.advance()
		if err != nil {
			return s.object.unreadable(err)
		}
		completed = !advanced
	}
	if completed {
		setValue(c, ical.PropStatus, "COMPLETED")
		setValue(c, ical.PropCompleted, now())
		setValue(c, ical.PropPercentComplete, "100")
		return nil
	}
	setValue(c, ical.PropStatus, "NEEDS-ACTION")
	c.del(ical.PropCompleted, ical.PropPercentComplete)
	return nil
}

// advance moves a repeating reminder to its next date, if it has one.
func (s *series) advance() (bool, error) {
	c, anchor := s.task(), ical.PropDateTimeStart
	if !c.has(anchor) {
		anchor = ical.PropDue
	}
	p, err := s.pattern(c, anchor)
	if err != nil {
		return false, err
	}
	current := p.start.instant()
	later, err := p.starts(current.Add(time.Second), current.AddDate(20, 0, 0))
	if err != nil || len(later) == 0 {
		return false, err
	}
	next := later[0]
	if p.rule != nil && p.rule.Count > 0 {
		p.added, p.excluded = nil, nil // COUNT includes excluded dates
		used, _ := p.starts(current, next.instant().Add(-time.Second))
		rule := strings.Join(ruleParts(value(c, ical.PropRecurrenceRule)), ";")
		count := func(n int) string { return "COUNT=" + strconv.Itoa(n) }
		setValue(c, ical.PropRecurrenceRule, strings.Replace(rule, count(p.rule.Count), count(max(1, p.rule.Count-len(used))), 1))
	}
	var from, to moment // the due time, or else the start
	for _, name := range []string{ical.PropDateTimeStart, ical.PropDue} {
		if m, err := s.moment(c, name); err == nil {
			from, to = m, m.withWall(m.wall.Add(next.wall.Sub(p.start.wall)))
			s.setMoment(c, name, to)
		}
	}
	s.moveAlarms(c, from, to)
	return true, nil
}
