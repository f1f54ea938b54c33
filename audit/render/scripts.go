package render

import (
	"cmp"
	"slices"
	"time"

	"speedwave/audit"
	"speedwave/hub/text"
)

// These bound the list of scripts in a report. Its totals are always complete.
const (
	maxScripts = 500
	// maxPlainReads is how many of a script's successful reads are listed.
	maxPlainReads = 50
	maxSteps      = 500
	// listBudget is roughly the bytes of the page that the list may take.
	listBudget = 4 << 20
	stepCost   = 400
	shownCode  = 8 << 10
	shownText  = 1 << 10
)

// A script is the records of one execution, as a report shows them.
type script struct {
	ID, Client, Code, Excerpt, CutNote string
	Start                              time.Time
	// Outcome is empty for a script with no closing record.
	Outcome          audit.Outcome
	Failure, Summary string
	DurationMS       float64
	Writes, Troubles int
	Steps            []*step
	// LeftOut counts the calls, denials and approvals that are not in Steps.
	LeftOut int

	// waiting are the steps whose result was read, and whose call was not yet.
	waiting map[int]*step
}

// A step is a call with its result, a denial or an approval.
type step struct {
	seq                      uint64
	Time                     time.Time
	Type, Tool, Params, Note string
	Outcome                  string
	Trouble                  bool
	DurationMS               float64
	// OffsetMS is when the step began, counted from the start of its script.
	OffsetMS float64
}

// A scriptList gathers the newest scripts from records that come newest first.
type scriptList struct {
	byID map[string]*script
	used int
}

func (l *scriptList) add(e *audit.Entry) {
	if e.Execution == "" || e.Event == audit.EventCounter || e.Event == audit.EventContent {
		return
	}
	s := l.byID[e.Execution]
	if s == nil {
		if len(l.byID) >= maxScripts || l.used >= listBudget {
			return
		}
		s = &script{ID: e.Execution, waiting: map[int]*step{}}
		l.byID[e.Execution] = s
	}
	s.Start = e.Time
	switch e.Event {
	case audit.EventExecute:
		s.Client, s.Code, s.CutNote = e.Client, text.Shorten(e.Code, shownCode), cutNote(e.Cut)
		s.Excerpt = text.Abridge(s.Code, excerptLen)
		if s.Code != e.Code {
			s.CutNote = "Only the start of this script is shown. " + s.CutNote
		}
		l.used += len(s.Code) + 2*stepCost
	case audit.EventDone:
		s.Outcome, s.Failure, s.Summary, s.DurationMS = e.Outcome, failureNote(e), doneNote(e), e.DurationMS
		l.used += len(s.Failure)
	case audit.EventResult, audit.EventCall, audit.EventDenied, audit.EventApproval:
		l.addStep(s, e)
	}
}

func (l *scriptList) addStep(s *script, e *audit.Entry) {
	if e.Failed() && e.Event != audit.EventApproval {
		s.Troubles++
	}
	if e.Event == audit.EventCall && e.Type != "READ" {
		s.Writes++
	}
	st := s.waiting[e.Call]
	if st == nil || e.Event != audit.EventCall {
		plainRead := e.Type == "READ" && !e.Failed() && e.Call > maxPlainReads
		if plainRead || len(s.Steps) >= maxSteps || l.used >= listBudget {
			if e.Event != audit.EventResult {
				s.LeftOut++
			}
			return
		}
		st = &step{Type: e.Type, Tool: e.Tool(), Trouble: e.Failed(), DurationMS: e.DurationMS, Outcome: "no result"}
		s.Steps = append(s.Steps, st)
		l.used += stepCost + len(st.Tool)
	}
	st.seq, st.Time = e.Seq, e.Time
	switch e.Event {
	case audit.EventResult:
		st.Outcome, st.Note = string(e.Outcome), failureNote(e)
		s.waiting[e.Call] = st
	case audit.EventCall:
		st.Note = cmp.Or(st.Note, after("approved by ", approver(e)))
		delete(s.waiting, e.Call)
	case audit.EventDenied:
		st.Outcome, st.Note = "denied", e.Reason
	case audit.EventApproval:
		st.Outcome, st.Note = string(e.Answer), approvalNote(e)
		st.Time = e.Time.Add(-time.Duration(e.DurationMS * float64(time.Millisecond)))
	}
	st.Params = text.Shorten(e.ParamsText(), shownText) + after(" ", cutNote(e.Cut))
	l.used += len(st.Params) + len(st.Note)
}

// finish returns the scripts newest first, each with its steps in order.
func (l *scriptList) finish() []*script {
	var scripts []*script
	for _, s := range l.byID {
		slices.SortFunc(s.Steps, func(a, b *step) int { return cmp.Compare(a.seq, b.seq) })
		for _, st := range s.Steps {
			st.OffsetMS = 1000 * st.Time.Sub(s.Start).Seconds()
		}
		scripts = append(scripts, s)
	}
	slices.SortFunc(scripts, func(a, b *script) int { return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(a.ID, b.ID)) })
	return scripts
}
