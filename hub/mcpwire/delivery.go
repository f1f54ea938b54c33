package mcpwire

import (
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// Send makes a request through do, a transport's RoundTrip or a client's Do. After an error, sent says whether the
// server may have acted on it, which is so once there was a connection.
//
// That is too coarse behind a relay, which accepts connections while the server is down. There, give the request
// "Expect: 100-continue" and a transport that waits for ever: it then counts as sent once the server asks for the body.
func Send(do func(*http.Request) (*http.Response, error), request *http.Request) (_ *http.Response, sent bool, _ error) {
	var reached atomic.Bool
	heldBack := len(request.Header["Expect"]) > 0
	response, err := do(request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		// net/http tries another connection only if the server cannot have acted, or if the request is a read.
		GetConn:        func(string) { reached.Store(false) },
		GotConn:        func(httptrace.GotConnInfo) { reached.Store(!heldBack) },
		Got100Continue: func() { reached.Store(true) },
	})))
	return response, err == nil || reached.Load(), err
}

// Failure is what one of Speedwave's adapters tells the hub about a request that got no usable answer from its server.
type Failure struct {
	Reason string
	// Sent says that the server may have acted on the request.
	Sent bool
	// Starting says that the server has not answered yet, but still has time to.
	Starting bool
}

func (f *Failure) Error() string { return f.Reason }

// A Failure's fields travel as headers. Its status is not enough: a load balancer may give a 503 after sending.
const (
	sentHeader     = "Speedwave-Sent"
	startingHeader = "Speedwave-Starting"
)

// Mark puts f's fields into the header of an answer, and returns the status that goes with them.
func (f *Failure) Mark(header http.Header) (status int) {
	if f.Starting {
		header.Set(startingHeader, "yes")
	}
	if f.Sent {
		header.Set(sentHeader, "maybe")
		return http.StatusBadGateway
	}
	header.Set(sentHeader, "no")
	return http.StatusServiceUnavailable
}

// MarkedFailure returns the Failure with which an answer was marked, or nil.
func MarkedFailure(header http.Header, reason string) *Failure {
	sent := header.Get(sentHeader)
	if sent == "" {
		return nil
	}
	return &Failure{Reason: reason, Sent: sent != "no", Starting: header.Get(startingHeader) != ""}
}
