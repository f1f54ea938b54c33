package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"speedwave/hub/budget"
	"speedwave/hub/internal/excerpt"
	"speedwave/hub/internal/fault"
	"speedwave/hub/pii"
)

const (
	maxMethods   = 300
	maxSignature = 6000
)

// mask replaces the values in a worker's result before the script sees it.
func (x *execution) mask(ctx context.Context, c *call, value []byte) ([]byte, *fault.Error) {
	masked, err := x.script.EnterJSON(value, &x.results)
	noted := x.script.Size()
	switch err := cmp.Or(err, x.memory.keep(ctx, noted)); {
	case noted > maxNoted:
		return nil, fault.New(fault.LimitExceeded,
			"The script has met more than %d MB of distinct personal data. Split the work between scripts.", maxNoted>>20)
	case errors.Is(err, budget.ErrBusy):
		return nil, fault.New(fault.Busy, "The call was made, but its result is held back: %v.", err)
	case err != nil:
		return nil, fault.New(fault.ToolError,
			"%s succeeded, but its result is held back because it cannot be masked: %v", c.tool.Path, err)
	}
	x.learn(ctx, c.tool, masked)
	return masked, nil
}

// Mask implements sandbox.Host. It lets a script test guesses against tokens,
// so its uses are counted for the audit log; the sandbox caps them.
func (x *execution) Mask(text string) (string, *fault.Error) {
	x.masks.Add(1)
	return x.script.EnterText(text, nil), nil
}

// present returns an error as a script or a model may see it. Masking comes
// first: tidying or cutting a value would leave a part that no longer looks like one.
func present(mask func(string, *pii.Tally) string, err *fault.Error, tally *pii.Tally) *fault.Error {
	shown := *err
	shown.Message = tidy(mask(err.Message, tally))
	shown.Signature = excerpt.Shorten(mask(err.Signature, nil), maxSignature)
	// An error can pass here twice. Its list then has one entry over the limit, the count, and is left alone.
	if more := len(err.Methods) - maxMethods; more > 1 {
		shown.Methods = append(slices.Clone(err.Methods[:maxMethods]), fmt.Sprintf("… and %d more, which search_tools finds", more))
	}
	return &shown
}
