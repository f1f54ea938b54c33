// Package proxy stands between an AI client and a provider of Anthropic's
// Messages API. It masks every request and restores the tokens in replies.
//
// It keeps nothing between requests, so the same history always gives the same
// bytes and the provider's prompt cache keeps working. It stores no API key:
// the client's headers pass through. It fails closed: a body goes to the
// provider only after all of it has been scanned and the request is in the
// audit log, and a path whose bodies it does not know is refused.
package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"speedwave/audit"
	"speedwave/hub/control"
	"speedwave/hub/pii"
)

// Options configure a Proxy.
type Options struct {
	// ConfigFile holds a control.ProxyConfig as JSON. It is read again when it changes.
	ConfigFile string
	KeyDir     string
	AuditDir   string
	// Dial connects to the provider. Nil means a plain dial.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	Log  zerolog.Logger
}

// A Proxy is the handler of a project's proxy URL.
type Proxy struct {
	config    *control.Reloader[settings]
	transport *http.Transport
	audit     *audit.Writer
	masking   *semaphore.Weighted // see maskingRoom
	sending   *semaphore.Weighted // see sendingRoom
	log       zerolog.Logger
}

// New returns a proxy, or an error if its config, key or audit log is unusable.
func New(opts Options) (*Proxy, error) {
	p := &Proxy{
		config: control.NewReloader(opts.ConfigFile, opts.prepare),
		// No time limit on replies: a model may think for minutes, and the client can cancel.
		transport: &http.Transport{
			DialContext:         opts.Dial,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: 15 * time.Second,
			IdleConnTimeout:     time.Minute,
			MaxIdleConnsPerHost: 16,
		},
		masking: semaphore.NewWeighted(maskingRoom),
		sending: semaphore.NewWeighted(sendingRoom),
		log:     opts.Log,
	}
	_, err := p.config.Current()
	if err != nil {
		return nil, err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	if p.audit, err = audit.Open(opts.AuditDir, audit.Proxy); err != nil {
		return nil, err
	}
	return p, nil
}

// Close releases the audit log and idle connections.
func (p *Proxy) Close() error {
	p.transport.CloseIdleConnections()
	return p.audit.Close()
}

var modelsPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/v1/models(/\w[\w.:-]*)?$`) })

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	settings, err := p.config.Current()
	if err != nil {
		p.log.Error().Err(err).Msg("refusing requests until the config is usable")
		refusal{http.StatusServiceUnavailable, "its rules or key are unusable, so nothing was sent; `speedwave up` shows why"}.write(w)
		return
	}
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	if reads && r.URL.Path == "/healthz" {
		return
	}
	segment, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if !settings.admits(segment) {
		refusal{http.StatusNotFound, "this is not the project's proxy URL; `speedwave run -- COMMAND` sets the right one"}.write(w)
		return
	}
	x := exchange{Proxy: p, settings: settings, path: "/" + strings.Trim(path, "/")}
	switch {
	case r.Method == http.MethodPost && (x.path == "/v1/messages" || x.path == "/v1/messages/count_tokens"),
		reads && modelsPath().MatchString(x.path):
		x.serve(w, r)
	case reads && (x.path == "/" || x.path == "/api/hello"):
		// A client is testing its connection.
	default:
		refusal{http.StatusNotFound, "nothing was sent, because it serves only POST /v1/messages, POST /v1/messages/count_tokens and GET /v1/models"}.write(w)
	}
}

// An exchange is one request and its reply.
type exchange struct {
	*Proxy
	settings *settings
	path     string
	body     []byte // masked
	status   int
	reply    reply
}

func (x *exchange) serve(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	x.reply = reply{settings: x.settings, tally: new(pii.Tally)}
	defer func() { // also when a broken stream aborts the handler
		end := audit.Request{Path: x.path, Status: x.status, Duration: time.Since(began)}
		if err := x.audit.Note(append(counters(audit.ModelResponse, x.reply.tally), end)...); err != nil {
			x.log.Error().Err(err).Msg("cannot write the audit log")
		}
	}()

	var tally pii.Tally
	if r.Method == http.MethodPost {
		if err := x.mask(w, r, &tally); err != nil {
			x.fail(w, r, err)
			return
		}
		defer x.sending.Release(int64(len(x.body)))
	}
	if err := x.audit.Append(append(counters(audit.ModelRequest, &tally), audit.Forward{Path: x.path})...); err != nil {
		x.fail(w, r, refusal{http.StatusServiceUnavailable, fmt.Sprintf("nothing was sent, because %v; run `speedwave doctor`", err)})
		return
	}
	forwarder := httputil.ReverseProxy{
		Rewrite:        x.address,
		Transport:      x.transport,
		FlushInterval:  -1,
		ModifyResponse: x.restore,
		ErrorHandler:   x.fail,
		ErrorLog:       log.New(x.log, "", 0),
	}
	forwarder.ServeHTTP(w, r)
}

// mask reads and masks the request's body, once there is room for it. If it
// succeeds, the body has taken its size from x.sending.
func (x *exchange) mask(w http.ResponseWriter, r *http.Request, tally *pii.Tally) error {
	size, err := roomFor(r)
	if err != nil {
		return err
	}
	if err := x.masking.Acquire(r.Context(), size); err != nil {
		return err
	}
	defer x.masking.Release(size)
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	req := request{conversation: x.settings.engine.NewConversation(tally)}
	if x.body, err = req.mask(body); errors.Is(err, errThread) {
		return err
	} else if err != nil {
		return refusal{http.StatusBadRequest, "the body cannot be scanned, so it was not sent: " + err.Error()}
	}
	if len(x.body) > maxBody {
		return refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("with its tokens the body is larger than %d MiB, so it was not sent", maxBody>>20)}
	}
	if err := x.sending.Acquire(r.Context(), int64(len(x.body))); err != nil {
		return err
	}
	x.reply.tools = req.tools
	return nil
}

func (x *exchange) address(pr *httputil.ProxyRequest) {
	out, body := pr.Out, x.body
	out.URL.Path, out.URL.RawPath = x.path, ""
	pr.SetURL(x.settings.provider)
	// Without the client's Accept-Encoding, the transport asks for what it can decode.
	for _, name := range []string{"Accept-Encoding", "Content-Encoding", "Expect", "Upgrade", "Connection", "Referer"} {
		out.Header.Del(name)
	}
	out.Body, out.ContentLength, out.TransferEncoding, out.Trailer = nil, int64(len(body)), nil, nil
	if body != nil {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		out.Body, _ = out.GetBody()
	}
}

func (x *exchange) restore(response *http.Response) error {
	x.status = response.StatusCode
	if response.StatusCode/100 == 3 && response.Header.Get("Location") != "" {
		// The client would follow it with the unmasked body.
		return refusal{http.StatusBadGateway, fmt.Sprintf("the provider redirects to %s; give its final address to `speedwave up --provider-url`", response.Header.Get("Location"))}
	}
	// Without a length, the reply ends for the client only after its counters are written.
	response.Header.Del("Content-Length")
	response.ContentLength = -1
	if x.path != "/v1/messages" || response.StatusCode != http.StatusOK {
		return nil
	}
	if strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream") {
		response.Body = newEventStream(response.Body, &x.reply)
		return nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil {
		return err
	}
	if len(body) > maxBody {
		return refusal{http.StatusBadGateway, fmt.Sprintf("the provider's reply is larger than %d MiB", maxBody>>20)}
	}
	response.Body = io.NopCloser(bytes.NewReader(x.reply.message(body)))
	return nil
}

// statusCancelled is the customary status in logs for a client that hung up.
const statusCancelled = 499

func (x *exchange) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		x.status = statusCancelled
		return
	}
	var refused refusal
	if !errors.As(err, &refused) {
		refused = refusal{http.StatusBadGateway, fmt.Sprintf("no reply from the provider at %s: %v", x.settings.provider.Host, err)}
	}
	x.log.Warn().Int("status", refused.status).Str("path", x.path).Msg(x.settings.engine.AuditText(refused.message))
	x.status = refused.status
	refused.write(w)
}

func counters(layer audit.Layer, tally *pii.Tally) []audit.Record {
	var records []audit.Record
	for _, c := range tally.Counts() {
		records = append(records, audit.Counter{Layer: layer, Category: c.Category, Action: c.Action, Count: c.Count})
	}
	return records
}
