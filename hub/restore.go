package hub

import (
	"bytes"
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
	c.restored, err = c.view.pii.RestoreJSON(c.written, c.view.PII.MayReceiveSecrets(c.tool.Service), tally)
	switch {
	case errors.Is(err, pii.ErrSecret):
		return x.deny(c, "%s was not called: %v.", c.tool.Path, err)
	case err != nil:
		return fault.New(fault.InvalidArguments, "%s was not called: %v.", c.tool.Path, err)
	}
	if !bytes.Equal(c.restored, c.written) {
		x.echoes.expect(c.view.pii, c.written, &x.results)
	}
	return nil
}
