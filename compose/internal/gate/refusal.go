package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"speedwave/compose/internal/route"
	"speedwave/hub/control"
	"speedwave/hub/mcpwire"
)

// Refusal is a connection that the gate turned down.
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

func notListed(project string, client Client, address string) *Refusal {
	refusal, command := &Refusal{Client: client.Name, Host: address, Reason: "the host is not on its list"}, client.command
	if client.Worker {
		command = fmt.Sprintf("speedwave worker set %s -p %s", client.Name, project)
	}
	// The client chose the address, and the user will paste the command: offer one only for a plain host.
	if pattern, err := route.ParsePattern(address); err == nil && command != "" && !strings.Contains(address, "*") {
		host := string(pattern)
		if strings.Contains(host, "[") {
			host = "'" + host + "'"
		}
		refusal.Fix = command + " --allow-host " + host
	}
	return refusal
}

const (
	refusalsPath = "/refusals"
	maxRefusals  = 200
)

// refusalLog remembers the latest distinct refusals, and logs each once a minute, so that a retry loop buries no other.
type refusalLog struct {
	log    zerolog.Logger
	mu     sync.Mutex
	recent []loggedRefusal
}

type loggedRefusal struct {
	Refusal
	at time.Time
}

func (l *refusalLog) add(r *Refusal) *Refusal {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.IndexFunc(l.recent, func(old loggedRefusal) bool { return old.Refusal == *r })
	if at >= 0 && time.Since(l.recent[at].at) < time.Minute {
		return r
	} else if at >= 0 {
		l.recent = slices.Delete(l.recent, at, at+1)
	}
	l.recent = append(l.recent[max(0, len(l.recent)-maxRefusals+1):], loggedRefusal{*r, time.Now()})
	l.log.Warn().Str("about", r.Client).Msg(r.Error())
	return r
}

func (l *refusalLog) list() (all []Refusal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, logged := range l.recent {
		all = append(all, logged.Refusal)
	}
	return all
}

// serveRefusals leaves out the hosts that have been allowed since.
func (g *gate) serveRefusals(w http.ResponseWriter, r *http.Request) {
	config, _ := g.config()
	if !control.TokenMatches(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), config.ClientTokenHash) {
		http.Error(w, "wrong token", http.StatusUnauthorized)
		return
	}
	standing := slices.DeleteFunc(g.refusals.list(), func(refusal Refusal) bool {
		isAllowed := func(c Client) bool { return c.Name == refusal.Client && c.Allows(refusal.Host) }
		return refusal.Fix != "" && slices.ContainsFunc(config.Clients, isAllowed)
	})
	_, _ = w.Write(mcpwire.JSON(standing))
}

// Refusals asks the gate at the published address of its BridgePort. It returns none if there is no answer.
func Refusals(ctx context.Context, address, clientToken string) (refusals []Refusal) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+refusalsPath, nil) // the address is ours
	request.Header.Set("Authorization", "Bearer "+clientToken)
	if response, err := http.DefaultClient.Do(request); err == nil {
		defer response.Body.Close()
		_ = json.NewDecoder(response.Body).Decode(&refusals)
	}
	return refusals
}
