package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/wire"
)

// Options configure a Pool. The zero value works.
type Options struct {
	// MaxScripts is how many scripts run at once. The default is 64.
	MaxScripts int
	// QueueWait is how long a further script waits for a place before it is
	// refused as BUSY. The default is two seconds.
	QueueWait time.Duration
}

// idleLife is how long an unused child is kept, unless it is the last one.
const idleLife = 3 * time.Second

// Pool runs scripts in child processes. It is safe for concurrent use.
type Pool struct {
	queueWait time.Duration
	places    chan struct{}
	busy      sync.WaitGroup // children not yet reaped, and background work

	mu       sync.Mutex
	children map[*child]struct{} // nil once closed
	idle     []*child            // the most recently used is last
	trimming bool                // a call of trim is due
}

// NewPool returns a pool, and starts its first child in the background. The
// program must call RunIfChild before anything else.
func NewPool(opts Options) *Pool {
	if opts.MaxScripts <= 0 {
		opts.MaxScripts = 64
	}
	if opts.QueueWait <= 0 {
		opts.QueueWait = 2 * time.Second
	}
	p := &Pool{
		queueWait: opts.QueueWait,
		places:    make(chan struct{}, opts.MaxScripts),
		children:  map[*child]struct{}{},
	}
	p.warm()
	return p
}

// Close kills all children, which fails the scripts that are running.
func (p *Pool) Close() {
	p.mu.Lock()
	children := p.children
	p.children, p.idle = nil, nil
	p.mu.Unlock()
	for c := range children {
		c.kill()
	}
	p.busy.Wait()
}

// Run runs a script to its end. It has no clock: when ctx ends, the script is
// killed and the error is TIMEOUT. Every call of the Host has returned by the
// time Run does. Console and Notices are set on failure too.
func (p *Pool) Run(ctx context.Context, script Script) (Output, *fault.Error) {
	if len(script.Code) > wire.MaxScriptBytes {
		return Output{}, fault.New(fault.LimitExceeded, "The script has %d bytes; the limit is %d. Fetch data with calls, or split the work.",
			len(script.Code), wire.MaxScriptBytes)
	}
	if err := p.admit(ctx); err != nil {
		return Output{}, err
	}
	defer func() { <-p.places }()

	for {
		c, reused, err := p.take()
		if err != nil {
			return Output{}, err
		}
		run := execution{child: c, host: script.Host, panicked: script.Panicked}
		err = run.perform(ctx, script)
		if run.reusable {
			p.put(c)
			return run.output, err
		}
		p.discard(c)
		if reused && !run.delivered && ctx.Err() == nil {
			continue // the child died while idle, and never saw the script
		}
		p.warm()
		if p.closed() && err != nil {
			err = errClosed()
		}
		return run.output, err
	}
}

func (p *Pool) admit(ctx context.Context) *fault.Error {
	if ctx.Err() != nil {
		return errTimeout()
	}
	select {
	case p.places <- struct{}{}:
		return nil
	case <-ctx.Done():
	case <-time.After(p.queueWait):
	}
	return fault.New(fault.Busy, "%d scripts are running already, and this one did not start. Try again shortly.", cap(p.places))
}

// take returns the idle child that was used last, or a new one.
func (p *Pool) take() (c *child, reused bool, err *fault.Error) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		c = p.idle[n-1]
		p.idle = slices.Delete(p.idle, n-1, n)
	}
	p.mu.Unlock()
	if c != nil {
		return c, true, nil
	}
	c, err = p.spawn()
	return c, false, err
}

func (p *Pool) spawn() (*child, *fault.Error) {
	p.mu.Lock()
	if p.children == nil {
		p.mu.Unlock()
		return nil, errClosed()
	}
	p.busy.Add(1)
	p.mu.Unlock()

	c, err := startChild(p.busy.Done)
	if err != nil {
		return nil, fault.New(fault.Busy, "No sandbox process could be started (%v). Try again shortly.", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.children == nil {
		c.kill()
		return nil, errClosed()
	}
	p.children[c] = struct{}{}
	return c, nil
}

// warm starts a child in the background if none is idle, so that the next
// script need not wait for one.
func (p *Pool) warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.children == nil || len(p.idle) > 0 {
		return
	}
	p.busy.Go(func() {
		// On failure the next script tries again, and reports the cause.
		if c, err := p.spawn(); err == nil {
			p.put(c)
		}
	})
}

func (p *Pool) put(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.children == nil {
		return
	}
	c.idleSince = time.Now()
	p.idle = append(p.idle, c)
	if len(p.idle) > 1 && !p.trimming {
		p.trimming = true
		time.AfterFunc(idleLife, p.trim)
	}
}

// trim ends the children that a burst left behind, until one remains.
func (p *Pool) trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 1 && time.Since(p.idle[0].idleSince) >= idleLife {
		p.idle[0].kill()
		delete(p.children, p.idle[0])
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	if p.trimming = len(p.idle) > 1; p.trimming {
		time.AfterFunc(idleLife/3, p.trim)
	}
}

func (p *Pool) discard(c *child) {
	c.kill()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.children, c)
}

func (p *Pool) closed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.children == nil
}

func errClosed() *fault.Error {
	return fault.New(fault.Busy, "The hub is shutting down. Try again when it is back.")
}

func errTimeout() *fault.Error {
	return fault.New(fault.Timeout, "The script was stopped at its time limit. Do less in one script, or raise timeout_ms.")
}
