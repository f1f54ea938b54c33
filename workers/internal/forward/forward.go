// Package forward passes MCP requests from the hub to an HTTP server and
// streams the answers back, with the worker's own credentials removed.
//
// A request is sent at most once. When there is no answer, the status tells the
// hub what became of it: 503 if it was not sent, 502 if it may have been.
package forward

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"speedwave/hub/mcpwire"
	"speedwave/workers/kit"
)

// MaxMessage is the size in bytes of the largest message, in either direction.
const MaxMessage = 64 << 20

const maxRedirects = 5

// Dial opens a connection. An error means that nothing was sent.
type Dial = func(ctx context.Context, network, address string) (net.Conn, error)

// Transport returns a pooled transport that connects only through dial, or
// directly if dial is nil.
func Transport(dial Dial) *http.Transport {
	if dial == nil {
		dial = (&net.Dialer{Timeout: 15 * time.Second}).DialContext
	}
	return &http.Transport{
		DialContext:         dial,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 128,
		// Load balancers close idle connections after a minute, and a call that
		// meets one as it closes cannot be sent again.
		IdleConnTimeout:     50 * time.Second,
		TLSHandshakeTimeout: 15 * time.Second,
	}
}

// Server is the MCP server at the far end.
type Server struct {
	url    string
	client *http.Client
}

// NewServer returns the server at target.
func NewServer(target string, transport *http.Transport) *Server {
	return &Server{url: target, client: &http.Client{Transport: transport, CheckRedirect: stayOnOrigin}}
}

// stayOnOrigin follows only what keeps the request whole and its credentials
// at home, such as the common move from /mcp to /mcp/.
func stayOnOrigin(next *http.Request, via []*http.Request) error {
	status := next.Response.StatusCode
	if (status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect) ||
		Origin(next.URL) != Origin(via[0].URL) || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// Origin returns the scheme, host and port of u.
func Origin(u *url.URL) string {
	return strings.ToLower(u.Scheme + "://" + u.Host)
}

// Credentials are what one request carries.
type Credentials struct {
	// URL, if set, is the server's with a key filled in.
	URL      string
	Header   http.Header
	Scrubber *kit.Scrubber
	// Fix is the next step when the server answers 401.
	Fix string
}

// ReadBody returns the body of r if it may go on to the server, or answers r
// and returns false.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxMessage))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the request is larger than %d MiB", MaxMessage>>20), http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "read the request: "+err.Error(), http.StatusBadRequest)
	} else if err = kit.RefuseRedacted(body); err != nil {
		refusal := mcpwire.Refusal(nil, mcpwire.CodeInternal, err.Error())
		mcpwire.NewReply(w).Finish(http.StatusUnprocessableEntity, refusal.Encode())
	}
	return body, err == nil
}

// Forward sends r to the server and copies the answer to w. If it returns an
// error, it has written nothing; the error is scrubbed and fit for [mcpwire.Reply.Fail].
func (s *Server) Forward(w http.ResponseWriter, r *http.Request, credentials Credentials) error {
	body, ok := ReadBody(w, r)
	if !ok {
		return nil
	}
	response, failure := s.send(r, body, credentials)
	if failure == nil {
		defer response.Body.Close()
		if failure = refusal(response, credentials); failure == nil {
			failure = relay(w, response, credentials.Scrubber)
		}
	}
	if failure == nil {
		return nil
	}
	failure.Reason = credentials.Scrubber.Text(failure.Reason)
	return failure
}

func (s *Server) send(r *http.Request, body []byte, credentials Credentials) (*http.Response, *mcpwire.Failure) {
	request, err := http.NewRequestWithContext(r.Context(), r.Method, cmp.Or(credentials.URL, s.url), bytes.NewReader(body))
	if err != nil {
		return nil, &mcpwire.Failure{Reason: err.Error()}
	}
	copyProtocolHeaders(request.Header, r.Header)
	request.Header.Set("User-Agent", "speedwave")
	maps.Copy(request.Header, credentials.Header)
	response, sent, err := mcpwire.Send(s.client.Do, request)
	if err == nil {
		return response, nil
	}
	// The URL is left out, since its query may hold a key.
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if sent {
		return nil, &mcpwire.Failure{Sent: true, Reason: fmt.Sprintf("the connection to %s broke before it answered: %v", request.URL.Host, err)}
	}
	return nil, &mcpwire.Failure{Reason: fmt.Sprintf("cannot reach %s: %v", request.URL.Host, err)}
}

// refusal explains the answers that would mislead the hub if they were passed on.
func refusal(response *http.Response, credentials Credentials) *mcpwire.Failure {
	host := response.Request.URL.Host
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return &mcpwire.Failure{Reason: fmt.Sprintf("%s refused the credentials (HTTP 401); %s", host, credentials.Fix)}
	case status >= 300 && status < 400:
		target, err := response.Location()
		if err != nil {
			target = &url.URL{}
		}
		return &mcpwire.Failure{Sent: true, Reason: fmt.Sprintf(
			"%s redirects to %s (HTTP %d), which is not followed; if that is the server, add it under that URL",
			host, Origin(target)+target.EscapedPath(), status)}
	case status == http.StatusServiceUnavailable:
		// From us, 503 promises that nothing was sent. A load balancer's does not.
		return &mcpwire.Failure{Sent: true, Reason: host + " is unavailable (HTTP 503)"}
	}
	return nil
}

// copyProtocolHeaders leaves behind cookies, credentials and all else that MCP
// does not need.
func copyProtocolHeaders(to, from http.Header) {
	for name, values := range from {
		switch {
		case name == "Accept", name == "Content-Type", name == "Last-Event-Id", name == "Retry-After", strings.HasPrefix(name, "Mcp-"):
			to[name] = values
		}
	}
}
