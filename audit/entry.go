package audit

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json" // decoding is most of what reading a large log costs
)

// eventUnreadable is never stored: it stands for a line that is no record.
const eventUnreadable = "unreadable"

// An entry is a record as it is read back.
type entry struct {
	link
	fields
	line line
}

// parse reads a line. One that is no record gets the time of its neighbour, so
// that it is reported where it stands.
func parse(l line, neighbour time.Time) *entry {
	e := &entry{line: l}
	if json.Unmarshal(l.text, e) != nil || e.Time.IsZero() {
		*e = entry{line: l}
		e.Time, e.Event = neighbour, eventUnreadable
	}
	return e
}

func (e *entry) tool() string { return e.Service + "." + e.Method }

func (e *entry) failed() bool {
	return e.Event == eventDenied ||
		e.Outcome != "" && e.Outcome != Succeeded ||
		e.Answer != "" && e.Answer != Approved
}

// entries yields the view's records, and then any read error. The text of an
// entry's line is valid until the next entry is read.
func (v *view) entries(order direction) iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		neighbour := v.began
		if order == newestFirst {
			neighbour = time.Now()
		}
		for l, err := range v.lines(order) {
			if err != nil {
				yield(nil, err)
				return
			}
			if l.unfinished {
				continue
			}
			e := parse(l, neighbour)
			neighbour = e.Time
			if !yield(e, nil) {
				return
			}
		}
	}
}

// A Filter selects records. The zero Filter selects all, and a record must meet
// every condition that is set.
type Filter struct {
	// Workers and Types select the records about a tool: calls, results,
	// approvals and denials. Letter case does not matter, and my-crm is
	// also found by its name in scripts, myCrm.
	Workers, Types []string
	// Execution selects the records of one script, by the start of its id.
	Execution string
	Period
	// Failed selects failures, denials and approvals that were not given.
	Failed bool
}

func (f Filter) matches(e *entry) bool {
	among := func(names []string, name string) bool {
		return len(names) == 0 || slices.ContainsFunc(names, func(n string) bool {
			return strings.EqualFold(n, name) || strings.EqualFold(n, strings.ReplaceAll(name, "-", ""))
		})
	}
	if !f.holds(e.Time) {
		return false
	}
	// Damage and loss are always shown: nobody knows what those records said.
	return e.Event == eventUnreadable || e.Event == eventLost ||
		among(f.Workers, e.Service) && among(f.Types, e.Type) &&
			strings.HasPrefix(e.Execution, f.Execution) && (!f.Failed || e.failed())
}

// exhausted reports whether a backward read that has come to e can stop.
func (f Filter) exhausted(e *entry) bool {
	return f.passed(e.Time) || f.Execution != "" && e.Event == eventExecute && strings.HasPrefix(e.Execution, f.Execution)
}

// LastProxyRequest returns the time of the model proxy's newest record in dir,
// or the zero time if the proxy was never used.
func LastProxyRequest(dir string) (time.Time, error) {
	v, err := files{dir, Proxy}.view()
	if err != nil {
		return time.Time{}, err
	}
	defer v.close()
	for e, err := range v.entries(newestFirst) {
		if err != nil {
			return time.Time{}, err
		}
		if e.Event == eventForward || e.Event == eventRequest || e.Event == eventCounter {
			return e.Time, nil
		}
	}
	return time.Time{}, nil
}
