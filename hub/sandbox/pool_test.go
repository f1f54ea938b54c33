package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/wire"
)

func mustReturn(t *testing.T, pool *Pool, host Host, code, want string) {
	t.Helper()
	if output, failure := run(t, pool, host, code); failure != nil || output.Text != want {
		t.Errorf("%.80s: got %.80q, %v; want %.80q", code, output.Text, failure, want)
	}
}

// background runs a script until stop is called, which returns its outcome.
func background(t *testing.T, pool *Pool, host Host, code string) (stop func() (Output, *fault.Error)) {
	ctx, cancel := context.WithCancel(t.Context())
	var output Output
	var failure *fault.Error
	var running sync.WaitGroup
	running.Go(func() { output, failure = pool.Run(ctx, Script{Code: code, Surface: testSurface, Host: host}) })
	return func() (Output, *fault.Error) {
		cancel()
		running.Wait()
		return output, failure
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func (p *Pool) idleChildren() []*child {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.idle)
}

func TestLimits(t *testing.T) {
	t.Parallel()
	pool := newTestPool(t)
	for _, c := range []struct{ name, code, says string }{
		{"script size", "//" + strings.Repeat("x", wire.MaxScriptBytes), "bytes"},
		{"calls, even if caught", "for (;;) try { fx.echo() } catch {} finally { continue }", "calls"},
		{"console", "for (;;) console.log('x'.repeat(100000))", "console"},
		{"recursion", "const f = (n) => f(n + 1) + 1; f(0)", "recursion"},
		{"recursion after an await", "await fx.echo(); const f = async () => { await f() }; await f()", "recursion"},
		{"recursion through a callback", "const f = (n) => [n].map(f); f(1)", "recursion"},
		{"recursion in a built-in", "const a = []; a.push(a); a.flat(Infinity)", "recursion"},
		{"nested source", strings.Repeat("[", wire.MaxScriptBytes), "nested"},
		{"nested value", "let a = []; for (let i = 0; i < 2000; i++) a = [a]; a", "nested"},
		{"nested result", "await fx.raw({text: '['.repeat(2000) + ']'.repeat(2000)})", "nested"},
		{"nested JSON", "JSON.parse('['.repeat(1e6))", "nested"},
		{"returned value", "Array(65).fill('x'.repeat(2 ** 20))", "64 MB"},
		{"arguments", "fx.echo({a: Array(65).fill('x'.repeat(2 ** 20))})", "64 MB"},
		{"result", "await fx.rows({n: 280000})", "64 MB"},
		{"uses of mask", "for (let i = 0; i <= 100; i++) await mask('a')", "mask"},
		{"text for mask", "await mask('a '.repeat(1e5))", "mask"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, failure := run(t, pool, &testHost{}, c.code)
			if failure == nil || failure.Code != fault.LimitExceeded || !strings.Contains(failure.Message, c.says) {
				t.Errorf("got %v, want LIMIT_EXCEEDED about %s", failure, c.says)
			}
			mustReturn(t, pool, &testHost{}, "(await fx.getItem({id: 1})).id", "1")
		})
	}
}

func TestLargeWorkFits(t *testing.T) {
	t.Parallel()
	pool, host := newTestPool(t), &testHost{}
	mustReturn(t, pool, host, "(await fx.rows({n: 140000})).length", "140000") // 35 MB
	mustReturn(t, pool, host, "'x'.repeat(33 << 20)", strings.Repeat("x", 33<<20))
	mustReturn(t, pool, host, fmt.Sprintf("(await batch(Array.from({length: %d}, () => fx.slow({ms: 1})))).results.length", wire.MaxCalls), fmt.Sprint(wire.MaxCalls))
	if host.peak > wire.MaxInFlight {
		t.Errorf("%d calls were in flight", host.peak)
	}
	mustReturn(t, pool, host, "const f = async (n) => (n ? 1 + await f(n - 1) : 0); f(3000)", "3000")
	mustReturn(t, pool, host, "1"+strings.Repeat(" + 1", 4999), "5000")
	// Both pipes are full at once.
	mustReturn(t, pool, host, "const s = 'x'.repeat(1e6); (await batch(Array.from({length: 20}, () => fx.echo({s})))).results.length", "20")
}

func TestRunawayIsStoppedAndKeepsItsConsole(t *testing.T) {
	t.Parallel()
	pool := newTestPool(t)
	for _, runaway := range []string{"while (true) {}", "for (;;) await null", `/^(a+)+\1$/.test("a".repeat(60) + "!")`, "await sleep(1e9)"} {
		host := &testHost{started: make(chan struct{}, 1)}
		stop := background(t, pool, host, "console.log('before'); await fx.slow(); "+runaway)
		<-host.started
		mustReturn(t, pool, host, "1", "1")
		output, failure := stop()
		if failure == nil || failure.Code != fault.Timeout || !slices.Equal(output.Console, []string{"before"}) {
			t.Errorf("%s: got %v with console %q", runaway, failure, output.Console)
		}
	}
}

