// Package audit keeps the record of what a project's hub and model proxy did,
// reads it back and verifies it. Package audit/render shows it to people.
//
// A project has three logs of JSON lines, each with one locked writer. Every
// line carries its number, the SHA-256 of the line before it and a checksum of
// its own, and a small head file names the last line known to be on disk. So
// [Verify] can name the first record that was edited, removed or moved, across
// restarts and rotations. The chain has no key: whoever can rewrite the whole
// folder can forge it.
//
// When [Writer.Append] returns nil, the records are in the file; when it fails,
// none of them is. The package does not mask: callers pass text that is already
// free of personal data and credentials.
//
// Readers take no lock and change nothing, so they work from the host while the
// writers run in containers. Their memory does not grow with the log.
package audit

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"time"
)

// A Record is one of [Execute], [Call], [Result], [Approval], [Denied] and
// [Done] for the [Calls] log, a [Counter] for the [Hub] and [Proxy] logs, or a
// [Forward] or [Request] for the Proxy log.
type Record interface {
	fields() Fields
}

// NewExecution returns an id that ties together the records of one script.
func NewExecution() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// Target names the tool that a record is about.
type Target struct {
	// Type is READ, WRITE or DELETE.
	Type string `json:"type,omitempty"`
	// Service is the worker's name as it was added.
	Service string `json:"service,omitempty"`
	// Method is the tool's name as scripts call it.
	Method string `json:"method,omitempty"`
}

// Outcome says how a call, script or request ended.
type Outcome string

// The outcomes are the words that a script's list of writes uses too.
const (
	Succeeded Outcome = "done"
	Failed    Outcome = "failed"
	// Unknown is for a call that may have reached its worker but got no answer.
	Unknown Outcome = "unknown"
)

// Execute opens a script.
type Execute struct {
	Execution string
	// Client is the name that the MCP client gave, if it is known.
	Client string
	// Code is masked. Pass all of it: the log cuts what is very large.
	Code string
}

func (r Execute) fields() Fields {
	f := Fields{Event: EventExecute, Execution: r.Execution, Client: short(r.Client), Code: r.Code}
	if len(r.Code) > maxCode {
		f.Code, f.Cut = cut([]byte(r.Code), maxCode)
	}
	return f
}

// Call is written before a call is sent.
type Call struct {
	Execution string
	// Call numbers the calls of a script from 1.
	Call int
	Target
	// Params are masked JSON. Pass all of it: the log cuts what is very large.
	Params json.RawMessage
	// ApprovedBy is the By of the [Approval] that covers this call, if it needed one.
	ApprovedBy string
}

func (r Call) fields() Fields {
	f := Fields{Event: EventCall, Execution: r.Execution, Call: r.Call, Target: r.Target, By: r.ApprovedBy}
	f.Params, f.Cut = boundedParams(r.Params)
	return f
}

// Result closes the [Call] with the same Execution and number.
type Result struct {
	Execution string
	Call      int
	Target
	Outcome Outcome
	// Error is the code of a failure, and Message its masked text.
	Error, Message string
	Duration       time.Duration
	// WorkerBytes is the size of what the worker returned.
	WorkerBytes int64
}

func (r Result) fields() Fields {
	return Fields{
		Event: EventResult, Execution: r.Execution, Call: r.Call, Target: r.Target,
		Outcome: r.Outcome, Error: r.Error, Message: short(r.Message),
		DurationMS: millis(r.Duration), WorkerBytes: r.WorkerBytes,
	}
}

// Answer is what came of asking the user about a call.
type Answer string

// A call that was not approved also gets a [Denied] record.
const (
	Approved   Answer = "approved"
	Refused    Answer = "refused"
	Unanswered Answer = "unanswered"
)

// Approval is written once for each question that was put to the user.
type Approval struct {
	Execution string
	Target
	Answer Answer
	// By is who answered, by route: "elicitation" or "terminal".
	By string
	// RestOfScript is set when the answer covers the tool's later calls too.
	RestOfScript bool
	Waited       time.Duration
}

func (r Approval) fields() Fields {
	return Fields{
		Event: EventApproval, Execution: r.Execution, Target: r.Target,
		Answer: r.Answer, By: short(r.By), RestOfScript: r.RestOfScript, DurationMS: millis(r.Waited),
	}
}

// Denied stands in place of a [Call] that the hub refused to send.
type Denied struct {
	Execution string
	Target
	// Params are masked JSON.
	Params json.RawMessage
	// Reason is a masked sentence, such as the rule that applied.
	Reason string
}

func (r Denied) fields() Fields {
	f := Fields{Event: EventDenied, Execution: r.Execution, Target: r.Target, Reason: short(r.Reason)}
	f.Params, f.Cut = boundedParams(r.Params)
	return f
}

// Done closes a script.
type Done struct {
	Execution string
	Outcome   Outcome
	// Error is the code of a failure, and Message its masked text.
	Error, Message string
	Duration       time.Duration
	// Calls is how many calls were sent.
	Calls int
	// WorkerBytes is the size of all that workers returned to the script, and
	// ModelBytes of all that the script returned to the model.
	WorkerBytes, ModelBytes int64
	// Masks is how often the script used mask().
	Masks int
}

func (r Done) fields() Fields {
	return Fields{
		Event: EventDone, Execution: r.Execution,
		Outcome: r.Outcome, Error: r.Error, Message: short(r.Message), DurationMS: millis(r.Duration),
		Calls: r.Calls, WorkerBytes: r.WorkerBytes, ModelBytes: r.ModelBytes, Masks: r.Masks,
	}
}

// Layer is a place where values are detected or restored.
type Layer string

// The first three layers are the hub's, and the others the proxy's.
const (
	ToolResult    Layer = "tool-result"
	ScriptOutput  Layer = "script-output"
	ToolArguments Layer = "tool-arguments"
	ModelRequest  Layer = "model-request"
	ModelResponse Layer = "model-response"
)

// Counter says how many values of a category one script or request met.
type Counter struct {
	// Execution is empty in the proxy.
	Execution string
	Layer     Layer
	Category  string
	// Action is "tokenized", "passed" or "restored".
	Action string
	Count  int
}

func (r Counter) fields() Fields {
	return Fields{
		Event: EventCounter, Execution: r.Execution,
		Layer: r.Layer, Category: r.Category, Action: r.Action, Count: r.Count,
	}
}

// Forward is written before the proxy sends a request to the provider.
type Forward struct {
	// Path is that of the [Request] which closes it.
	Path string
}

func (r Forward) fields() Fields { return Fields{Event: EventForward, Path: short(r.Path)} }

// Request notes that the proxy served a request, even one with no detection.
type Request struct {
	// Path is the provider's, without the proxy's secret prefix or a query.
	Path string
	// Status is the HTTP status that the client got.
	Status   int
	Duration time.Duration
}

func (r Request) fields() Fields {
	f := Fields{Event: EventRequest, Path: short(r.Path), Status: r.Status, Outcome: Succeeded, DurationMS: millis(r.Duration)}
	if r.Status >= 400 {
		f.Outcome = Failed
	}
	return f
}
