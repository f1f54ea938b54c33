package hub

import (
	"errors"

	"speedwave/hub/internal/fault"
	"speedwave/hub/pii"
)

// restore puts the real values in place of the tokens in the arguments.
func (x *execution) restore(c *call) *fault.Error {
	tally := &x.arguments
	if c.restored != nil {
		tally = nil // they were counted before the call had to wait
	}
	var err error
	c.restored, err = x.script.Restore(c.written, c.view.PII.MayReceiveSecrets(c.tool.Service), tally)
	if c.withSecret = errors.Is(err, pii.ErrSecret); c.withSecret { // for approve to ask about
		c.restored, err = x.script.Restore(c.written, true, tally)
	}
	if err != nil {
		return fault.New(fault.InvalidArguments, "%s was not called: %v.", c.tool.Path, err)
	}
	return nil
}
