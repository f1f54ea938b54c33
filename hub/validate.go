package hub

import (
	"regexp"
	"sync"

	"speedwave/hub/fault"
)

var tokenInKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`:TOKEN_(?:[^"\\]|\\.)*"\s*:`) })

// validate checks the arguments that the worker would get. It follows restore,
// because a token need not have the type or format of its value.
func validate(c *call) *fault.Error {
	err := c.tool.Validate(c.restored)
	if err == nil {
		return nil
	}
	invalid := fault.New(fault.InvalidArguments, "%s: %v", c.tool.Path, err)
	if tokenInKey().Match(c.written) { // the message names keys, and would give the value away
		invalid.Message = c.tool.Path + ": the arguments, which have a token as a key, do not fit the signature"
	}
	invalid.Signature = c.tool.Signature()
	return invalid
}
