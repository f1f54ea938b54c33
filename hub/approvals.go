package hub

import (
	"crypto/rand"
	"slices"
	"sync"

	"speedwave/hub/control"
)

// The routes by which an answer can come, as the audit log names them.
const (
	byElicitation = "elicitation"
	byTerminal    = "terminal"
)

// A verdict is an answer with its route. The zero verdict is no answer.
type verdict struct {
	control.Answer
	by string
}

// approvals are the open questions of all scripts, oldest first.
type approvals struct {
	mu        sync.Mutex
	questions []*question
}

type question struct {
	control.Approval
	verdict chan verdict
	behind  func() []control.Call
}

func (a *approvals) open(approval control.Approval, behind func() []control.Call) *question {
	approval.ID = rand.Text()
	q := &question{approval, make(chan verdict, 1), behind}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.questions = append(a.questions, q)
	return q
}

// settle closes a question, and reports whether this was its first verdict.
func (a *approvals) settle(id string, v verdict) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.questions, func(q *question) bool { return q.ID == id })
	if i < 0 {
		return false
	}
	a.questions[i].verdict <- v
	a.questions = slices.Delete(a.questions, i, i+1)
	return true
}

func (a *approvals) list() []control.Approval {
	a.mu.Lock()
	defer a.mu.Unlock()
	list := make([]control.Approval, len(a.questions))
	for i, q := range a.questions {
		list[i] = q.Approval
		list[i].Behind = q.behind()
	}
	return list
}
