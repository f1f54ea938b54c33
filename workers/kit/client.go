package kit

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
)

const (
	// MaxResponse is the largest body that a Client reads into memory.
	MaxResponse = 32 << 20

	maxInFlight  = 8
	maxAttempts  = 4
	maxRedirects = 5
	firstBackOff = 200 * time.Millisecond
	// A longer Retry-After would use up the script's time, so it is reported instead.
	maxRetryWait  = 20 * time.Second
	headerTimeout = 2 * time.Minute
)

// Remote names a service that is reached over HTTP, for [Env.Connect] and its messages.
type Remote struct {
	// Name is what people call the service, such as "Redmine".
	Name string
	// Setting and Secret name the worker's URL setting and its credential.
	Setting, Secret string
}

// Client is an HTTP client for one service. Hand the embedded http.Client to
// any library, with the library's own retries turned off.
//
// At most 8 requests are in flight. A read (GET, HEAD, OPTIONS, PROPFIND or
// REPORT) is tried up to four times, as Retry-After asks; any other request is
// sent once and follows no redirect. A request to another host than Base's, such
// as a redirect or a link, carries none of the caller's headers. A response of any
// status is returned as it is, for [Client.StatusError]; every error wraps an [Error].
type Client struct {
	*http.Client
	// Base is the value of the URL setting, without a trailing slash.
	Base *url.URL

	remote        Remote
	worker        string
	hasSecret     bool
	authorization string
	wantsDigest   atomic.Bool
	slots         chan struct{}
	reads, writes *http.Transport
}

// Connect returns a client for the service. It opens no connection yet.
func (e Env) Connect(remote Remote) (*Client, error) {
	base, err := ParseURL(e.Settings[remote.Setting])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", remote.Setting, err)
	}
	roots, err := TrustedRoots(e.Settings[CAFile.Name])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", CAFile.Name, err)
	}
	c := &Client{Base: base, remote: remote, worker: e.Name, slots: make(chan struct{}, maxInFlight)}
	c.hasSecret = e.Secrets[remote.Secret] != ""
	c.authorization, _ = authorizationHeader(e.Secrets[Authorization.Name])
	c.reads = &http.Transport{
		DialContext: e.Dial, TLSClientConfig: &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: 20 * time.Second, ResponseHeaderTimeout: headerTimeout,
		MaxIdleConnsPerHost: maxInFlight, IdleConnTimeout: time.Minute,
	}
	// net/http resends only on a connection that was used before. A fresh one for
	// each write rules that out, and cannot have gone stale either.
	c.writes = c.reads.Clone()
	c.writes.DisableKeepAlives = true
	c.Client = &http.Client{Transport: roundTripper(c.roundTrip), CheckRedirect: c.checkRedirect}
	return c, nil
}

// TrustedRoots adds the certificates in a file to the system's. Without a file
// it returns nil, and the system's are loaded only when TLS is first used.
func TrustedRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	certificates, err := ReadSetting(path)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(text.Decode(certificates)) {
		return nil, fmt.Errorf("%s holds no PEM certificate; convert a DER file with: openssl x509 -inform der -in FILE -out ca.pem", path)
	}
	return roots, nil
}

type streamedKey struct{}

// Streamed marks requests whose successful body the caller reads as it comes,
// whatever its size, keeping only a part: the tail of a log, say.
func Streamed(ctx context.Context) context.Context {
	return context.WithValue(ctx, streamedKey{}, true)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// roundTrip waits for memory without a slot or a connection, so that small calls go on and the service is not held up.
// A read whose answer does not fit yet is therefore dropped, and made again once there is room.
func (c *Client) roundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	// Any header may be the credential; net/http knows only the standard ones.
	if !sameService(c.Base, request.URL) {
		request = request.WithContext(ctx)
		request.Header = http.Header{"Accept": request.Header["Accept"]}
	}
	response, failure := c.sendInTurn(request)
	for failure != nil && failure.wanted > 0 {
		if err := stateOf(ctx).take(ctx, 0, failure.wanted); err != nil {
			return nil, err
		}
		response, failure = c.sendInTurn(rewound(request))
	}
	if failure != nil {
		return nil, failure
	}
	if err := Hold(ctx, swelling(Body(response))); err != nil {
		return nil, c.connectionError(request, true, err)
	}
	return response, nil
}

// sendInTurn keeps its slot while it waits to retry, so that a service which
// asks for a pause gets one from the queued requests too.
func (c *Client) sendInTurn(request *http.Request) (*http.Response, *Error) {
	select {
	case c.slots <- struct{}{}:
	case <-request.Context().Done():
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, &Error{Message: "the call ended while it waited for its turn at " + c.remote.Name, Retryable: true}
	}
	release := sync.OnceFunc(func() { <-c.slots })
	response, failure := c.sendWithRetries(request)
	if failure == nil && isStreamed(request, response) {
		stream := response.Body
		response.Body = responseBody{Reader: stream, close: func() error { defer release(); return stream.Close() }}
	} else {
		release()
	}
	return response, failure
}

