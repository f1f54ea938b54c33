package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/wire"
)

const (
	// maxScripts run at once. A further one waits for a place, and after queueWait it is refused as BUSY.
	maxScripts = 64
	queueWait  = 2 * time.Second
	// idleLife is how long an unused child is kept, unless it is the last one.
	idleLife = 3 * time.Second
)

// Pool runs scripts in child processes. It is safe for concurrent use.
type Pool struct {
	places chan struct{}
	life   context.Context // ends when the pool is closed, which kills every child
	end    context.CancelFunc
	busy   sync.WaitGroup // children not yet reaped, and background work

	mu       sync.Mutex
	idle     []*child // the most recently used is last
	trimming bool     // a call of trim is due
}

// NewPool returns a pool, and starts its first child in the background. The
// program must call RunIfChild before anything else.
func NewPool() *Pool {
	p := &Pool{places: make(chan struct{}, maxScripts)}
	p.life, p.end = context.WithCancel(context.Background())
	p.warm()
	return p
}

// Close kills all children, which fails the scripts that are running.
func (p *Pool) Close() {
	p.mu.Lock() // so that nothing is added to busy from here on
	p.end()
	p.idle = nil
	p.mu.Unlock()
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
		c.kill()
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
	case <-time.After(queueWait):
	}
	return fault.New(fault.Busy, "%d scripts are running already, and this one did not start. Try again shortly.", cap(p.places))
}

// take returns the idle child that was used last, or a new one.
func (p *Pool) take() (c *child, reused bool, _ *fault.Error) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		defer p.mu.Unlock()
		c = p.idle[n-1]
		p.idle = slices.Delete(p.idle, n-1, n)
		return c, true, nil
	}
	if p.closed() {
		p.mu.Unlock()
		return nil, false, errClosed()
	}
	p.busy.Add(1)
	defer p.busy.Done()
	p.mu.Unlock()
	c, err := startChild(p.life, &p.busy)
	if err != nil {
		return nil, false, fault.New(fault.Busy, "No sandbox process could be started (%v). Try again shortly.", err)
	}
	return c, false, nil
}

// warm starts a child in the background if none is idle, so that the next
// script need not wait for one.
func (p *Pool) warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed() || len(p.idle) > 0 {
		return
	}
	p.busy.Go(func() {
		// On failure the next script tries again, and reports the cause.
		if c, err := startChild(p.life, &p.busy); err == nil {
			p.put(c)
		}
	})
}

func (p *Pool) put(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed() {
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
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	if p.trimming = len(p.idle) > 1; p.trimming {
		time.AfterFunc(idleLife/3, p.trim)
	}
}

func (p *Pool) closed() bool { return p.life.Err() != nil }

func errClosed() *fault.Error {
	return fault.New(fault.Busy, "The hub is shutting down. Try again when it is back.")
}

func errTimeout() *fault.Error {
	return fault.New(fault.Timeout, "The script was stopped at its time limit. Do less in one script, or raise timeout_ms.")
}
