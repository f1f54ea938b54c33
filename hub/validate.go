package hub

import "speedwave/hub/fault"

// validate checks the arguments that the worker would get. It follows restore,
// because a token need not have the type or format of its value.
func validate(c *call) *fault.Error {
	if err := c.tool.Validate(c.restored); err != nil {
		invalid := fault.New(fault.InvalidArguments, "%s: %v", c.tool.Path, err)
		invalid.Signature = c.tool.Signature()
		return invalid
	}
	return nil
}
