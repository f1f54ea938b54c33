package forward

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"

	"speedwave/hub/mcpwire"
	"speedwave/workers/kit"
)

func relay(w http.ResponseWriter, response *http.Response, scrubber *kit.Scrubber) *mcpwire.Failure {
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind == "text/event-stream" {
		copyProtocolHeaders(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		relayEvents(w, response.Body, scrubber)
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxMessage+1))
	if err != nil {
		return &mcpwire.Failure{Sent: true, Reason: "the server's answer broke off: " + err.Error()}
	}
	if len(body) > MaxMessage {
		return &mcpwire.Failure{Sent: true, Reason: TooLarge}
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

// relayEvents works by lines, so that no credential is split between two
// writes. A stream that breaks just ends, which the hub takes for a lost answer.
func relayEvents(w http.ResponseWriter, events io.Reader, scrubber *kit.Scrubber) {
	out := http.NewResponseController(w)
	_ = out.Flush()
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, MaxMessage)
	for lines.Scan() {
		line := lines.Bytes()
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			_, _ = fmt.Fprintf(w, "data:%s\n", scrub(scrubber, data))
		} else {
			_, _ = fmt.Fprintln(w, scrubber.Text(string(line)))
		}
		if len(line) == 0 && out.Flush() != nil {
			return
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		_, _ = fmt.Fprintf(w, "\ndata: %s\n\n", errorMessage(TooLarge))
	}
}
