package endpoint

import (
	"crypto/rand"
	"encoding/base64"
	"strings"
)

// A session is all there is to remember about a client that uses the handshake
// of the revisions before 2026-07-28. It travels in the session id, so the
// server keeps nothing: sessions cannot pile up, and each is as good after a
// restart as before. It needs no signature, being only what the client said.
type session struct {
	client  string
	elicits bool
}

const (
	elicitsMark   = "elicits"
	maxClientName = 100
)

// newID returns an id whose random part keeps clients' request ids apart.
func (s session) newID() string {
	id := rand.Text() + "." + base64.RawURLEncoding.EncodeToString([]byte(s.client[:min(len(s.client), maxClientName)]))
	if s.elicits {
		id += "." + elicitsMark
	}
	return id
}

func parseSession(id string) session {
	_, rest, _ := strings.Cut(id, ".")
	encoded, mark, _ := strings.Cut(rest, ".")
	client, _ := base64.RawURLEncoding.DecodeString(encoded) // the name is optional
	return session{client: string(client), elicits: mark == elicitsMark}
}
