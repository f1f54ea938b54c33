package bridge

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"github.com/rs/zerolog"

	"speedwave/compose/internal/route"
	"speedwave/hub/control"
)

const (
	nonceHeader   = "Speedwave-Nonce"
	proofHeader   = "Speedwave-Proof"
	serviceHeader = "Speedwave-Service"
)

// patience is how long a connection waits for a bridge that is about to dial in.
const patience = 1500 * time.Millisecond

// ErrAbsent means that no bridge has joined the gate.
var ErrAbsent = errors.New("the host bridge is not running; `speedwave up` starts it again")

// Link is the gate's end of the bridge.
type Link struct {
	tokenHash func() string
	log       zerolog.Logger

	mu      sync.Mutex
	session *yamux.Session
	joined  chan struct{} // closed when session is replaced
}

// NewLink returns a link that admits the bridge whose secret has the given hex SHA-256.
func NewLink(tokenHash func() string, log zerolog.Logger) *Link {
	return &Link{tokenHash: tokenHash, log: log, joined: make(chan struct{})}
}

// ServeHTTP answers a bridge's challenge, and then takes over its connection.
func (l *Link) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	want := l.tokenHash()
	if r.Method != http.MethodConnect {
		w.Header().Set(proofHeader, proof(want, r.Header.Get(nonceHeader)))
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if !control.TokenMatches(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), want) {
		http.Error(w, "wrong bridge token", http.StatusUnauthorized)
		return
	}
	conn, err := route.Accept(w)
	if err != nil {
		return
	}
	session, err := yamux.Client(gather(conn), sessionConfig())
	if err != nil {
		conn.Close()
		return
	}
	l.replace(session)
	l.log.Info().Msg("the host bridge joined")
}

func (l *Link) replace(session *yamux.Session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session != nil {
		l.session.Close()
	}
	close(l.joined)
	l.session, l.joined = session, make(chan struct{})
}

// Close ends the connection to the bridge.
func (l *Link) Close() { l.replace(nil) }

// Open connects to one of the bridge's services. Only [ProxyService] makes use of address.
func (l *Link) Open(ctx context.Context, service, address string) (net.Conn, error) {
	giveUp := time.After(patience)
	for {
		l.mu.Lock()
		session, joined := l.session, l.joined
		l.mu.Unlock()
		if session != nil {
			if stream, err := session.Open(); err == nil {
				return route.Tunnel(ctx, stream, address, http.Header{serviceHeader: {service}})
			}
		}
		select {
		case <-joined:
		case <-giveUp:
			return nil, ErrAbsent
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	return config
}

func proof(tokenHash, nonce string) string {
	mac := hmac.New(sha256.New, []byte(tokenHash))
	mac.Write([]byte(nonce))
	return hex.EncodeToString(mac.Sum(nil))
}
