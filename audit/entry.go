package audit

import (
	"bytes"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json" // decoding is most of what reading a large log costs
)

// An Entry is a record as it is read back.
type Entry struct {
	Link
	Record
	line line
}

// parse reads a line. One that is no record gets the time of its neighbour, so
// that it is reported where it stands.
func parse(l line, neighbour time.Time) *Entry {
	e := &Entry{line: l}
	if json.Unmarshal(l.text, e) != nil || e.Time.IsZero() {
		*e = Entry{line: l}
		e.Time, e.Event = neighbour, EventUnreadable
		e.Message = fmt.Sprintf("the line at byte %d of %s is no record; run `speedwave audit verify`",
			l.start, filepath.Base(l.path))
	}
	return e
}

// Stored returns the entry's line as it is in the file. It is valid until the next entry is read.
func (e *Entry) Stored() []byte { return e.line.text }

// Tool returns the name of the tool that the record is about.
func (e *Entry) Tool() string { return e.Service + "." + e.Method }

// ParamsText returns the recorded parameters: JSON, or the start of it if Cut is set.
func (e *Entry) ParamsText() string {
	var part firstPart
	if e.Cut != nil && json.Unmarshal(e.Params, &part) == nil {
		return part.Text
	}
	return string(e.Params)
}

// follows reports whether e was written after an earlier entry of its log. The number alone cannot tell, as a log may
// be started afresh, and neither can the time, as the clock may be set back.
func (e *Entry) follows(earlier *Entry) bool {
	return !bytes.Equal(e.Stored(), earlier.Stored()) && (e.Seq == 0 || e.Seq > earlier.Seq || e.Time.After(earlier.Time))
}

// Failed reports whether the record is of a failure, a denial or an approval that was not given.
func (e *Entry) Failed() bool {
	return e.Event == EventDenied || e.Event == EventRefused ||
		e.Outcome != "" && e.Outcome != Succeeded ||
		e.Answer != "" && e.Answer != Approved
}

// entries yields the view's records from a time on. The text of an entry's line is valid until the next entry is
// read. Older records are passed over undecoded, but end no read, as the clock may have been behind.
func (v *view) entries(order direction, since time.Time) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		neighbour := v.began
		if order == newestFirst {
			neighbour = time.Now()
		}
		for l := range v.lines(order) {
			if l.unfinished {
				continue
			}
			_, stamp, _ := bytes.Cut(l.text, []byte(`"ts":"`))
			stamp, _, _ = bytes.Cut(stamp, []byte(`"`))
			if at := (time.Time{}); at.UnmarshalText(stamp) == nil && at.Before(since) {
				neighbour = at
				continue
			}
			e := parse(l, neighbour)
			neighbour = e.Time
			if !yield(e) {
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
	// Setup selects changes to the set-up.
	Setup bool
}

func (f Filter) matches(e *Entry) bool {
	among := func(names []string, name string) bool {
		return len(names) == 0 || slices.ContainsFunc(names, func(n string) bool {
			return strings.EqualFold(n, name) || strings.EqualFold(n, strings.ReplaceAll(name, "-", ""))
		})
	}
	if !f.Holds(e.Time) {
		return false
	}
	// Damage and loss are always shown: nobody knows what those records said.
	return e.Event == EventUnreadable || e.Event == EventLost ||
		among(f.Workers, e.Service) && among(f.Types, e.Type) &&
			strings.HasPrefix(e.Execution, f.Execution) && (!f.Failed || e.Failed()) && (!f.Setup || e.Event == EventSetup)
}

// exhausted reports whether a backward read that has come to e can stop.
func (f Filter) exhausted(e *Entry) bool {
	return f.Execution != "" && e.Event == EventExecute && strings.HasPrefix(e.Execution, f.Execution)
}

// LastProxyRequest returns the time of the model proxy's newest record in dir,
// or the zero time if the proxy was never used.
func LastProxyRequest(dir string) (time.Time, error) {
	v := files{dir, Proxy}.view()
	for e := range v.entries(newestFirst, time.Time{}) {
		if e.Event == EventForward || e.Event == EventRequest || e.Event == EventCounter {
			return e.Time, v.close()
		}
	}
	return time.Time{}, v.close()
}
