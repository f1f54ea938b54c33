// Package audit keeps the record of what a project's hub and model proxy did,
// reads it back and verifies it. Package audit/render shows it to people.
//
// A project has five logs of JSON lines, each with one locked writer. Every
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
	"strings"
	"time"

	"speedwave/hub/text"
)

// The kinds of record. Counters go to the [Hub] and [Proxy] logs, forwards and requests to the Proxy log, and the
// records of a script to the [Calls] log.
const (
	// EventExecute opens a script, and EventDone closes it.
	EventExecute = "execute"
	EventDone    = "done"
	// EventCall is written before a call is sent. The EventResult with the same Execution and Call closes it.
	EventCall   = "call"
	EventResult = "result"
	// EventSaved is written before a saved script, its Subject, runs as a part of a script.
	EventSaved = "saved"
	// EventApproval is written once for each question that was put to the user.
	EventApproval = "approval"
	// EventDenied stands in place of a call that the hub refused to send, also for lack of approval.
	EventDenied = "denied"
	// EventCounter says how many values of a category one script or request met.
	EventCounter = "counter"
	// EventForward is written before the proxy sends a request to the provider.
	EventForward = "forward"
	// EventRequest notes that the proxy served a request, even one with no detection.
	EventRequest = "request"
	// EventContent holds a part of what the model was given, if the project records that.
	EventContent = "content"
	// EventReached notes the first connection of a day from a worker to a host, and EventRefused one that it was refused.
	EventReached = "reached"
	EventRefused = "refused"
	// EventSetup is a change to the project's set-up: what Action did to its Subject.
	EventSetup = "setup"
	// EventRecovered says that the writer dropped the unfinished line of a crash.
	EventRecovered = "recovered"
	// EventLost stands in place of the records that [Writer.Note] could not write.
	EventLost = "lost"
	// EventUnreadable is never stored. It stands for a line that is no record, and its Message says where that is.
	EventUnreadable = "unreadable"
)

// A Record is one event, as it is written and read back. docs/audit.md lists the fields that each event has. Pass all
// of a text or of parameters: the log cuts what is very large.
type Record struct {
	Event     string `json:"event"`
	Execution string `json:"execution,omitempty"`
	// Call numbers the calls of a script from 1.
	Call int `json:"call,omitempty"`
	Target
	// Client is the name that the MCP client gave, if it is known.
	Client string          `json:"client,omitempty"`
	Code   string          `json:"code,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	DryRun bool            `json:"dry_run,omitempty"`
	// Cut is set by the log, and stands for the whole of what it did not keep in full.
	Cut *Digest `json:"cut,omitempty"`

	Answer Answer `json:"answer,omitempty"`
	// By is who answered a question or approved a call, by route: "elicitation" or "terminal".
	By string `json:"by,omitempty"`
	// Account is the user of this machine who answered, or whose command changed the set-up.
	Account string `json:"account,omitempty"`
	// RestOfScript is set when the answer covers the tool's later calls too.
	RestOfScript bool `json:"rest_of_script,omitempty"`
	// Reason is a sentence on why a call was denied, such as the rule that applied.
	Reason string `json:"reason,omitempty"`

	// Host is the provider's, or the one that a worker asked for.
	Host  string `json:"host,omitempty"`
	Model string `json:"model,omitempty"`
	// Content is masked text. A long one goes on in the records that follow, whose Part counts from 1.
	Content string `json:"content,omitempty"`
	Part    int    `json:"part,omitempty"`
	// Recorded says that the content of a script or request is on record.
	Recorded bool `json:"recorded,omitempty"`
	// Subject is a part of the set-up, such as "worker crm", and Detail what it is now.
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail,omitempty"`

	// Path is the provider's, without the proxy's secret prefix or a query. Status is what the proxy's client got.
	Path    string  `json:"path,omitempty"`
	Status  int     `json:"status,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Error is the code of a failure, and Message its text.
	Error      string  `json:"error,omitempty"`
	Message    string  `json:"message,omitempty"`
	DurationMS float64 `json:"duration_ms,omitempty"`
	// Calls is how many calls a script sent.
	Calls int `json:"calls,omitempty"`
	// WorkerBytes is the size of what workers returned to a call or a script, and ModelBytes of what the script
	// returned to the model.
	WorkerBytes int64 `json:"worker_bytes,omitempty"`
	ModelBytes  int64 `json:"model_bytes,omitempty"`
	// Masks is how often the script used mask().
	Masks int `json:"masks,omitempty"`

	Layer    Layer  `json:"layer,omitempty"`
	Category string `json:"category,omitempty"`
	// Action is "tokenized", "passed" or "restored", and for bytes that cannot be scanned "withheld" or "unscanned".
	Action string `json:"action,omitempty"`
	Count  int    `json:"count,omitempty"`
}

// Parts returns the record as an [EventContent] with a text, or as many as that needs. None ends inside a word, and so
// inside a token, unless the word has more than half of a part.
func (r Record) Parts(content string) (parts []Record) {
	for r.Event = EventContent; content != ""; {
		r.Content, r.Part = text.Head(content, maxContent), len(parts)
		if end := strings.LastIndexAny(r.Content, " \n,]") + 1; len(r.Content) < len(content) && end > len(r.Content)/2 {
			r.Content = r.Content[:end]
		}
		parts, content = append(parts, r), content[len(r.Content):]
	}
	return parts
}

// Millis returns a DurationMS. It is never zero, so that a record with a duration always has the field.
func Millis(d time.Duration) float64 { return float64(max(d.Microseconds(), 1)) / 1000 }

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

// Answer is what came of asking the user about a call.
type Answer string

// A call that was not approved also gets an [EventDenied] record.
const (
	Approved   Answer = "approved"
	Refused    Answer = "refused"
	Unanswered Answer = "unanswered"
)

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
