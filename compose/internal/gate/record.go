package gate

import (
	"fmt"
	"sync"
	"time"

	"speedwave/audit"
	"speedwave/hub/text"
)

// maxRecords is for one client and day, so that a worker cannot fill the disk by asking for ever new hosts.
const maxRecords = 5000

// A recorder puts on record, once a day, each host that a client reaches or is refused.
type recorder struct {
	write func(...audit.Record) error

	mu   sync.Mutex
	day  string
	seen map[string]map[[2]string]bool // events and hosts, by client
}

func (r *recorder) note(event, client, host, reason string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if today := time.Now().Format(time.DateOnly); r.day != today {
		r.day, r.seen = today, map[string]map[[2]string]bool{}
	}
	if r.seen[client] == nil {
		r.seen[client] = map[[2]string]bool{}
	}
	seen, key := r.seen[client], [2]string{event, text.Shorten(host, 300)}
	if len(seen) >= maxRecords && !seen[key] {
		key[1], reason = "*", fmt.Sprintf("after %d hosts, further ones are not named today", maxRecords)
	}
	if seen[key] {
		return nil
	}
	err := r.write(audit.Record{Event: event, Target: audit.Target{Service: client}, Host: key[1], Reason: reason})
	if err == nil {
		seen[key] = true
	}
	return err
}

// refuse notes a refusal, which stands whether or not it can be recorded.
func (g *gate) refuse(r *Refusal) *Refusal {
	if err := g.recorder.note(audit.EventRefused, r.Client, r.Host, r.Reason); err != nil {
		g.refusals.log.Error().Err(err).Msg("cannot write the audit log")
	}
	return g.refusals.add(r)
}
