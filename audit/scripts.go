package audit

import (
	"cmp"
	"slices"
	"strings"
	"time"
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
	ID, Client, Code, CutNote string
	Start                     time.Time
	// Outcome is empty for a script with no closing record.
	Outcome          Outcome
	Failure, Summary string
	DurationMS       float64
	Writes, Troubles int
	Steps            []*step
	// LeftOut counts the calls, denials and approvals that are not in Steps.
	LeftOut int

	// waiting are the steps whose result was read, and whose call was not yet.
	waiting map[int]*step
}

// Excerpt is the start of the code on one line.
func (s *script) Excerpt() string {
	return shorten(strings.Join(strings.Fields(prefix(s.Code, 1000)), " "), excerptLen)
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

func (l *scriptList) add(e *entry) {
	if e.Execution == "" || e.Event == eventCounter {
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
	case eventExecute:
		s.Client, s.Code, s.CutNote = e.Client, shorten(e.Code, shownCode), cutNote(e.Cut)
		if len(e.Code) > shownCode {
			s.CutNote = "Only the start of this script is shown. " + s.CutNote
		}
		l.used += len(s.Code) + 2*stepCost
	case eventDone:
		s.Outcome, s.Failure, s.Summary, s.DurationMS = e.Outcome, failureNote(e), doneNote(e), e.DurationMS
		l.used += len(s.Failure)
	case eventResult, eventCall, eventDenied, eventApproval:
		l.addStep(s, e)
	}
}

func (l *scriptList) addStep(s *script, e *entry) {
	if e.failed() && e.Event != eventApproval {
		s.Troubles++
	}
	if e.Event == eventCall && e.Type != "READ" {
		s.Writes++
	}
	st := s.waiting[e.Call]
	if st == nil || e.Event != eventCall {
		plainRead := e.Type == "READ" && !e.failed() && e.Call > maxPlainReads
		if plainRead || len(s.Steps) >= maxSteps || l.used >= listBudget {
			if e.Event != eventResult {
				s.LeftOut++
			}
			return
		}
		st = &step{Type: e.Type, Tool: e.tool(), Trouble: e.failed(), DurationMS: e.DurationMS, Outcome: "no result"}
		s.Steps = append(s.Steps, st)
		l.used += stepCost + len(st.Tool)
	}
	st.seq, st.Time = e.Seq, e.Time
	switch e.Event {
	case eventResult:
		st.Outcome, st.Note = string(e.Outcome), failureNote(e)
		s.waiting[e.Call] = st
	case eventCall:
		st.Note = cmp.Or(st.Note, after("approved by ", e.By))
		delete(s.waiting, e.Call)
	case eventDenied:
		st.Outcome, st.Note = "denied", e.Reason
	case eventApproval:
		st.Outcome, st.Note = string(e.Answer), approvalNote(e)
		st.Time = e.Time.Add(-time.Duration(e.DurationMS * float64(time.Millisecond)))
	}
	st.Params = shorten(paramsText(e), shownText) + after(" ", cutNote(e.Cut))
	l.used += len(st.Params) + len(st.Note)
}

// finish returns the scripts newest first, each with its steps in order.
func (l *scriptList) finish() []*script {
	var scripts []*script
	for _, s := range l.byID {
		slices.SortFunc(s.Steps, func(a, b *step) int { return cmp.Compare(a.seq, b.seq) })
		for _, st := range s.Steps {
			st.OffsetMS = millis(st.Time.Sub(s.Start))
		}
		scripts = append(scripts, s)
	}
	slices.SortFunc(scripts, func(a, b *script) int { return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(a.ID, b.ID)) })
	return scripts
}
