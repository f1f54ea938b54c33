// Package relay is `speedwave mcp`: a project's hub, served over stdio.
//
// The relay is an MCP server of its own and no byte pipe, so its client never
// depends on the hub being there. It answers the handshake and tools/list by
// itself, starts the project in the background, and reports trouble in tool
// errors, where the model and the user see it. A call is sent again only when
// the hub cannot have received it.
package relay

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"speedwave/hub/control"
	"speedwave/hub/internal/endpoint"
	"speedwave/hub/internal/excerpt"
	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
)

const (
	// headStart lets a hub that is already running supply the first tools/list,
	// for the clients that never ask for a second.
	headStart = 300 * time.Millisecond
	// patience is how long a call waits for the project to start. Clients give
	// up after a minute, and then show no reason.
	patience = 50 * time.Second

	progressEvery = 5 * time.Second
	rewatchAfter  = time.Second
)

// Options configure Serve.
type Options struct {
	Version string
	// Connect starts the project if it is down, and returns a client for its
	// hub. It is called at the start, and when a tool call finds the hub
	// unreachable; never twice at once. The model sees the text of its error.
	Connect func(context.Context) (control.Client, error)
}

type relay struct {
	ctx      context.Context
	connect  func(context.Context) (control.Client, error)
	endpoint *endpoint.Endpoint
	tasks    sync.WaitGroup
	// settle lets tools/list be answered before headStart has passed.
	settle func()

	mu      sync.Mutex
	current *connection
}

// A connection is one call of Options.Connect, shared by all that wait for it.
type connection struct {
	ready context.Context // ends once hub or err is set
	hub   control.Client
	err   error
	// retire stops following this hub's descriptions.
	retire context.CancelFunc
}

// Serve serves one MCP client until ctx or in ends; see Endpoint.ServeStdio.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	settled, settle := context.WithTimeout(ctx, headStart)
	r := &relay{ctx: ctx, connect: options.Connect, settle: settle}
	descriptions, _ := endpoint.Describe(nil, nil, "")
	r.endpoint = endpoint.New(options.Version, descriptions, r.forward)
	r.endpoint.HoldList(settled)
	defer r.tasks.Wait()
	defer r.endpoint.Close()
	defer cancel()
	r.replace(nil)
	return r.endpoint.ServeStdio(ctx, in, out)
}

// replace returns the current connection, after starting a new one if that is
// the one which the caller found to be broken.
func (r *relay) replace(broken *connection) *connection {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != broken || r.ctx.Err() != nil && broken != nil {
		return r.current
	}
	if broken != nil {
		broken.retire()
	}
	ctx, retire := context.WithCancel(r.ctx)
	ready, connected := context.WithCancel(context.Background())
	c := &connection{ready: ready, retire: retire}
	r.current = c
	r.tasks.Go(func() {
		defer r.settle()
		c.hub, c.err = r.connect(r.ctx)
		connected()
		if c.err == nil {
			r.follow(ctx, c.hub)
		}
	})
	return c
}

// follow copies the hub's descriptions as they change. It only waits for a hub
// that has gone: starting it here would undo `speedwave down`.
func (r *relay) follow(ctx context.Context, hub control.Client) {
	for {
		_ = hub.Watch(ctx, func() { // the next tool call reports what is wrong
			if byName, err := hub.Descriptions(ctx); err == nil {
				r.endpoint.Describe(endpoint.Descriptions{Search: byName[endpoint.Search], Execute: byName[endpoint.Execute]})
				r.settle()
			}
		})
		if !mcpwire.Pause(ctx, rewatchAfter) {
			return
		}
	}
}

// forward has the hub answer a call, and connects anew at most once for it.
func (r *relay) forward(ctx context.Context, call endpoint.Call) control.Result {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c := r.replace(nil)
	fresh := c.ready.Err() == nil
	for {
		if !c.wait(waiting, call.Progress) {
			return unavailable("The Speedwave project is still starting, and nothing was run. Try again in a moment.")
		}
		err := c.err
		if err == nil {
			hub := c.hub
			hub.Name, hub.Progress, hub.Elicit = call.Client, call.Progress, call.Elicit
			var result control.Result
			if result, err = hub.Call(ctx, call.Tool, call.Arguments); err == nil {
				return result
			}
			if !errors.Is(err, control.ErrUnreachable) && !errors.Is(err, control.ErrUnauthorized) {
				return interrupted(call, err)
			}
		}
		if fresh {
			return unavailable("Speedwave is not running, and nothing was run; `speedwave doctor` helps. " + err.Error())
		}
		c, fresh = r.replace(c), true
	}
}

func (c *connection) wait(ctx context.Context, progress func(string)) bool {
	for c.ready.Err() == nil {
		progress("Starting the Speedwave project")
		select {
		case <-c.ready.Done():
		case <-time.After(progressEvery):
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func unavailable(message string) control.Result {
	return endpoint.Failure(fault.New(fault.WorkerUnavailable, "%s", excerpt.Message(message)), []endpoint.Write{})
}

// interrupted reports a call that the hub may have acted on. It has no list of
// writes, because only the hub knew them.
func interrupted(call endpoint.Call, err error) control.Result {
	if errors.Is(err, control.ErrTooLarge) {
		return endpoint.Failure(fault.New(fault.LimitExceeded, "Nothing was run: %v. Split the script.", err), []endpoint.Write{})
	}
	advice := "Try again. "
	if call.Tool == endpoint.Execute {
		advice = "The script was not run again, and may have made changes: look before you repeat a write. `speedwave audit tail` shows which calls were sent. "
	}
	return endpoint.Failure(fault.New(fault.WorkerUnavailable, "%s", excerpt.Message("The hub did not finish this call. "+advice+"Cause: "+err.Error())), nil)
}
