package hub

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"speedwave/audit"
	"speedwave/hub/control"
	"speedwave/hub/internal/fault"
	"speedwave/hub/policy"
	"speedwave/hub/text"
)

// An identity is what an answer is about. Another tool that takes its place is asked about anew.
type identity struct {
	worker, name, fingerprint string
	withSecret                bool
}

func (c *call) identity() identity {
	return identity{c.view.workers[c.tool.Service].Identity(), c.tool.Name, c.tool.Fingerprint, c.withSecret}
}

// decision is the policy's for the call's tool, but a secret makes it ask.
func (c *call) decision() policy.Decision {
	if c.withSecret {
		return policy.Decision{Action: policy.Ask, Reason: "its arguments hold a secret, and its worker is not in pii.secret_workers"}
	}
	return c.view.restricted[c.tool].Decision
}

// consent is what a person has said about one script.
type consent struct {
	// turn lets one call at a time ask, so that an answer can cover the calls
	// that wait behind it. It guards the next two fields.
	turn     sync.Mutex
	standing map[identity]verdict
	// absent is set after a question has gone unanswered. Waiting as long again
	// for each further call would hold the script for hours.
	absent bool

	// waiting is the progress message while a question is open.
	waiting atomic.Pointer[string]
}

// approve holds a call for which the policy says "ask" until a person allows it.
func (x *execution) approve(ctx context.Context, c *call) *fault.Error {
	r := c.decision()
	if r.Action != policy.Ask || c.approved == c.identity() {
		return nil
	}
	v := x.verdictOn(ctx, c)
	switch {
	case ctx.Err() != nil:
		return errEnded(c)
	case v.by == "":
		return x.deny(c, "%s needs the user's approval, because %s, and none came within %v. Ask the user to run `speedwave approve -p %s` in a terminal and then try again, or %s.",
			c.tool.Path, r.Reason, c.view.policy.ApprovalTimeout, c.view.Project, howToAllow(c))
	case !v.Allow && r.Undeclared:
		return x.deny(c, "The user refused %s. Do not try again unless they ask for it. They were asked because %s; it is for them %s.",
			c.tool.Path, r.Reason, howToAllow(c))
	case !v.Allow:
		return x.deny(c, "The user refused %s. Do not try again unless they ask for it.", c.tool.Path)
	}
	c.approved, c.approvedBy, c.waited = c.identity(), v.by, true
	return nil
}

// plainName is a tool's name that a shell and a rule both take literally.
var plainName = text.Pattern(`^\w[\w.-]*$`)

// howToAllow completes "ask the user …" with the way not to be asked about the tool again.
func howToAllow(c *call) string {
	if c.withSecret {
		return "to add the worker to that list in speedwave.yml"
	} else if !c.decision().Undeclared {
		return "to change policy in speedwave.yml"
	}
	name := c.tool.Name
	if !plainName().MatchString(name) {
		name = c.tool.Method
	}
	return fmt.Sprintf("to allow the tool for good with `speedwave worker allow %s %s -p %s`", c.tool.Service, name, c.view.Project)
}

// verdictOn returns the answer that covers a call, and asks if there is none.
func (x *execution) verdictOn(ctx context.Context, c *call) verdict {
	x.consent.turn.Lock()
	defer x.consent.turn.Unlock()
	if v, ok := x.consent.standing[c.identity()]; ok || x.consent.absent || ctx.Err() != nil {
		return v
	}

	asked := time.Now()
	v := x.ask(ctx, c)
	answer := audit.Refused
	switch {
	case v.by == "":
		answer, x.consent.absent = audit.Unanswered, true
	case v.Allow:
		answer = audit.Approved
	}
	if v.Rest {
		x.consent.standing[c.identity()] = v
	}
	x.note(x.hub.calls, audit.Record{
		Event: audit.EventApproval, Execution: x.id, Target: c.target(),
		Answer: answer, By: v.by, RestOfScript: v.Rest, DurationMS: audit.Millis(time.Since(asked)),
	})
	return v
}

// ask opens a question on both routes, and returns the first answer.
func (x *execution) ask(ctx context.Context, c *call) verdict {
	x.clock.pause()
	defer x.clock.resume()
	var eliciting sync.WaitGroup
	defer eliciting.Wait() // the client hears that the question is withdrawn before it gets another
	ctx, cancel := context.WithTimeout(ctx, c.view.policy.ApprovalTimeout)
	defer cancel()

	expires, _ := ctx.Deadline()
	q := x.hub.approvals.open(control.Approval{
		Execution: x.id, Tool: c.tool.Path, Type: c.tool.Type, Reason: c.decision().Reason, Arguments: c.restored, Expires: expires,
	})
	waiting := fmt.Sprintf("%s waits for approval: run `speedwave approve -p %s` in a terminal", c.tool.Path, c.view.Project)
	x.consent.waiting.Store(&waiting)
	defer x.consent.waiting.Store(nil)
	x.client.Progress(waiting)

	if x.client.Elicit != nil && !x.client.Confined && !c.view.policy.TerminalOnly {
		eliciting.Go(func() {
			if answer, ok := x.elicit(ctx, c); ok {
				x.hub.approvals.settle(q.ID, verdict{answer, byElicitation})
			}
		})
	}
	select {
	case v := <-q.verdict:
		if v.Allow {
			// Wait for the client here, while the script's clock is paused. The pipeline checks again that it is back.
			_ = x.attend(ctx, c)
		}
		return v
	case <-ctx.Done():
		x.hub.approvals.settle(q.ID, verdict{}) // unless an answer has just come
		return <-q.verdict
	}
}
