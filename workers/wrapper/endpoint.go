package wrapper

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"

	"speedwave/workers/internal/forward"
	"speedwave/workers/kit"
)

// A session only keeps the request ids of different clients apart. Nothing is
// stored for it, so it outlives restarts and needs no expiry.
const sessionHeader = "Mcp-Session-Id"

// ServeHTTP offers the child as a streamable HTTP server.
func (s *stdioServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodPost:
		s.serveMessage(w, r)
	case http.MethodGet:
		s.serveChanges(w, r)
	case http.MethodDelete:
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Allow", "GET, POST, DELETE")
		http.Error(w, "MCP uses GET, POST and DELETE", http.StatusMethodNotAllowed)
	}
}

func (s *stdioServer) serveMessage(w http.ResponseWriter, r *http.Request) {
	body, ok := forward.ReadBody(w, r)
	if !ok {
		return
	}
	m, err := decode(body)
	if err != nil {
		http.Error(w, "the body must be one JSON-RPC message: "+err.Error(), http.StatusBadRequest)
		return
	}
	if bytes.ContainsAny(m.Params, "\r\n") {
		m.Params = encode(m.Params)
	}
	session := r.Header.Get(sessionHeader)
	if m.ID == nil || m.Method == "" {
		if m.Method == "notifications/cancelled" {
			s.cancel(session, m.Params)
		}
		w.WriteHeader(http.StatusAccepted)
		return
	}

	out := &reply{w: w, scrubber: s.scrubber}
	var answer message
	switch {
	case m.Method == "initialize" && s.greeting != nil:
		w.Header().Set(sessionHeader, rand.Text())
		answer.Result = s.greeting
	case m.Method == "server/discover" && s.greeting != nil:
		answer = failed(codeMethodNotFound, "this server starts with initialize")
	default:
		answer, err = s.request(r.Context(), session, m, out.event)
	}
	answer.ID = m.ID
	out.finish(answer, err)
}

func (s *stdioServer) cancel(session string, params json.RawMessage) {
	var target struct {
		RequestID json.RawMessage `json:"requestId"`
	}
	if json.Unmarshal(params, &target) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls {
		if c.session == session && bytes.Equal(c.clientID, target.RequestID) {
			c.cancel()
		}
	}
}

// serveChanges streams changes to the list of tools. The stream ends with the
// child, which tells the hub to look again.
func (s *stdioServer) serveChanges(w http.ResponseWriter, r *http.Request) {
	changes := make(chan message, 1)
	s.mu.Lock()
	s.watchers[changes] = struct{}{}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, changes)
	}()
	out := &reply{w: w, scrubber: s.scrubber}
	out.stream()
	for {
		select {
		case change := <-changes:
			out.event(change)
		case <-s.exited:
			return
		case <-r.Context().Done():
			return
		}
	}
}

// reply is a response that turns into a stream only when there is an event,
// because until then its status can still report a crash.
type reply struct {
	w         http.ResponseWriter
	scrubber  *kit.Scrubber
	streaming bool
}

func (r *reply) stream() {
	if !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(r.w).Flush()
	}
}

func (r *reply) event(m message) {
	r.stream()
	_, _ = fmt.Fprintf(r.w, "event: message\ndata: %s\n", r.clean(m))
	_ = http.NewResponseController(r.w).Flush()
}

func (r *reply) finish(answer message, err error) {
	switch {
	case err != nil && r.streaming:
		// A stream that ends without its answer means the same as a 502.
	case err != nil:
		forward.Report(r.w, err)
	case r.streaming:
		r.event(answer)
	default:
		r.w.Header().Set("Content-Type", "application/json")
		_, _ = r.w.Write(r.clean(answer))
	}
}

func (r *reply) clean(m message) []byte {
	m.Params, m.Result, m.Error = r.scrubber.JSON(m.Params), r.scrubber.JSON(m.Result), r.scrubber.JSON(m.Error)
	return m.line()
}
