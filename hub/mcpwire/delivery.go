package mcpwire

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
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
	// The URL is left out, since it may hold a key.
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		err = fmt.Errorf("%w; for a private CA, give the worker --set ca_file=PATH", err)
	}
	return response, err == nil || reached.Load(), err
}

// Failure is what one of Speedwave's adapters tells the hub about a request that got no usable answer from its server.
type Failure struct {
	Reason string
	// Code is one of Speedwave's own error codes, or 0.
	Code int64
	// Sent says that the server may have acted on the request.
	Sent bool
	// Starting says that the server has not answered yet, but still has time to.
	Starting bool
}

func (f *Failure) Error() string { return f.Reason }

// Refusal returns f as a message, for a stream on which it is too late for headers.
func (f *Failure) Refusal() Message { return Refusal(nil, f.Code, f.Reason) }

// A Failure's fields travel as headers. The status is not enough: a load balancer may give a 503 after sending.
const (
	sentHeader     = "Speedwave-Sent"
	startingHeader = "Speedwave-Starting"
	// FixHeader comes with a server's 401 or 403 that an adapter passes on, and says how to change the credential.
	FixHeader = "Speedwave-Fix"
)

// Fail finishes the reply with err, which counts as not sent unless it wraps a [Failure] that says otherwise.
func (r *Reply) Fail(err error) {
	status, sent := http.StatusServiceUnavailable, "no"
	failure := new(Failure)
	if errors.As(err, &failure) && failure.Sent {
		status, sent = http.StatusBadGateway, "maybe"
	}
	if failure.Starting {
		r.w.Header().Set(startingHeader, "yes")
	}
	r.w.Header().Set(sentHeader, sent)
	r.Finish(status, Refusal(nil, cmp.Or(failure.Code, CodeInternal), err.Error()).Encode())
}

// FailureOf returns what [Reply.Fail] put into the header of an answer, or nil.
func FailureOf(header http.Header, reason string) *Failure {
	sent := header.Get(sentHeader)
	if sent == "" {
		return nil
	}
	return &Failure{Reason: reason, Sent: sent != "no", Starting: header.Get(startingHeader) != ""}
}

// Pause waits for d, as between two attempts. It reports false if ctx has ended first.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
