package forward

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"speedwave/hub/budget"
	"speedwave/hub/mcpwire"
	"speedwave/workers/kit"
)

func relay(ctx context.Context, w http.ResponseWriter, response *http.Response, sent Credentials) *mcpwire.Failure {
	scrubber := sent.Scrubber
	if mcpwire.MediaType(response) == mcpwire.EventStream && response.StatusCode < http.StatusBadRequest {
		copyProtocolHeaders(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		relayEvents(ctx, w, response.Body, scrubber)
		return nil
	}
	body, err := read(ctx, Answers, *response)
	if err != nil {
		return Lost(err)
	}
	copyProtocolHeaders(w.Header(), response.Header)
	if target, err := response.Location(); err == nil {
		w.Header().Set("Location", scrubber.Text(mcpwire.Origin(target)+target.EscapedPath()))
	}
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		said, fix := mcpwire.ComplaintOf(response.Header, body), sent.Fix
		if said.LacksScope() && sent.Widen != nil {
			fix = sent.Widen(said.Param("scope"))
		}
		w.Header().Set("WWW-Authenticate", scrubber.Text(said.Challenge))
		w.Header().Set(mcpwire.FixHeader, scrubber.Text(fix))
	}
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(scrub(scrubber, body))
	return nil
}

// scrub also takes an error page, or an event that is no JSON.
func scrub(scrubber *kit.Scrubber, body []byte) []byte {
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return scrubber.JSON(body)
	}
	return []byte(scrubber.Text(string(body)))
}

// Lost explains an answer that could not be read.
func Lost(err error) *mcpwire.Failure {
	code, reason := mcpwire.CodeInternal, "broke off: "+err.Error()
	if errors.Is(err, mcpwire.ErrTooLarge) {
		code, reason = mcpwire.CodeTooLarge, "is larger than 64 MiB; ask it for less at a time"
	} else if errors.Is(err, budget.ErrBusy) {
		code, reason = mcpwire.CodeBusy, "was dropped: "+err.Error()
	}
	return &mcpwire.Failure{Sent: true, Code: int64(code), Reason: "the server's answer " + reason}
}

// relayEvents works by whole events, so that no credential is split between two
// writes. A stream that breaks just ends, which the hub takes for a lost answer.
func relayEvents(ctx context.Context, w http.ResponseWriter, stream io.ReadCloser, scrubber *kit.Scrubber) {
	share := Answers.Open()
	defer func() { share.Close() }()
	admitted := budget.Reader(stream, func(n int) error { return Admit(ctx, share)(n) })
	events := mcpwire.NewEventReader(admitted, MaxMessage)
	for out := http.NewResponseController(w); out.Flush() == nil; {
		share.Close()
		share = Answers.Open()
		event, err := events.Next()
		if errors.Is(err, mcpwire.ErrTooLarge) || errors.Is(err, budget.ErrBusy) {
			_ = mcpwire.MessageEvent(Lost(err).Refusal().Encode()).Write(w)
		}
		if err != nil {
			return
		}
		event.Fields = []byte(scrubber.Text(string(event.Fields)))
		if event.Data != nil {
			event.Data = scrub(scrubber, event.Data)
		}
		_ = event.Write(w) // Flush reports a hub that has gone
	}
}
