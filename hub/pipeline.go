package hub

import (
	"context"
	"time"

	"speedwave/audit"
	"speedwave/hub/catalog"
	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/policy"
	"speedwave/hub/sandbox"
)

// A call is one use of a worker's tool by a script.
type call struct {
	object, method string

	view *view
	tool *catalog.Tool
	// written are the arguments as the script wrote them, with its tokens sealed, and restored those
	// for the worker, with values in place of tokens.
	written, restored []byte
	// withSecret says that they hold a secret, and the worker is not one that the rules trust with secrets.
	withSecret bool
	decision   policy.Decision
	// ordinal counts the script's writes up to this one.
	ordinal int64
	// approved is the tool as it was when a person allowed the call.
	approved   identity
	approvedBy verdict
	// waited says that the call has had to wait, so what was decided about it may be out of date.
	waited bool

	// These are set once the call is on record.
	number  int
	started time.Time
}

func (c *call) target() audit.Target {
	return audit.Target{Type: string(c.tool.Type), Service: c.tool.Service, Method: c.tool.Method}
}

// pipeline is the only way from a script to a worker. A person is asked last,
// so that nobody approves a call which then fails for its arguments. After a
// wait all is decided again, because any setting may have changed meanwhile.
func (x *execution) pipeline(ctx context.Context, object, method string, arguments []byte) ([]byte, *fault.Error) {
	c := &call{object: object, method: method, written: x.script.Seal(arguments)}
	awaited := sandbox.Awaited(ctx)
	x.hub.calls.Authors.Add(1)
	defer x.hub.calls.Authors.Add(-1)
	for again := true; again; again = c.waited {
		c.waited = false
		if err := x.resolve(ctx, c); err != nil {
			return nil, err
		}
		if err := x.authorise(c); err != nil {
			return nil, err
		}
		if err := x.restore(c); err != nil {
			return nil, err
		}
		if err := x.judge(c); err != nil {
			return nil, err
		}
		if err := x.validate(c); err != nil {
			return nil, err
		}
		if x.rehearsal != nil && (c.tool.Type != mcpwire.Read || c.leansOnUnsent()) {
			return x.rehearse(c)
		}
		if err := x.approve(awaited, c); err != nil {
			return nil, err
		}
		if err := x.attend(awaited, c); err != nil {
			return nil, err
		}
	}
	if err := x.record(ctx, c); err != nil {
		return nil, err
	}
	value, err := x.send(ctx, c)
	if err != nil {
		return nil, err
	}
	return x.mask(ctx, c, value)
}

// engine has the masking rules of this moment, which may be stricter than those under which a call began.
func (x *execution) engine() *pii.Engine { return x.hub.settings.Load().pii }

// Call implements sandbox.Host. A script can catch an error and take it apart,
// so errors are masked here and not only on the way out.
func (x *execution) Call(ctx context.Context, object, method string, arguments []byte) (value []byte, err *fault.Error) {
	if object == "" {
		value, err = x.keep(ctx, method, arguments)
	} else if v := x.hub.current(); v.saved != nil && object == v.saved.Global {
		value, err = x.callSaved(ctx, v, method, arguments)
	} else {
		value, err = x.pipeline(ctx, object, method, arguments)
	}
	if err != nil {
		return nil, present(x.script.EnterText, err, &x.results)
	}
	return value, nil
}
