package gate

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// Refusal is a connection that the gate turned down. The gate's log is the record of them.
type Refusal struct {
	Client string `json:"client"`
	Host   string `json:"refused"`
	Reason string `json:"reason"`
	// Fix is the command that allows the connection, if one does.
	Fix string `json:"fix,omitempty"`
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the gate refused a connection from %s to %s", r.Client, r.Detail())
}

// Detail names the host, the reason and the way out.
func (r *Refusal) Detail() string {
	text := r.Host + ": " + r.Reason
	if r.Fix != "" {
		text += "; to allow it, run: " + r.Fix
	}
	return text
}

// ParseRefusal reads a line of the gate's log. It returns nil for any other kind of line.
func ParseRefusal(line string) *Refusal {
	var r Refusal
	if json.Unmarshal([]byte(line), &r) != nil || r.Host == "" {
		return nil
	}
	return &r
}

func notListed(project string, client Client, address string) *Refusal {
	refusal := &Refusal{Client: client.Name, Host: address, Reason: "the host is not on its list"}
	// The worker chose the address, and the user will paste the command: offer one only for a plain host.
	if pattern, err := ParsePattern(address); err == nil && client.Worker && !strings.Contains(address, "*") {
		host := string(pattern)
		if strings.Contains(host, "[") {
			host = "'" + host + "'"
		}
		refusal.Fix = fmt.Sprintf("speedwave worker set %s -p %s --allow-host %s", client.Name, project, host)
	}
	return refusal
}

// refusalLog writes each distinct refusal once a minute, so that a retry loop does not bury the others.
type refusalLog struct {
	log   zerolog.Logger
	mu    sync.Mutex
	since time.Time
	seen  map[Refusal]bool
}

func (l *refusalLog) add(r *Refusal) *Refusal {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > time.Minute || len(l.seen) >= 1000 {
		l.since, l.seen = time.Now(), map[Refusal]bool{}
	}
	if !l.seen[*r] {
		l.seen[*r] = true
		l.log.Warn().Str("client", r.Client).Str("refused", r.Host).Str("reason", r.Reason).Str("fix", r.Fix).Send()
	}
	return r
}
