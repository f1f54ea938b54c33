package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"speedwave/hub/internal/fault"
)

func TestMain(m *testing.M) {
	RunIfChild()
	os.Exit(m.Run())
}

var testSurface = NewSurface([]Object{
	{Name: "fx", Methods: []string{"echo", "record", "slow", "fail", "raw", "getItem", "listIds", "listPage", "rows", "crash"}, Aliases: []string{"list_ids", "a-b"},
		Reads: map[string]bool{"raw": true, "getItem": true, "listIds": true, "listPage": true, "rows": true}},
	{Name: "myTracker", Methods: []string{"createIssue"}, Aliases: []string{"then", "toString"}},
	{Name: "down", Open: true},
}, "")

// testHost is a small service in memory.
type testHost struct {
	mu            sync.Mutex
	recorded      []string
	running, peak int
	started       chan struct{} // if set, receives the start of each slow call
}

func (h *testHost) Mask(text string) (string, *fault.Error) { return "[" + text + "]", nil }

func (h *testHost) Call(ctx context.Context, object, method string, args []byte) ([]byte, *fault.Error) {
	h.count(1)
	defer h.count(-1)
	var a struct {
		ID, Ms, N, Offset, Limit int
		Text                     string
	}
	_ = json.Unmarshal(args, &a) // echo and record take any shape
	ids := []int{}
	for id := a.Offset + 1; id <= min(a.Offset+min(a.Limit, 100), 230); id++ {
		ids = append(ids, id)
	}
	var result any
	switch object + "." + method {
	case "fx.echo", "fx.a-b":
		return args, nil
	case "fx.raw":
		return []byte(a.Text), nil
	case "fx.rows":
		return rows(a.N), nil
	case "fx.record":
		h.mu.Lock()
		defer h.mu.Unlock()
		h.recorded = append(h.recorded, string(args))
	case "fx.slow":
		if h.started != nil {
			h.started <- struct{}{}
		}
		select {
		case <-time.After(time.Duration(a.Ms) * time.Millisecond):
		case <-ctx.Done():
			return nil, fault.New(fault.Timeout, "cancelled")
		}
	case "fx.fail":
		return nil, fault.New(fault.ToolError, "%s", a.Text)
	case "fx.crash":
		panic("a bug in the host")
	case "fx.getItem":
		return fmt.Appendf(nil, `{"id":%d,"title":"Item %d"}`, a.ID, a.ID), nil
	case "fx.listIds", "fx.list_ids":
		result = ids
	case "fx.listPage":
		result = map[string]any{"issues": ids, "total_count": 230}
	default:
		return nil, fault.New(fault.WorkerUnavailable, "%s is down", object)
	}
	encoded, _ := json.Marshal(result)
	return encoded, nil
}

func (h *testHost) count(change int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running += change
	h.peak = max(h.peak, h.running)
}

// rows returns a JSON array of n objects of 250 bytes.
func rows(n int) []byte {
	row := `,{"id":12345,"open":true,"mail":"[EMAIL:TOKEN_abcdefghijklmnopqrstuvwxyz]","updated":"2026-03-14T09:26:53Z","note":"` + strings.Repeat("n", 132) + `"}`
	all := []byte(strings.Repeat(row, n) + "]")
	all[0] = '['
	return all
}

func newTestPool(tb testing.TB) *Pool {
	pool := NewPool()
	tb.Cleanup(pool.Close)
	return pool
}

// run gives a script far more time than it needs, as the machine may be loaded.
func run(tb testing.TB, pool *Pool, host Host, code string) (Output, *fault.Error) {
	ctx, cancel := context.WithTimeout(tb.Context(), 2*time.Minute)
	defer cancel()
	return pool.Run(ctx, Script{Code: code, Surface: testSurface, Host: host})
}
