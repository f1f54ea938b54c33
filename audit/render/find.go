package render

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"speedwave/audit"
	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
)

// A Sighting is a record that holds a value.
type Sighting struct {
	Time time.Time `json:"ts"`
	// Form is the one in which the value left: token or clear.
	Form string `json:"form"`
	// In is "script output", "search result" or "model request".
	In        string    `json:"in"`
	Log       audit.Log `json:"log"`
	Seq       uint64    `json:"seq"`
	Execution string    `json:"execution,omitempty"`
	Host      string    `json:"host,omitempty"`
	Model     string    `json:"model,omitempty"`
}

// Forms returns those in which a content holds the value that is sought. With goesOn, it continues the one before.
type Forms func(content string, goesOn bool) []string

// Find prints the records whose content holds a value, oldest first, and returns how many there were. It notes each
// stretch of time whose content is not on record. newForms is called once for each log that has content.
func Find(w io.Writer, dir string, l Listing, newForms func() Forms) (found int, _ error) {
	out, finders := bufio.NewWriter(w), map[audit.Log]Forms{audit.Calls: newForms(), audit.Proxy: newForms()}
	var first, last time.Time
	unrecorded := 0
	endStretch := func() {
		if unrecorded > 0 {
			l.Note(fmt.Sprintf("Not recorded: what %d scripts and requests gave the model from %s to %s, as audit.content was off.",
				unrecorded, first.Local().Format(time.DateTime), last.Local().Format(time.DateTime)))
		}
		unrecorded = 0
	}
	err := audit.Read(dir, l.Since, func(e *audit.Entry) error {
		s := Sighting{Time: e.Time, In: "script output", Log: audit.Calls, Seq: e.Seq, Execution: e.Execution, Host: e.Host, Model: e.Model}
		switch {
		case !l.Holds(e.Time):
			return nil
		case isGap(e):
			l.Note(gapNote(e))
		case e.Recorded:
			endStretch()
		case e.Event == audit.EventDone, e.Event == audit.EventForward, e.Event == audit.EventRequest && e.Host == "":
			if unrecorded, last = unrecorded+1, e.Time; unrecorded == 1 {
				first = e.Time
			}
		case e.Host != "":
			s.In, s.Log = "model request", audit.Proxy
		case e.Execution == "":
			s.In = "search result"
		}
		if e.Event != audit.EventContent {
			return nil
		}
		for _, s.Form = range finders[s.Log](e.Content, e.Part > 0) {
			line := string(mcpwire.JSON(s))
			if found++; !l.JSON {
				line = fmt.Sprintf("%s  %-5s  %s %s(%s record %d)", s.Time.Local().Format(time.DateTime), s.Form, s.In,
					strings.TrimLeft(text.Head(s.Execution, 6)+after("to ", s.Host)+after(" for ", s.Model)+" ", " "), s.Log, s.Seq)
			}
			if _, err := fmt.Fprintln(out, text.Escape(line)); err != nil {
				return err
			}
		}
		return nil
	})
	endStretch()
	return found, cmp.Or(err, out.Flush())
}
