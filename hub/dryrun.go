package hub

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"

	"speedwave/hub/control"
	"speedwave/hub/internal/endpoint"
	"speedwave/hub/internal/excerpt"
	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/policy"
	"speedwave/hub/sandbox"
)

// A rehearsal is what a dry run would have sent.
type rehearsal struct {
	mu    sync.Mutex
	calls []unsent
	bytes int
}

type unsent struct {
	Type      mcpwire.ToolType `json:"type"`
	Tool      string           `json:"tool"`
	Arguments json.RawMessage  `json:"arguments"`
	Note      string           `json:"note,omitempty"`
}

var notSent = mcpwire.JSON(sandbox.NotSent)

// leansOnUnsent reports whether a call's arguments hold the result of one that a dry run has not sent.
func (c *call) leansOnUnsent() bool { return bytes.Contains(c.written, []byte(sandbox.NotSent)) }

// rehearse takes the place of the steps from approval on, for a call that a dry run does not send.
func (x *execution) rehearse(c *call) ([]byte, *fault.Error) {
	if c.tool.Type == mcpwire.Read {
		x.notices.add(c.tool.Path + " was not called either, as it needs the result of a call that was not sent.")
		return notSent, nil
	}
	line := unsent{Type: c.tool.Type, Tool: c.tool.Path, Arguments: c.written}
	if c.leansOnUnsent() {
		line.Note += " (not checked, as it needs an earlier call's result)"
	}
	if c.decision.Action == policy.Ask {
		line.Note += " (needs the user's approval)"
	}
	r := x.rehearsal
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes += len(c.written); r.bytes > sandbox.MaxValueBytes/4 {
		return nil, fault.New(fault.LimitExceeded, "The writes of a dry run may have %d MB of arguments. Try it on fewer items.", sandbox.MaxValueBytes/4>>20)
	}
	r.calls = append(r.calls, line)
	return notSent, nil
}

// rehearsed returns the block that lists the calls.
func (x *execution) rehearsed() control.Block {
	calls := x.rehearsal.calls
	heading := fmt.Sprintf("Dry run: nothing was changed. It would send %s", english.Plural(len(calls), "write", ""))
	if limit := x.hub.settings.Load().Policy.MaxWrites; limit != nil && len(calls) > *limit {
		heading += fmt.Sprintf(", and ask the user after %d", *limit)
	}
	masked := make([]string, len(calls))
	for i, line := range calls {
		shown, err := x.script.LeaveJSON(line.Arguments, &x.output)
		if err != nil {
			shown = []byte("(its arguments cannot be masked)")
		}
		masked[i] = fmt.Sprintf("%s %s %s%s", line.Type, line.Tool, shown, line.Note)
	}
	all := strings.Join(masked, "\n")
	if head, _ := excerpt.Fit(all, maxOutput/4); len(head) < len(all) && !x.client.Whole {
		all = head + "…\nThe list is cut. " + x.keptWhole(mcpwire.JSON(calls))
	}
	return endpoint.Text(strings.TrimSuffix(heading+":\n"+all, ":\n"))
}
