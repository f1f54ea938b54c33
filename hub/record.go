package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"speedwave/audit"
	"speedwave/hub/control"
	"speedwave/hub/internal/fault"
	"speedwave/hub/pii"
	"speedwave/hub/sandbox"
)

// record writes a call to the audit log. If that fails, the call is not sent.
func (x *execution) record(ctx context.Context, c *call) *fault.Error {
	params, err := x.script.AuditJSON(c.written)
	if err != nil {
		return fault.New(fault.InvalidArguments, "%s was not called, because its arguments cannot be masked for the audit log: %v", c.tool.Path, err)
	}
	if ctx.Err() != nil {
		return errEnded(c)
	}
	if c.number = int(x.numbered.Add(1)); c.number > sandbox.MaxCalls { // the sandbox counts for each saved script anew
		return fault.New(fault.LimitExceeded, "A script may make %d calls, with those of the saved scripts that it calls.", sandbox.MaxCalls)
	}
	opening := audit.Record{Event: audit.EventCall, Execution: x.id, Call: c.number, Target: c.target(), Params: params}
	opening.By, opening.Account = c.approvedBy.by, c.approvedBy.Account
	if err := x.hub.calls.Append(opening); err != nil {
		return x.hub.unrecorded(c.tool.Path+" was not called", err)
	}
	x.sent.Add(1)
	c.started = time.Now()
	return nil
}

func errEnded(c *call) *fault.Error {
	return fault.New(fault.Timeout, "%s was not called, because the script has ended.", c.tool.Path)
}

func (h *Hub) unrecorded(consequence string, err error) *fault.Error {
	h.options.Log.Error().Err(err).Msg("cannot write the audit log")
	return fault.New(fault.Denied, "%s, because the audit log cannot be written. Ask the user to run `speedwave doctor`. Cause: %v", consequence, err)
}

// deny returns a DENIED error, and puts it on record in place of the call.
func (x *execution) deny(c *call, format string, args ...any) *fault.Error {
	denied := fault.New(fault.Denied, format, args...)
	params, err := x.script.AuditJSON(c.written)
	if err != nil {
		params = json.RawMessage("null")
	}
	x.note(x.hub.calls, audit.Record{Event: audit.EventDenied, Execution: x.id, Target: c.target(), Params: params, Reason: x.script.AuditText(denied.Message)})
	return denied
}

// recordResult closes the record of a call.
func (x *execution) recordResult(c *call, outcome audit.Outcome, size int, err *fault.Error) {
	x.workerBytes.Add(int64(size))
	result := audit.Record{
		Event: audit.EventResult, Execution: x.id, Call: c.number, Target: c.target(),
		Outcome: outcome, DurationMS: audit.Millis(time.Since(c.started)), WorkerBytes: int64(size),
	}
	if err != nil {
		result.Error, result.Message = string(err.Code), x.script.AuditText(err.Message)
	}
	x.note(x.hub.calls, result)
}

// recordContent writes what the model is about to get, if the project wants that. If it fails, the model gets none of it.
func (h *Hub) recordContent(execution string, result control.Result, mask func(string) string) (bool, *fault.Error) {
	if !h.settings.Load().Audit.Content {
		return false, nil
	}
	var texts []string
	for _, block := range result.Content {
		texts = append(texts, mask(cmp.Or(block.Text, block.MIMEType)))
	}
	if err := h.calls.Append(audit.Record{Execution: execution}.Parts(strings.Join(texts, "\n"))...); err != nil {
		return false, h.unrecorded("The output is held back", err)
	}
	return true, nil
}

// note records what has already happened. A failure cannot undo that, and
// hiding the outcome would invite a repeat, so the script's result only tells of it.
func (x *execution) note(log *audit.Writer, records ...audit.Record) {
	if len(records) == 0 {
		return
	}
	if err := log.Note(records...); err != nil && !x.gapInLog.Swap(true) {
		x.hub.options.Log.Error().Err(err).Str("execution", x.id).Msg("cannot write the audit log")
	}
}

func appendCounters(records []audit.Record, execution string, layer audit.Layer, tally *pii.Tally) []audit.Record {
	for _, count := range tally.Counts() {
		records = append(records, audit.Record{Event: audit.EventCounter, Execution: execution, Layer: layer, Category: count.Category, Action: count.Action, Count: count.Count})
	}
	return records
}
