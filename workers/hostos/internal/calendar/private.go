package calendar

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/emersion/go-ical"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// privateSummary stands for the title of a private entry.
const privateSummary = "Private"

// private reports whether c, its series or its calendar is marked as other than
// public. RFC 5545 has a class that is not known count as private.
func (s *series) private(c *component) bool {
	marks := slices.Concat(c.all(ical.PropClass), s.object.calendar.all("X-CALENDARSERVER-ACCESS"))
	if s.master != nil {
		marks = append(marks, s.master.all(ical.PropClass)...)
	}
	return s.privateCopy || slices.ContainsFunc(marks, func(mark property) bool {
		class := strings.ToUpper(mark.value())
		return class != "" && class != "PUBLIC"
	})
}

// shown returns the component to take texts and people from. Showing, searching
// and sorting all go through it, so that none of them gives a private text away.
func (s *series) shown(c *component) *component {
	if !s.private(c) {
		return c
	}
	blank := &component{name: c.name}
	setValue(blank, ical.PropSummary, privateSummary)
	return blank
}

// refusePrivate keeps a call from replacing texts that it cannot have read.
func (s *series) refusePrivate(c *component, changes []textChange) error {
	for _, change := range changes {
		if change.text != nil && s.private(c) {
			return fmt.Errorf("%s: the entry is private, so its texts can be changed only in a calendar program; leave this argument out", strings.ToLower(change.name))
		}
	}
	return nil
}

// mentions reports whether c has the words in one of the texts that may be shown.
func (s *series) mentions(ctx context.Context, c *component, words string) bool {
	if words = text.Fold(strings.TrimSpace(words)); words != "" && s.private(c) {
		kit.Notice(ctx, "search does not look into private entries; without search, their times are listed")
	}
	holds := func(name string) bool { return strings.Contains(text.Fold(textOf(s.shown(c), name)), words) }
	return words == "" || holds(ical.PropSummary) || holds(ical.PropLocation) || holds(ical.PropDescription)
}
