package render

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"speedwave/audit"
	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
)

// A Change is a WRITE or DELETE call that was sent.
type Change struct {
	Time      time.Time       `json:"ts"`
	Execution string          `json:"execution"`
	Call      int             `json:"call"`
	Type      string          `json:"type"`
	Tool      string          `json:"tool"`
	Params    json.RawMessage `json:"params"`
	Cut       *audit.Digest   `json:"cut,omitempty"`
	// Outcome is unknown also for a call whose result is not on record.
	Outcome audit.Outcome `json:"outcome"`
	Failure string        `json:"failure,omitempty"`
	// ApprovedBy is the account that allowed it, or the route if the record has no account.
	ApprovedBy string `json:"approved_by,omitempty"`
}

// A changeSet is the changes of one script.
type changeSet struct {
	ID, Client, Excerpt string
	Start               time.Time
	Changes             []*Change
	open                map[int]*Change
}

// readChanges visits the changes of each script of a period when that script has ended, and each gap in the log.
func readChanges(dir string, period audit.Period, visit func(*changeSet), gap func(*audit.Entry)) error {
	running := map[string]*changeSet{}
	end := func(id string) {
		if s := running[id]; s != nil && s.Changes != nil {
			visit(s)
		}
		delete(running, id)
	}
	// It reads past the period's end, where a call's result may lie.
	err := audit.Read(dir, period.Since, func(e *audit.Entry) error {
		s, isChange := running[e.Execution], e.Event == audit.EventCall && e.Type != "READ" && period.Holds(e.Time)
		if s == nil && (isChange || e.Event == audit.EventExecute) {
			s = &changeSet{ID: e.Execution, Client: e.Client, Excerpt: text.Abridge(e.Code, excerptLen), Start: e.Time, open: map[int]*Change{}}
			running[e.Execution] = s
		}
		switch {
		case isChange:
			s.open[e.Call] = &Change{
				Time: e.Time, Execution: e.Execution, Call: e.Call, Type: e.Type, Tool: e.Tool(), Params: e.Params, Cut: e.Cut,
				Outcome: audit.Unknown, Failure: "no result is on record", ApprovedBy: cmp.Or(e.Account, e.By),
			}
			s.Changes = append(s.Changes, s.open[e.Call])
		case e.Event == audit.EventResult && s != nil && s.open[e.Call] != nil:
			s.open[e.Call].Outcome, s.open[e.Call].Failure = e.Outcome, failureNote(e)
		case e.Event == audit.EventDone:
			end(e.Execution)
		case isGap(e) && period.Holds(e.Time):
			gap(e)
		}
		return nil
	})
	for _, s := range slices.SortedFunc(maps.Values(running), func(a, b *changeSet) int { return a.Start.Compare(b.Start) }) {
		end(s.ID)
	}
	return err
}

func isGap(e *audit.Entry) bool {
	return e.Event == audit.EventUnreadable || e.Event == audit.EventLost
}

func gapNote(e *audit.Entry) string {
	return e.Time.Local().Format(time.DateTime) + ": " + cmp.Or(e.Message, "the log lacks "+lostNote(int64(e.Count)))
}

// Listing says how [Changes] and [Find] print. Note gets what the reader has to know beside the rows.
type Listing struct {
	audit.Period
	JSON, Color bool
	Note        func(string)
}

// Changes prints a line for each change, script by script, and returns how many there were.
func Changes(w io.Writer, dir string, l Listing) (found int, _ error) {
	out, p := bufio.NewWriter(w), printer{TailOptions: TailOptions{Color: l.Color}}
	err := readChanges(dir, l.Period, func(s *changeSet) {
		if found += len(s.Changes); !l.JSON {
			fmt.Fprintf(out, "%s %s %s  %s\n", s.Start.Local().Format(time.DateTime), p.faint(s.ID[:min(6, len(s.ID))]), text.Escape(s.Excerpt), p.faint(after("from ", s.Client)))
		}
		for _, c := range s.Changes {
			if l.JSON {
				fmt.Fprintln(out, text.Escape(string(mcpwire.JSON(c))))
				continue
			}
			label, color := outcomeLabel(c.Outcome, "done", "")
			if c.Outcome == audit.Unknown {
				label = "UNKNOWN"
			}
			fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("  %s %s %s %s  %s", p.paint(color, fmt.Sprintf("%-7s", label)),
				p.paint(typeColors[c.Type], fmt.Sprintf("%-6s", c.Type)), p.paint(text.Bold, c.Tool),
				text.Escape(text.Shorten(string(c.Params), excerptLen)), p.faint(strings.TrimSpace(after("approved by ", c.ApprovedBy)+" "+c.Failure))), " "))
		}
	}, func(e *audit.Entry) { l.Note(gapNote(e)) })
	return found, cmp.Or(err, out.Flush())
}
