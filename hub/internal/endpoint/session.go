package endpoint

import (
	"crypto/rand"
	"encoding/base64"
	"strings"
)

const (
	elicitsMark   = "elicits"
	maxClientName = 100
)

// newSession returns the id for a client that uses the handshake of the revisions before 2026-07-28. All there is to
// remember about the client travels in it, so the server keeps nothing: sessions cannot pile up, and each is as good
// after a restart as before. It needs no signature, being only what the client said. Its random part keeps clients'
// request ids apart.
func newSession(client string, elicits bool) string {
	id := rand.Text() + "." + base64.RawURLEncoding.EncodeToString([]byte(client[:min(len(client), maxClientName)]))
	if elicits {
		id += "." + elicitsMark
	}
	return id
}

func parseSession(id string) (client string, elicits bool) {
	_, rest, _ := strings.Cut(id, ".")
	encoded, mark, _ := strings.Cut(rest, ".")
	name, _ := base64.RawURLEncoding.DecodeString(encoded) // the name is optional
	return string(name), mark == elicitsMark
}