func TestNoCallOutlivesItsScript(t *testing.T) {
	t.Parallel()
	pool := newTestPool(t)
	const slowThenWrite = "fx.slow({ms: 1e9}).finally(() => fx.record({}));"

	host := &testHost{started: make(chan struct{}, 1)}
	stop := background(t, pool, host, slowThenWrite)
	<-host.started
	if _, failure := stop(); failure == nil || failure.Code != fault.Timeout || host.running != 0 || host.recorded != nil {
		t.Errorf("cancelled: got %v with %d calls running and writes %q", failure, host.running, host.recorded)
	}

	host = &testHost{}
	if _, failure := run(t, pool, host, slowThenWrite+"null.x"); failure == nil || failure.Code != fault.ScriptError || host.running != 0 || host.recorded != nil {
		t.Errorf("failed: got %v with %d calls running and writes %q", failure, host.running, host.recorded)
	}
	mustReturn(t, pool, host, "(await fx.getItem({id: 7})).id", "7")
}

func TestCallsRunInParallel(t *testing.T) {
	t.Parallel()
	host := &testHost{started: make(chan struct{}, wire.MaxInFlight+1)}
	stop := background(t, newTestPool(t), host, "for (let i = 0; i < 200; i++) fx.slow({ms: 1e9})")
	eventually(t, "as many calls as allowed are in flight", func() bool { return len(host.started) == wire.MaxInFlight })
	if _, failure := stop(); failure == nil || failure.Code != fault.Timeout || host.peak != wire.MaxInFlight {
		t.Errorf("got %v after a peak of %d calls", failure, host.peak)
	}
}

func TestBusyAndShrinking(t *testing.T) {
	t.Parallel()
	const places = 4
	pool := newTestPool(t)
	pool.places = make(chan struct{}, places)
	host := &testHost{started: make(chan struct{})}
	var waiting sync.WaitGroup
	for range places {
		waiting.Go(func() { mustReturn(t, pool, host, "await fx.slow(); 1", "1") })
	}
	eventually(t, "all places are taken", func() bool {
		host.mu.Lock()
		defer host.mu.Unlock()
		return host.running == places
	})
	if _, failure := run(t, pool, host, "1"); failure == nil || failure.Code != fault.Busy || !failure.Retryable {
		t.Errorf("one script too many: got %v", failure)
	}
	for range places {
		<-host.started
	}
	waiting.Wait()
	burst := pool.idleChildren()
	eventually(t, "one child remains", func() bool { return len(pool.idleChildren()) == 1 })
	for _, c := range burst[:len(burst)-1] {
		c.lastWords() // returns once the process has ended
	}
	mustReturn(t, pool, host, "1", "1")
}

func TestSurfaceChanges(t *testing.T) {
	pool := newTestPool(t)
	other := NewSurface([]Object{{Name: "other"}}, "")
	for _, c := range []struct {
		surface *Surface
		want    string
	}{{testSurface, "object undefined"}, {other, "undefined object"}, {nil, "undefined undefined"}, {other, "undefined object"}} {
		output, failure := pool.Run(t.Context(), Script{Code: "`${typeof fx} ${typeof other}`", Surface: c.surface})
		if failure != nil || output.Text != c.want {
			t.Errorf("got %q, %v; want %q", output.Text, failure, c.want)
		}
	}
}

func TestClose(t *testing.T) {
	t.Parallel()
	pool, host := NewPool(), &testHost{started: make(chan struct{}, 1)}
	ended := make(chan *fault.Error)
	go func() {
		_, failure := run(t, pool, host, "await fx.slow(); for (;;);")
		ended <- failure
	}()
	<-host.started
	pool.Close()
	pool.Close()
	_, later := run(t, pool, host, "1")
	for _, failure := range []*fault.Error{<-ended, later} {
		if failure == nil || failure.Code != fault.Busy {
			t.Errorf("got %v, want BUSY", failure)
		}
	}
}

func TestTimeoutAfterReturnIsExplained(t *testing.T) {
	host := &testHost{started: make(chan struct{})}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		<-host.started
		cancel()
	}()
	// The slow call starts only after the script has returned.
	code := "fx.echo().then(() => fx.slow({ms: 1e6})); return 1"
	output, failure := newTestPool(t).Run(ctx, Script{Code: code, Surface: testSurface, Host: host})
	if failure == nil || failure.Code != fault.Timeout || len(output.Notices) != 1 || output.Notices[0] != noticeOfLateCalls {
		t.Errorf("got %v with the notices %q", failure, output.Notices)
	}
}
