// Package format is what the proxy asks of a provider's API, and what the packages that answer it share.
package format

import (
	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
)

// A Format knows the paths and bodies of one API. It does no I/O and keeps nothing between requests.
type Format interface {
	// Routes says what becomes of each request, such as "POST /v1/messages". GET also stands for HEAD.
	Routes() map[string]Route
	// Mask masks all of a POST's body, and returns what restores its reply. After an error nothing is sent. The client
	// is shown the error, so it must not quote the body.
	Mask(body []byte, c Checkpoint) ([]byte, Reply, error)
	// ErrorBody returns a refusal as JSON in the API's shape for errors, which its clients know how to show.
	ErrorBody(Refusal) []byte
}

// A Route is a way to treat a request.
type Route int

// The routes.
const (
	Unknown  Route = iota // not of this API
	Probe                 // a client tests its connection, and the proxy answers by itself
	Forward               // masked, and the reply passes as it is
	Converse              // masked, and the reply is restored
)

// A Reply restores the tokens in one answer. What it does not recognise passes with its tokens, which is always safe.
type Reply interface {
	// Model is the one that the request has asked for.
	Model() string
	// Whole restores an answer that came in one piece.
	Whole(body []byte) []byte
	// Event returns the events to send in place of one that came. It may hold back text that could begin a token,
	// and it holds back a tool call until all of its input has been judged.
	Event(mcpwire.Event) []mcpwire.Event
	// Held returns how many bytes are held back, for the proxy to count and to bound.
	Held() int
	// End returns events with the text that is still held back when the stream ends.
	End() []mcpwire.Event
	// Failure says why a stream that has ended is no whole answer, or is empty.
	Failure() string
}

// A Refusal is an answer of the proxy's own.
type Refusal struct {
	Status  int
	Message string
	Code    string // the API's own name for the cause, if its clients act on one
}

func (r Refusal) Error() string { return r.Message }

// A Checkpoint masks one request and restores its reply, under the project's key and rules.
type Checkpoint struct {
	*pii.Turn
	Rules pii.Rules
	Sent  []byte // the masked request
	model string
	// Of a stream: whether it has reached its end, and the kind of error that the provider has ended it with.
	Complete bool
	Error    *string
}

// TextTarget is that of a member that is Text. inJSON says that it is JSON, or that the request has asked for that.
func TextTarget(inJSON bool) pii.Target {
	return pii.Target{Secrets: true, JSON: inJSON, KeepStrings: inJSON}
}

// Send takes the body once it is masked.
func (c *Checkpoint) Send(root *Node) { c.Sent, c.model = root.Bytes(), root.Text("model") }

// Model implements [Reply].
func (c *Checkpoint) Model() string { return c.model }

// Failure implements [Reply].
func (c *Checkpoint) Failure() string {
	if c.Error != nil {
		return "the provider ended its reply with an error: " + *c.Error
	} else if !c.Complete {
		return "the reply broke off"
	}
	return ""
}
