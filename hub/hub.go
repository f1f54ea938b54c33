// Package hub is the one MCP server that a client sees. It offers search_tools
// and execute_code, and stands between a script and the workers.
//
// Every call that a script makes passes through one function, in pipeline.go,
// whose steps each have a file. Its promises:
//
//   - A call is in the audit log before it is sent, and is never sent twice.
//   - What a worker returns is masked before the script sees it, and what the
//     script returns is masked again.
//   - Policy and pins are applied to each call as they stand at that moment.
//     Nothing in a tool call's arguments can approve anything.
//   - A call that nobody waits for is not begun.
//   - Without a usable configuration, key or audit log, nothing is passed on.
//
// The hub holds no credential of a worker and only hashes of its own tokens. It
// never writes its configuration.
package hub

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"speedwave/audit"
	"speedwave/hub/budget"
	"speedwave/hub/catalog"
	"speedwave/hub/control"
	"speedwave/hub/internal/endpoint"
	"speedwave/hub/pii"
	"speedwave/hub/sandbox"
	"speedwave/hub/upstream"
)

const reloadEvery = time.Second

// Options configure a Hub.
type Options struct {
	// ConfigFile holds a control.HubConfig. The hub follows changes to it.
	ConfigFile string
	KeyDir     string
	AuditDir   string
	Version    string
	// Dial connects to a worker by its Via; nil means a plain dial.
	Dial func(ctx context.Context, via, address string) (net.Conn, error)
	Log  zerolog.Logger
}

// Hub serves MCP at /mcp, and the routes of package control.
type Hub struct {
	options   Options
	routes    *http.ServeMux
	endpoint  *endpoint.Endpoint
	catalog   *catalog.Catalog
	pool      *sandbox.Pool
	memory    *budget.Budget
	calls     *audit.Writer
	counters  *audit.Writer
	approvals approvals
	shelf     shelf
	heap      heapTrimmer

	config    *control.Reloader[settings]
	reloading sync.Mutex
	settings  atomic.Pointer[settings]
	viewing   sync.Mutex
	view      atomic.Pointer[view]
	stale     upstream.Signal // the catalogue has changed

	open context.Context
	shut context.CancelFunc
	// serving is held for reading by each tool call, so that Close can wait.
	serving   sync.RWMutex
	tending   sync.WaitGroup
	closeOnce sync.Once
}

// New returns a hub without waiting for any worker. It tunes the garbage
// collector of the process, and the program must call sandbox.RunIfChild.
func New(options Options) (*Hub, error) {
	config := control.NewReloader(options.ConfigFile, options.prepare, pii.KeyFile(options.KeyDir))
	s, err := config.Current()
	if err != nil {
		return nil, fmt.Errorf("hub configuration: %w", err)
	}
	h := &Hub{options: options, config: config, stale: upstream.NewSignal(), memory: budget.New(memoryPool)}
	if h.calls, err = audit.Open(options.AuditDir, audit.Calls); err != nil {
		return nil, err
	}
	if h.counters, err = audit.Open(options.AuditDir, audit.Hub); err != nil {
		return nil, errors.Join(err, h.calls.Close())
	}
	h.shelf.memory, h.shelf.byID = h.memory, map[string]*list.Element{}
	tuneCollector()
	h.open, h.shut = context.WithCancel(context.Background())
	h.pool = sandbox.NewPool()
	h.catalog = catalog.New(catalog.Options{Dial: options.Dial, Reserved: sandbox.Reserved, OnChange: h.stale.Raise, Log: options.Log})
	h.endpoint = endpoint.New(options.Version, endpoint.Descriptions{}, h.callTool)
	h.routes = h.newRoutes()
	h.adopt(s)
	h.tending.Go(h.tend)
	return h, nil
}

func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if reason := foreign(r); reason != "" {
		http.Error(w, reason, http.StatusForbidden)
		return
	}
	if h.open.Err() != nil {
		http.Error(w, "the hub is stopping", http.StatusServiceUnavailable)
		return
	}
	h.routes.ServeHTTP(w, r)
}

// Close stops the running scripts, lets them report their writes, and closes
// the audit log. It also ends the streams that clients hold open, so call it
// before http.Server.Shutdown.
func (h *Hub) Close() (err error) {
	h.closeOnce.Do(func() {
		h.shut()
		h.serving.Lock()
		defer h.serving.Unlock()
		h.endpoint.Close()
		h.tending.Wait()
		h.pool.Close()
		h.catalog.Close()
		err = errors.Join(h.calls.Close(), h.counters.Close())
	})
	return err
}

// callTool answers one call of the hub's own two tools.
func (h *Hub) callTool(ctx context.Context, call endpoint.Call) control.Result {
	h.serving.RLock()
	defer h.serving.RUnlock()
	defer h.heap.touch()
	if h.open.Err() != nil {
		return refusal(errStopping)
	}
	if err := h.current().usable(); err != nil {
		return refusal(err)
	}
	if call.Tool == endpoint.Search {
		return h.search(ctx, call.Arguments)
	}
	return h.execute(ctx, call)
}

// tend keeps an idle hub up to date, so that its clients hear of new tools.
func (h *Hub) tend() {
	ticker := time.NewTicker(reloadEvery)
	defer ticker.Stop()
	for {
		h.current()
		select {
		case <-h.open.Done():
			return
		case <-h.stale:
			h.heap.touch()
		case <-ticker.C:
			h.reload()
			h.shelf.get("") // which drops what has expired
			h.heap.tick()
		}
	}
}
