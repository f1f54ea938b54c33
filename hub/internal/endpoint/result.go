package endpoint

import (
	"speedwave/hub/control"
	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
)

// Write is a WRITE or DELETE call that was sent before a script failed.
type Write struct {
	Tool string `json:"tool"`
	// Outcome is done, failed or unknown.
	Outcome string `json:"outcome"`
	// Count is set when the entry stands for several calls.
	Count int `json:"count,omitempty"`
}

// Text returns a text block.
func Text(text string) control.Block { return control.Block{Type: "text", Text: text} }

// Failure returns the result that reports an error. Nil writes are left out,
// for callers that cannot know them; an empty list promises that there were none.
func Failure(failure *fault.Error, writes []Write) control.Result {
	report := mcpwire.JSON(struct {
		Error  *fault.Error `json:"error"`
		Writes []Write      `json:"writes,omitzero"`
	}{failure, writes})
	return control.Result{IsError: true, Content: []control.Block{Text(string(report))}}
}
