package calendar

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/emersion/go-ical"

	"speedwave/workers/kit"
)

// privateSummary stands for the title of a private entry.
const privateSummary = "Private"

// private reports whether c, its series or its calendar is marked as other than
// public. RFC 5545 has a class that is not known count as private.
func (s *series) private(c *ical.Component) bool {
	marks := slices.Concat(c.Props[ical.PropClass], s.object.root.Props["X-CALENDARSERVER-ACCESS"])
	if s.master != nil {
		marks = append(marks, s.master.Props[ical.PropClass]...)
	}
	return s.privateCopy || slices.ContainsFunc(marks, func(mark ical.Prop) bool {
		class := strings.ToUpper(strings.TrimSpace(mark.Value))
		return class != "" && class != "PUBLIC"
	})
}

// shown returns the component to take texts and people from. Showing, searching
// and sorting all go through it, so that none of them gives a private text away.
func (s *series) shown(c *ical.Component) *ical.Component {
	if !s.private(c) {
		return c
	}
	blank := ical.NewComponent(c.Name)
	setValue(blank, ical.PropSummary, privateSummary)
	return blank
}

// refusePrivate keeps a call from replacing texts that it cannot have read.
func (s *series) refusePrivate(c *ical.Component, changes []textChange) error {
	for _, change := range changes {
		if change.text != nil && s.private(c) {
			return fmt.Errorf("%s: the entry is private, so its texts can be changed only in a calendar program; leave this argument out", strings.ToLower(change.name))
		}
	}
	return nil
}

// A textSearch looks for text in the entries, and remembers whether it could not.
type textSearch struct {
	text       string
	metPrivate bool
}

func (t *textSearch) matches(s *series, c *ical.Component) bool {
	wanted := strings.ToLower(strings.TrimSpace(t.text))
	t.metPrivate = t.metPrivate || wanted != "" && s.private(c)
	return wanted == "" || slices.ContainsFunc([]string{ical.PropSummary, ical.PropLocation, ical.PropDescription}, func(name string) bool {
		return strings.Contains(strings.ToLower(textOf(s.shown(c), name)), wanted)
	})
}

func (t *textSearch) report(ctx context.Context) {
	if t.metPrivate {
		kit.Notice(ctx, "search does not look into private entries; without search, their times are listed")
	}
}
