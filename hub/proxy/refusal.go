package proxy

import (
	"encoding/json"
	"net/http"
)

// A refusal is an answer of the proxy's own. It is written in the provider's
// error format, which clients know how to show.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

// errThread carries the API's code for a request that cannot use a thread, at which clients send the turn again in full.
var errThread = refusal{http.StatusBadRequest,
	`nothing was sent, because a thread's earlier turns say what must be masked in this one; send the whole conversation, without "thread"`}

const threadUnsupported = "thread_unsupported_request"

type errorBody struct {
	Type  string `json:"type"`
	Error struct {
		Type    string `json:"type"`
		Message string `json:"message"`
		Details struct {
			Code string `json:"error_code"`
		} `json:"details,omitzero"`
	} `json:"error"`
}

func (r refusal) write(w http.ResponseWriter) {
	body := errorBody{Type: "error"}
	body.Error.Message = "Speedwave's proxy: " + r.message
	if r == errThread {
		body.Error.Details.Code = threadUnsupported
	}
	switch {
	case r.status == http.StatusNotFound:
		body.Error.Type = "not_found_error"
	case r.status == http.StatusRequestEntityTooLarge:
		body.Error.Type = "request_too_large"
	case r.status < http.StatusInternalServerError:
		body.Error.Type = "invalid_request_error"
	default:
		body.Error.Type = "api_error"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(body) // a client that has gone cannot be told
}
