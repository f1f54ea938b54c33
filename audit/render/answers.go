package render

import (
	"cmp"
	"slices"
	"time"

	"speedwave/audit"
	"speedwave/hub/text"
)

// answers are the report's sections on what left, what the agent changed, and who changed the set-up.
type answers struct {
	Destinations []*destination
	// Recorded and Unrecorded count the scripts and requests by whether their content is on record.
	Recorded, Unrecorded int64
	Changes              []*Change
	Setup                []setupRow
	// These count the older rows that are left out.
	DestinationsLeftOut, ChangesLeftOut, SetupLeftOut int
	// UnknownChanges are those of unknown outcome, also among the ones left out.
	UnknownChanges int

	known map[destination]*destination
}

// A destination is a host, with who asked for it and for what.
type destination struct {
	From, Host, Note string
	Refused          bool
	Count            int64
	First, Last      time.Time
}

type setupRow struct {
	Time             time.Time
	What, Detail, By string
}

// add takes records newest first.
func (a *answers) add(e *audit.Entry) {
	if e.Recorded {
		a.Recorded++
	} else if e.Event == audit.EventDone || e.Event == audit.EventForward {
		a.Unrecorded++
	}
	switch e.Event {
	case audit.EventSetup:
		a.Setup = append(a.Setup, setupRow{e.Time, e.Subject + " " + e.Action, text.Shorten(e.Detail, shownText), setupNote(e)})
		a.Setup, _ = firstRows(a.Setup)
		a.SetupLeftOut++
	case audit.EventForward, audit.EventReached, audit.EventRefused:
		key := destination{From: cmp.Or(e.Service, "the model's client"), Host: e.Host, Note: e.Model + e.Reason, Refused: e.Failed()}
		if a.known[key] == nil && len(a.known) == maxRows {
			a.DestinationsLeftOut++
			return
		} else if a.known[key] == nil {
			a.known[key] = new(key)
			a.known[key].Last, a.Destinations = e.Time, append(a.Destinations, a.known[key])
		}
		a.known[key].Count, a.known[key].First = a.known[key].Count+1, e.Time
	}
}

func (a *answers) finish(dir string, period audit.Period) error {
	a.SetupLeftOut -= len(a.Setup)
	err := readChanges(dir, period, func(s *changeSet) {
		for _, c := range s.Changes {
			if c.Outcome == audit.Unknown {
				a.UnknownChanges++
			}
		}
		a.Changes = append(a.Changes, s.Changes...)
		older := max(0, len(a.Changes)-maxRows)
		a.Changes, a.ChangesLeftOut = a.Changes[older:], a.ChangesLeftOut+older
	}, func(*audit.Entry) {}) // the page names gaps at its top
	slices.Reverse(a.Changes)
	return err
}
