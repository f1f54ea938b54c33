// Package catalog knows which tools the workers offer, and by which names a
// script calls them.
//
// Built-in and third-party workers take one path: each is asked for its list
// in the background, so nothing waits for a worker, and a worker that is down
// or malformed costs only its own entry. One that goes down keeps its last
// known tools. Readers get an immutable Snapshot for the price of one atomic load.
package catalog

import (
	"context"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"speedwave/hub/control"

	"github.com/rs/zerolog"
)

// Options configure a Catalog. The zero value works.
type Options struct {
	// Dial connects to a worker; nil means a plain dial.
	Dial func(ctx context.Context, via, address string) (net.Conn, error)
	// Reserved reports whether a script cannot have a global of that name.
	Reserved func(name string) bool
	// OnChange is called after Snapshot has changed, one call at a time, and
	// before the SetWorkers or Refresh that caused it returns. It may call
	// Snapshot, and no other method.
	OnChange func()
	Log      zerolog.Logger
}

// Catalog follows a set of workers. It is safe for concurrent use.
type Catalog struct {
	options  Options
	snapshot atomic.Pointer[Snapshot]
	running  sync.WaitGroup

	mu        sync.Mutex // held while a snapshot is made and announced
	followers map[string]*follower
	closed    bool
}

// New returns a catalogue without workers.
func New(options Options) *Catalog {
	c := &Catalog{options: options}
	c.snapshot.Store(&Snapshot{})
	return c
}

// Snapshot returns the current state. It is the same pointer until something changes.
func (c *Catalog) Snapshot() *Snapshot { return c.snapshot.Load() }

// SetWorkers replaces the set of workers, without waiting for any of them.
// Those that are unchanged keep their tools and connections.
func (c *Catalog) SetWorkers(workers []control.Worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	wanted := map[string]control.Worker{}
	for _, w := range workers {
		wanted[w.Name] = w
	}
	names := slices.Sorted(maps.Keys(wanted))

	previous := c.Snapshot()
	followers := make(map[string]*follower, len(names))
	services := make([]*Service, len(names))
	for i, global := range globalNames(names, c.options.Reserved) {
		name := names[i]
		f, service := c.followers[name], previous.Service(name)
		if f == nil || f.worker.Identity() != wanted[name].Identity() || f.global != global {
			f, service = c.follow(wanted[name], global), &Service{Name: name, Global: global, State: control.Connecting}
		}
		followers[name], services[i] = f, service
	}
	for name, f := range c.followers {
		if followers[name] != f {
			f.stop()
		}
	}
	c.followers = followers
	if !slices.Equal(services, previous.Services) {
		c.announce(services)
	}
}

// Refresh asks a worker for its tools now and waits for the outcome, which is
// in the Snapshot when it returns, unless ctx has ended first.
func (c *Catalog) Refresh(ctx context.Context, name string) {
	c.mu.Lock()
	f := c.followers[name]
	c.mu.Unlock()
	if f != nil {
		f.refresh(ctx)
	}
}

// Close stops following the workers and ends their sessions.
func (c *Catalog) Close() {
	c.mu.Lock()
	for _, f := range c.followers {
		f.stop()
	}
	c.followers, c.closed = nil, true
	c.mu.Unlock()
	c.running.Wait()
}

// publish replaces one service, unless its worker was removed meanwhile.
func (c *Catalog) publish(f *follower, service *Service) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.followers[service.Name] != f {
		return
	}
	services := slices.Clone(c.Snapshot().Services)
	i, _ := find(services, service.Name)
	services[i] = service
	c.announce(services)
}

func (c *Catalog) announce(services []*Service) {
	c.snapshot.Store(&Snapshot{Services: services})
	if c.options.OnChange != nil {
		c.options.OnChange()
	}
}

func find(services []*Service, name string) (int, bool) {
	return slices.BinarySearchFunc(services, name, func(s *Service, name string) int { return strings.Compare(s.Name, name) })
}
