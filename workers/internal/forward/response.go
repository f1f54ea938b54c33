package forward

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"speedwave/hub/mcpwire"
	"speedwave/workers/kit"
)

func relay(w http.ResponseWriter, response *http.Response, scrubber *kit.Scrubber) *mcpwire.Failure {
	if mcpwire.MediaType(response) == mcpwire.EventStream {
		copyProtocolHeaders(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		relayEvents(w, response.Body, scrubber)
		return nil
	}
	body, err := mcpwire.ReadBody(response, MaxMessage)
	if errors.Is(err, mcpwire.ErrTooLarge) {
		return &mcpwire.Failure{Sent: true, Reason: TooLarge}
	} else if err != nil {
		return &mcpwire.Failure{Sent: true, Reason: "the server's answer broke off: " + err.Error()}
	}
	copyProtocolHeaders(w.Header(), response.Header)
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

// TooLarge is the reason given for an answer beyond MaxMessage.
const TooLarge = "the server's answer is larger than 64 MiB; ask it for less at a time"

// relayEvents works by whole events, so that no credential is split between two
// writes. A stream that breaks just ends, which the hub takes for a lost answer.
func relayEvents(w http.ResponseWriter, stream io.Reader, scrubber *kit.Scrubber) {
	events := mcpwire.NewEventReader(stream, MaxMessage)
	for out := http.NewResponseController(w); out.Flush() == nil; {
		event, err := events.Next()
		if errors.Is(err, mcpwire.ErrTooLarge) {
			_ = mcpwire.MessageEvent(mcpwire.Refusal(nil, mcpwire.CodeInternal, TooLarge).Encode()).Write(w)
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
