package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"time"

	"speedwave/audit"
	"speedwave/hub/budget"
	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

// An exchange is one request and its reply.
type exchange struct {
	*Proxy
	settings *settings
	provider provider
	route    format.Route
	path     string
	body     []byte // masked
	status   int
	reply    format.Reply
	streamed bool
	share    *budget.Share
	// about has what each of its records says: the path, the provider's host and the model.
	about audit.Record
	// content is what is new in the request, if the project records that, and parts stand for it.
	content          string
	parts            []partSum
	masked, restored pii.Tally
}

func (x *exchange) serve(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	x.share = x.memory.Open()
	defer x.share.Close()
	x.about = audit.Record{Path: x.path, Host: x.settings.address(x.provider.flag, r.Header).Host}
	defer func() { // also when a broken stream aborts the handler
		end := x.about
		end.Event, end.Status, end.DurationMS, end.Outcome = audit.EventRequest, x.status, audit.Millis(time.Since(began)), audit.Succeeded
		if x.streamed {
			end.Message = x.settings.engine.AuditText(x.reply.Failure())
		}
		if x.status >= http.StatusBadRequest || end.Message != "" {
			end.Outcome = audit.Failed
		}
		if err := x.audit.Note(append(counters(audit.ModelResponse, &x.restored), end)...); err != nil {
			x.log.Error().Err(err).Msg("cannot write the audit log")
		}
	}()

	if r.Method == http.MethodPost {
		if err := x.mask(w, r); err != nil {
			x.fail(w, r, err)
			return
		}
	}
	forward := x.about
	forward.Event, forward.Recorded = audit.EventForward, x.settings.config.Audit.Content
	records := slices.Concat(counters(audit.ModelRequest, &x.masked), x.about.Parts(x.content), []audit.Record{forward})
	if err := x.audit.Append(records...); err != nil {
		x.fail(w, r, refusal(http.StatusServiceUnavailable,
			"nothing was sent, because %v; run `speedwave doctor`", err))
		return
	}
	x.recorded.add(x.parts)
	x.content = ""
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

// mask reads and masks the request's body.
func (x *exchange) mask(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r, x.share)
	if err != nil {
		return err
	}
	tree := treeCost(body)
	if x.share.Grow(r.Context(), tree) != nil {
		return errNoRoom
	}
	defer x.share.Shrink((maskingCopies-sendingCopies)*len(body) + tree)
	turn := x.settings.engine.NewTurn(&x.aliases, &x.masked, &x.restored)
	turn.Pace(func(n int) error { return x.share.Grow(r.Context(), n) })
	x.body, x.reply, err = x.provider.Mask(body, format.Checkpoint{Turn: turn, Rules: x.settings.config.PII})
	turn.Pace(nil)
	switch {
	case errors.Is(err, budget.ErrBusy):
		return errNoRoom
	case errors.As(err, new(format.Refusal)):
		return err
	case errors.Is(err, pii.ErrTooMany):
		return refusal(http.StatusRequestEntityTooLarge, "the body was not sent, as %v", err)
	case err != nil:
		return refusal(http.StatusBadRequest, "the body cannot be scanned, so it was not sent: %v", err)
	case len(x.body) > maxBody:
		return refusal(http.StatusRequestEntityTooLarge, "with its tokens %v", errTooLarge)
	}
	if x.about.Model = x.settings.engine.AuditText(x.reply.Model()); x.settings.config.Audit.Content {
		var content []byte
		content, x.parts = x.recorded.fresh(x.body)
		x.content = turn.AuditContent(content)
	}
	return nil
}

func (x *exchange) address(pr *httputil.ProxyRequest) {
	out, body := pr.Out, x.body
	out.URL.Path, out.URL.RawPath = strings.TrimPrefix(x.path, "/v1"), ""
	pr.SetURL(x.settings.address(x.provider.flag, out.Header))
	x.provider.exchangeKeys(out.Header)
	out.Header.Del("X-Codex-Turn-Metadata") // it names folders and Git remotes, and the body has it too, masked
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
	if to := response.Header.Get("Location"); response.StatusCode/100 == 3 && to != "" {
		// The client would follow it with the unmasked body.
		return refusal(http.StatusBadGateway,
			"the provider redirects to %s; give its final address to `speedwave up %s`", to, x.provider.flag)
	}
	// Without a length, the reply ends for the client only after its counters are written.
	response.Header.Del("Content-Length")
	response.ContentLength = -1
	if x.route != format.Converse || response.StatusCode != http.StatusOK {
		return nil
	}
	// A reply without a type is what the client has asked for.
	if cmp.Or(mcpwire.MediaType(response), response.Request.Header.Get("Accept")) == mcpwire.EventStream {
		// A share of its own keeps the small events of a large request from waiting for room.
		ctx, share := response.Request.Context(), x.memory.Open()
		context.AfterFunc(ctx, share.Close)
		response.Body, x.streamed = newEventStream(ctx, response.Body, x.reply, share, x.errorBody), true
		return nil
	}
	defer response.Body.Close()
	response.Body = budget.Reader(response.Body, func(n int) error {
		return x.share.Grow(response.Request.Context(), maskingCopies*n)
	})
	body, err := mcpwire.ReadBody(response, maxBody)
	if err != nil {
		return explainLoss(err)
	}
	response.Body = io.NopCloser(bytes.NewReader(x.reply.Whole(body)))
	return nil
}

// explainLoss turns an error in reading a reply into a refusal, if the proxy's own limits are its cause.
func explainLoss(err error) error {
	switch {
	case errors.Is(err, mcpwire.ErrTooLarge):
		return refusal(http.StatusBadGateway, "the provider's reply is larger than %d MiB", maxBody>>20)
	case errors.Is(err, budget.ErrBusy):
		return refusal(http.StatusServiceUnavailable, "the provider's reply was dropped: %v", err)
	}
	return err
}

// statusCancelled is the customary status in logs for a client that hung up.
const statusCancelled = 499

func (x *exchange) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		x.status = statusCancelled
		return
	}
	var refused format.Refusal
	if !errors.As(err, &refused) {
		refused = refusal(http.StatusBadGateway,
			"no reply from the provider at %s: %v", x.about.Host, err)
	}
	x.log.Warn().Int("status", refused.Status).Str("path", x.path).Msg(x.settings.engine.AuditText(refused.Message))
	x.refuse(w, refused)
}

func (x *exchange) refuse(w http.ResponseWriter, r format.Refusal) {
	x.status = r.Status
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.Status)
	_, _ = w.Write(x.errorBody(r)) // a client that has gone cannot be told
}

func (x *exchange) errorBody(r format.Refusal) []byte {
	r.Message = "Speedwave's proxy: " + r.Message
	return x.provider.ErrorBody(r)
}

func counters(layer audit.Layer, tally *pii.Tally) (records []audit.Record) {
	for _, c := range tally.Counts() {
		records = append(records, audit.Record{Event: audit.EventCounter, Layer: layer, Category: c.Category, Action: c.Action, Count: c.Count})
	}
	return records
}
