package mcpwire

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"speedwave/hub/budget"
)

// The media types of streamable HTTP.
const (
	EventStream = "text/event-stream"
	// Accept is the header of that name that a client must send.
	Accept = "application/json, " + EventStream
)

// MediaType returns the Content-Type of a response in lower case, without parameters.
func MediaType(response *http.Response) string {
	kind, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

// ReadBody returns the body of a response, or [ErrTooLarge] if it has more than limit bytes.
func ReadBody(response *http.Response, limit int) ([]byte, error) {
	switch size := response.ContentLength; {
	case response.Body == http.NoBody: // the answer to HEAD has a length all the same
		return nil, nil
	case size > int64(limit):
		return nil, ErrTooLarge
	case size >= 0:
		body := make([]byte, size)
		_, err := io.ReadFull(response.Body, body)
		return body, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if len(body) > limit {
		return nil, ErrTooLarge
	}
	return body, err
}

// Pace has the bytes of a body admitted before or as they are read. Until then they stay with the sender.
func Pace(message *http.Response, limit int, admit func(n int) error) error {
	if message.ContentLength < 0 {
		message.Body = budget.Reader(message.Body, admit)
	} else if message.ContentLength <= int64(limit) && message.Body != http.NoBody { // a longer one is refused unread
		return admit(int(message.ContentLength))
	}
	return nil
}

// KeepAlive is an event that clients ignore.
var KeepAlive = Event{Fields: []byte(": alive\n")}

// MessageEvent returns the event that carries an encoded message.
func MessageEvent(message []byte) Event {
	return Event{Fields: []byte("event: message\n"), Data: message}
}

// A Reply is plain JSON in one write, unless something has to be said before the answer: then it becomes an event
// stream. It is safe for concurrent use. It drops write errors, because a client that has gone also ends the
// request's context.
type Reply struct {
	w http.ResponseWriter

	mu                  sync.Mutex
	streaming, finished bool
}

// NewReply returns a reply that has written nothing yet.
func NewReply(w http.ResponseWriter) *Reply { return &Reply{w: w} }

// Send writes an event at once, unless the reply is finished.
func (r *Reply) Send(event Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.finished {
		return
	}
	if !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", EventStream)
		r.w.Header().Set("Cache-Control", "no-cache, no-transform")
	}
	_ = event.Write(r.w)
	_ = http.NewResponseController(r.w).Flush()
}

// Finish writes the encoded answer. The status counts only if no event has been sent.
func (r *Reply) Finish(status int, message []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished = true
	if r.streaming {
		if status == http.StatusOK { // a stream that ends without its answer means the same as a 502
			_ = MessageEvent(message).Write(r.w)
		}
		return
	}
	header := r.w.Header()
	header["Content-Type"] = []string{"application/json"}
	header["Content-Length"] = []string{strconv.Itoa(len(message))}
	header["Date"] = nil // optional, and every header costs the client time
	r.w.WriteHeader(status)
	_, _ = r.w.Write(message)
}