func (c *Client) sendWithRetries(request *http.Request) (*http.Response, *Error) {
	ctx := request.Context()
	for attempt := 1; ; attempt++ {
		response, connected, failure := c.send(request)
		passing := failure == nil && isPassing(response) || failure != nil && failure.Retryable && connected
		if !isRepeatable(request) || !passing || attempt == maxAttempts {
			return response, failure
		}
		wait, asked := retryAfter(response)
		if !asked {
			wait = firstBackOff<<(attempt-1) + rand.N(firstBackOff)
		}
		if deadline, ok := ctx.Deadline(); wait > maxRetryWait || ok && time.Until(deadline) < wait {
			return response, failure
		}
		if !mcpwire.Pause(ctx, wait) {
			return response, failure
		}
		request = rewound(request)
	}
}

// rewound returns a copy of a request that was sent, to send again.
func rewound(request *http.Request) *http.Request {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		request.Body, _ = request.GetBody() // one in memory, which cannot fail
	}
	return request
}

// send makes one attempt. It reads the body, so that an answer which breaks off
// is a failed attempt and not a decoding error.
func (c *Client) send(request *http.Request) (response *http.Response, connected bool, failure *Error) {
	transport := c.writes
	if isRead(request.Method) {
		transport = c.reads
	}
	response, connected, err := mcpwire.Send(c.signed(transport), request)
	if err != nil {
		return nil, connected, c.connectionError(request, connected, err)
	}
	if isStreamed(request, response) && !isStrayPage(request, response) {
		return response, true, nil
	}
	defer response.Body.Close()
	patience, giveUp := context.WithCancel(request.Context())
	defer giveUp()
	if isRepeatable(request) {
		giveUp() // so it takes only the room that is free
	}
	body, wanted, err := stateOf(patience).read(patience, *response, MaxResponse)
	response.Body = responseBody{bytes.NewReader(body), body, http.NoBody.Close}
	switch {
	case wanted > 0 && isRepeatable(request):
		return nil, true, &Error{wanted: wanted}
	case errors.Is(err, mcpwire.ErrTooLarge):
		message := fmt.Sprintf("the answer from %s is larger than %d MiB; ask for less", c.remote.Name, MaxResponse>>20)
		return nil, true, &Error{Message: message, Uncertain: !isRead(request.Method)}
	case err != nil:
		return nil, true, c.connectionError(request, true, err)
	case isStrayPage(request, response):
		return nil, true, c.FormatError(response)
	}
	return response, true, nil
}

// Body returns the body of a response that a [Client] has read, without a copy, and nil for a streamed one.
func Body(response *http.Response) []byte {
	body, _ := response.Body.(responseBody)
	return body.data
}

type responseBody struct {
	io.Reader
	data  []byte
	close func() error
}

func (b responseBody) Close() error { return b.close() }

func (c *Client) checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if !isRead(first.Method) {
		return &Error{
			Message:   fmt.Sprintf("%s redirected a change to %s://%s%s, and changes follow no redirect; %s", c.remote.Name, next.URL.Scheme, next.URL.Host, next.URL.Path, c.checkAddress()),
			Uncertain: next.Response.StatusCode == http.StatusFound || next.Response.StatusCode == http.StatusSeeOther,
		}
	}
	if len(via) > maxRedirects {
		return &Error{Message: fmt.Sprintf("%s redirects without end; %s", c.remote.Name, c.checkAddress())}
	}
	// After a 301 or 302, net/http would turn a PROPFIND or REPORT into a bare GET.
	if next.Method != first.Method && first.GetBody != nil {
		again := rewound(first)
		next.Header, next.Body, next.GetBody = again.Header, again.Body, again.GetBody
		next.ContentLength = again.ContentLength
	}
	next.Method = first.Method
	return nil
}

// sameService allows the usual move from http to https on the same host.
func sameService(from, to *url.URL) bool {
	return strings.EqualFold(from.Host, to.Host) && (from.Scheme == to.Scheme || to.Scheme == "https")
}

func isRead(method string) bool {
	return slices.Contains([]string{"", http.MethodGet, http.MethodHead, http.MethodOptions, "PROPFIND", "REPORT"}, method)
}

func isRepeatable(request *http.Request) bool {
	return isRead(request.Method) && (request.Body == nil || request.GetBody != nil)
}

// isPassing reports whether a response stands for trouble that tends to pass.
func isPassing(response *http.Response) bool {
	status := response.StatusCode
	return asksForPause(response) || status == http.StatusBadGateway || status == http.StatusGatewayTimeout
}

// asksForPause reports a request that was turned away for now. Some rate limiters say so with a 403.
func asksForPause(response *http.Response) bool {
	_, saysWhen := retryAfter(response)
	status := response.StatusCode
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || saysWhen && status/100 == 4
}

func isStreamed(request *http.Request, response *http.Response) bool {
	return response.StatusCode/100 == 2 && request.Context().Value(streamedKey{}) != nil
}

// isStrayPage reports a web page in place of JSON. An HTML file that was asked
// for comes as a download.
func isStrayPage(request *http.Request, response *http.Response) bool {
	return response.StatusCode == http.StatusOK && response.ContentLength != 0 && isHTML(response) &&
		request.Header.Get("Accept") == "application/json" && response.Header.Get("Content-Disposition") == ""
}

func retryAfter(response *http.Response) (time.Duration, bool) {
	if response == nil {
		return 0, false
	}
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	when, err := http.ParseTime(value)
	return max(time.Until(when), 0), err == nil
}
