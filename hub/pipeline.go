package hub

import (
	"context"
	"time"

	"speedwave/audit"
	"speedwave/hub/catalog"
	"speedwave/hub/fault"
)

// A call is one use of a worker's tool by a script.
type call struct {
	view *view
	tool *catalog.Tool
	// written are the arguments as the script wrote them, and restored those
	// for the worker, with values in place of tokens.
	written, restored []byte
	approvedBy        string

	// These are set once the call is on record.
	number  int
	started time.Time
}

func (c *call) target() audit.Target {
	return audit.Target{Type: string(c.tool.Type), Service: c.tool.Service, Method: c.tool.Method}
}

// pipeline is the only way from a script to a worker. A person is asked last,
// so that nobody approves a call which then fails for its arguments.
func (x *execution) pipeline(ctx context.Context, object, method string, arguments []byte) ([]byte, *fault.Error) {
	c, err := x.resolve(ctx, object, method, arguments)
	if err != nil {
		return nil, err
	}
	if err := x.authorise(c); err != nil {
		return nil, err
	}
	if err := x.restore(c); err != nil {
		return nil, err
	}
	if err := x.validate(c); err != nil {
		return nil, err
	}
	if err := x.approve(ctx, c); err != nil {
		return nil, err
	}
	if err := x.record(ctx, c); err != nil {
		return nil, err
	}
	value, err := x.send(ctx, c)
	if err != nil {
		return nil, err
	}
	return x.mask(c, value)
}

// Call implements sandbox.Host. A script can catch an error and take it apart,
// so errors are masked here and not only on the way out.
func (x *execution) Call(ctx context.Context, object, method string, arguments []byte) ([]byte, *fault.Error) {
	value, err := x.pipeline(ctx, object, method, arguments)
	if err != nil {
		return nil, present(x.hub.settings.Load().pii, err, &x.results)
	}
	return value, nil
}
