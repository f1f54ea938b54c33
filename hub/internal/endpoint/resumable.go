package endpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
	"speedwave/hub/internal/fault"
)

const (
	questionKey = "approval"
	// maxQuestions stays under the ten rounds after which the SDK's client
	// gives up on a call, and would lose its result.
	maxQuestions = 9
	// keepResult is how long a finished call waits for its client to come back.
	keepResult = time.Hour
)

var errTooManyQuestions = errors.New("the client has been asked as often as one call allows")

// A resumable is a call that outlives its request. From 2026-07-28 on, a server
// asks a question by ending the request, and the client sends the call again
// with the answer. The handler keeps running in between, so nothing runs twice.
type resumable struct {
	cancel    context.CancelFunc
	progress  atomic.Pointer[func(string)]  // that of the current request, if any
	away      atomic.Pointer[chan struct{}] // set between requests, and closed by the next
	questions chan question
	asked     atomic.Int32
	answer    chan<- *mcp.ElicitResult // of the question that the client has
	result    chan control.Result
}

type question struct {
	params *mcp.ElicitParams
	answer chan *mcp.ElicitResult
}

// outcome is how one request of a resumable call ends: with a question or a result.
type outcome struct {
	question *mcp.ElicitParams
	state    string
	result   control.Result
}

func (o outcome) inputRequired() *mcp.CallToolResult {
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{questionKey: o.question}, RequestState: o.state}
}

// round starts a call, or resumes the one that state names, and waits for its
// next question or its result.
func (e *Endpoint) round(ctx context.Context, call Call, state string, answer *mcp.ElicitResult) outcome {
	var r *resumable
	if state == "" {
		r = e.start(call)
	} else if suspended, ok := e.suspended.LoadAndDelete(state); ok {
		r = suspended.(*resumable)
		r.progress.Store(&call.Progress)
		close(*r.away.Swap(nil))
		r.answer <- answer
	} else {
		return outcome{result: Failure(fault.New(fault.Denied,
			"The script that asked for this approval has ended, and was not run again. `speedwave audit tail` shows which of its calls were sent."), nil)}
	}
	defer r.progress.Store(nil)

	select {
	case result := <-r.result:
		return outcome{result: result}
	case <-ctx.Done():
		r.cancel()
		return outcome{result: <-r.result}
	case q := <-r.questions:
		// Each question has a state of its own, so an old answer cannot be replayed.
		state := rand.Text()
		r.answer = q.answer
		r.away.Store(new(make(chan struct{})))
		e.suspended.Store(state, r)
		time.AfterFunc(keepResult, func() {
			if _, abandoned := e.suspended.LoadAndDelete(state); abandoned {
				r.cancel()
			}
		})
		return outcome{question: q.params, state: state}
	}
}

func (e *Endpoint) start(call Call) *resumable {
	ctx, cancel := context.WithCancel(e.open)
	r := &resumable{cancel: cancel, questions: make(chan question), result: make(chan control.Result, 1)}
	r.progress.Store(&call.Progress)
	detached := call
	detached.Progress, detached.Elicit, detached.Away = r.report, r.elicit, r.whileAway
	go func() {
		defer cancel()
		r.result <- e.handler(ctx, detached)
	}()
	return r
}

func (r *resumable) whileAway() <-chan struct{} {
	if back := r.away.Load(); back != nil {
		return *back
	}
	return nil
}

func (r *resumable) report(message string) {
	if progress := r.progress.Load(); progress != nil {
		(*progress)(message)
	}
}

func (r *resumable) elicit(ctx context.Context, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	if r.asked.Add(1) > maxQuestions {
		return nil, errTooManyQuestions
	}
	q := question{params, make(chan *mcp.ElicitResult, 1)}
	select {
	case r.questions <- q:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case answer := <-q.answer:
		if answer == nil {
			return nil, errors.New("the client came back without an answer")
		}
		return answer, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
