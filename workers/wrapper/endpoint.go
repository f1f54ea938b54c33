package wrapper

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"net/http"

	"speedwave/hub/mcpwire"
	"speedwave/workers/internal/forward"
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
	m, err := mcpwire.Decode(body)
	if err != nil {
		http.Error(w, "the body must be one JSON-RPC message: "+err.Error(), http.StatusBadRequest)
		return
	}
	if bytes.ContainsAny(m.Params, "\r\n") {
		m.Params = mcpwire.JSON(m.Params)
	}
	session := r.Header.Get(sessionHeader)
	if m.ID == nil || m.Method == "" {
		if m.Method == "notifications/cancelled" {
			s.cancel(session, m.Params)
		}
		w.WriteHeader(http.StatusAccepted)
		return
	}

	out := mcpwire.NewReply(w)
	var answer mcpwire.Message
	switch {
	case m.Method == "initialize" && s.greeting != nil:
		w.Header().Set(sessionHeader, rand.Text())
		answer.Result = s.greeting
	case m.Method == "server/discover" && s.greeting != nil:
		answer = mcpwire.Refusal(nil, mcpwire.CodeMethodNotFound, "this server starts with initialize")
	default:
		answer, err = s.request(r.Context(), session, m, func(update mcpwire.Message) {
			out.Send(mcpwire.MessageEvent(s.scrubbed(update)))
		})
	}
	if err != nil {
		out.Fail(err)
		return
	}
	answer.ID = m.ID
	out.Finish(http.StatusOK, s.scrubbed(answer))
}

func (s *stdioServer) cancel(session string, params json.RawMessage) {
	var target struct {
		RequestID json.RawMessage `json:"requestId"`
	}
	if json.Unmarshal(params, &target) != nil || target.RequestID == nil {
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
	c := &call{listens: true, updates: make(chan mcpwire.Message, 1)}
	defer s.register(c)()
	out := mcpwire.NewReply(w)
	out.Send(mcpwire.KeepAlive)
	for {
		select {
		case change := <-c.updates:
			out.Send(mcpwire.MessageEvent(s.scrubbed(change)))
		case <-s.exited:
			return
		case <-r.Context().Done():
			return
		}
	}
}

// scrubbed encodes a message of the child's without the worker's secrets.
func (s *stdioServer) scrubbed(m mcpwire.Message) []byte {
	m.Params, m.Result, m.Error = s.scrubber.JSON(m.Params), s.scrubber.JSON(m.Result), s.scrubber.JSON(m.Error)
	return m.Encode()
}
