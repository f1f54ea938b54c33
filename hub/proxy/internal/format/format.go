// Package format is what the proxy asks of a provider's API, and what the packages that answer it share.
package format

import (
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
)

// A Format knows the paths and bodies of one API. It does no I/O and keeps nothing between requests.
type Format interface {
	// Route says what becomes of a request. A HEAD is asked about as a GET.
	Route(method, path string) Route
	// Serves lists the routes, for a person who has tried another.
	Serves() string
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
	// Whole restores an answer that came in one piece.
	Whole(body []byte) []byte
	// Event returns the events to send in place of one that came. It may hold back text that could begin a token.
	Event(mcpwire.Event) []mcpwire.Event
	// End returns events with the text that is still held back when the stream ends.
	End() []mcpwire.Event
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
	Conversation *pii.Conversation
	NewStream    func(pii.Target) *pii.Stream
	Rules        pii.Rules
}

// ToolInput says how the input of a call of the client's tool is restored, if at all. defined are the names of the
// request's tools.
func (c Checkpoint) ToolInput(name string, defined []string) (pii.Target, bool) {
	// An editing tool takes file content, which is text even where it is a number.
	edits := c.Rules.EditsFiles(name)
	return pii.Target{JSON: true, Secrets: edits, KeepStrings: edits}, !isHubTool(name, defined)
}

// isHubTool reports whether a tool is one of the hub's two, which restore tokens themselves. Clients put a prefix of
// the user's choice before the names. So such a name counts as another server's only if the request defines it without
// the other of the two.
func isHubTool(name string, defined []string) bool {
	for _, pair := range [][2]string{{"execute_code", "search_tools"}, {"search_tools", "execute_code"}} {
		if prefix, ok := strings.CutSuffix(name, pair[0]); ok {
			return prefix == "" || strings.Contains(strings.ToLower(prefix), "speedwave") ||
				slices.Contains(defined, prefix+pair[1]) || !slices.Contains(defined, name)
		}
	}
	return false
}
