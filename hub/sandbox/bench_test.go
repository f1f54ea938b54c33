package sandbox

import (
	"context"
	"testing"
	"time"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
)

// fixedHost answers every call with the same JSON.
type fixedHost string

func (h fixedHost) Mask(text string) (string, *fault.Error) { return text, nil }

func (h fixedHost) Call(context.Context, string, string, []byte) ([]byte, *fault.Error) {
	return []byte(h), nil
}

// BenchmarkRun times scripts through a child. "x-unconfined" is that time over
// the time of a bare engine in this process, whose calls are JSON.parse.
func BenchmarkRun(b *testing.B) {
	pool := newTestPool(b)
	for _, c := range []struct {
		name, code string
		host       fixedHost
	}{
		{"empty", "return 1", ""},
		{"one call", "return (await fx.getItem({id: 1})).id", `{"id":1}`},
		{"100 calls", "return (await Promise.all(Array.from({length: 100}, (_, id) => fx.getItem({id})))).length", `{"id":1}`},
		{"1 MB", "return (await fx.getItem({})).filter((row) => row.open && row.mail.startsWith('[EMAIL:')).length", fixedHost(rows(4000))},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, failure := pool.Run(b.Context(), Script{Code: c.code, Surface: testSurface, Host: c.host}); failure != nil {
					b.Fatal(failure)
				}
			}
			rounds, start := b.N/4+1, time.Now()
			for range rounds {
				vm := goja.New()
				_ = vm.Set("result", string(c.host)) // a string can always be set
				if _, err := vm.RunString("const fx = {getItem: async (a) => (JSON.stringify(a), JSON.parse(result))}; (async () => {" + c.code + "})()"); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/(time.Since(start).Seconds()/float64(rounds)), "x-unconfined")
		})
	}
}
