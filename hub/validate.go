package hub

import (
	"fmt"
	"strings"

	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
)

// validate checks the arguments that the worker would get. It follows restore,
// because a token need not have the type or format of its value.
func (x *execution) validate(c *call) *fault.Error {
	if x.rehearsal != nil && c.leansOnUnsent() {
		return nil
	} else if c.tool.Type != mcpwire.Read && c.leansOnUnsent() {
		return fault.New(fault.InvalidArguments, "%s was not called: its arguments hold a stand-in from a dry run.", c.tool.Path)
	}
	undeclared, err := c.tool.Validate(c.restored)
	if err == nil && len(undeclared) == 0 {
		return nil
	}
	detail := strings.Join(undeclared, ", ")
	if err != nil {
		detail = err.Error()
	}
	if pii.HasTokenInKey(c.written) { // naming the key would give its value away
		detail = "a key that is a token, or another argument, does not fit the signature"
	}
	if err == nil {
		x.notices.add(fmt.Sprintf("%s may ignore arguments that it does not declare: %s", c.tool.Path, detail))
		return nil
	}
	invalid := fault.New(fault.InvalidArguments, "%s: %s", c.tool.Path, detail)
	invalid.Signature = c.tool.Signature()
	return invalid
}
