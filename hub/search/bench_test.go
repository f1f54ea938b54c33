package search

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"speedwave/hub/catalog"
	"speedwave/hub/sandbox"
	"speedwave/hub/upstream"
)

var catalogFile = flag.String("catalog", "", "a catalogue file for the benchmarks, in place of the generated one")

const (
	generatedServices = 308
	generatedTools    = 2792
)

// generated returns a catalogue whose words follow Zipf's law, with those that
// the benchmarks ask for among the most frequent, where they cost the most.
func generated() *catalog.Snapshot {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := strings.Fields("get list create update delete search project file issue user data name id comment repository merge request status")
	vocabulary = slices.AppendSeq(vocabulary, func(yield func(string) bool) {
		for word := range words(thesaurus) {
			if isASCII(word) && !yield(word) {
				return
			}
		}
	})
	for len(vocabulary) < 8000 {
		word := make([]byte, 4+random.IntN(7))
		for i := range word {
			word[i] = byte('a' + random.IntN(26))
		}
		vocabulary = append(vocabulary, string(word))
	}
	zipf := rand.NewZipf(random, 1.1, 8, uint64(len(vocabulary)-1))
	text := func(n int, separator string) string {
		picked := make([]string, n)
		for i := range picked {
			picked[i] = vocabulary[zipf.Uint64()]
		}
		return strings.Join(picked, separator)
	}

	workers := map[string][]upstream.Tool{}
	for i := range generatedTools {
		var properties []string
		for p := range random.IntN(6) {
			properties = append(properties, fmt.Sprintf(`"%s_%d":{"type":"string","description":%q}`, text(1, ""), p, text(7, " ")))
		}
		service := fmt.Sprintf("service-%d", i%generatedServices)
		workers[service] = append(workers[service], upstream.Tool{
			Name:        fmt.Sprintf("%s_%d", text(3, "_"), i/generatedServices),
			Description: text(5+random.IntN(25), " "),
			InputSchema: []byte(`{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`),
		})
	}
	return catalog.Fixed(workers)
}

func benchmarkCatalog(b *testing.B) *catalog.Snapshot {
	if *catalogFile == "" {
		return generated()
	}
	snapshot, err := catalog.ReadFile(*catalogFile)
	if err != nil {
		b.Fatal(err)
	}
	return snapshot
}

// indexMegabytes returns the memory that stays in use once every tool has been shown.
func indexMegabytes(snapshot *catalog.Snapshot) float64 {
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	before := inUse()
	x := New(snapshot, nil)
	x.corpus()
	for _, tool := range x.tools {
		tool.Signature()
	}
	defer runtime.KeepAlive(x)
	return inUse() - before
}

func TestIndexFitsIn30MB(t *testing.T) {
	if size := indexMegabytes(generated()); size > 30 {
		t.Errorf("the index of %d tools takes %.1f MB", generatedTools, size)
	}
}

func BenchmarkIndex(b *testing.B) {
	snapshot := benchmarkCatalog(b)
	size := indexMegabytes(snapshot)
	for b.Loop() {
		New(snapshot, nil).corpus()
	}
	b.ReportMetric(size, "MB")
}

func TestMain(m *testing.M) {
	sandbox.RunIfChild()
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

// BenchmarkSearch reports "x-script": the time of a search over that of an
// empty script in the sandbox, without the HTTP that both would share.
func BenchmarkSearch(b *testing.B) {
	pool := sandbox.NewPool()
	defer pool.Close()
	empty := sandbox.Script{Code: "return 1", Surface: sandbox.NewSurface(nil, "")}
	emptyScript := func(b *testing.B, rounds int) float64 {
		start := time.Now()
		for range rounds {
			if _, failure := pool.Run(b.Context(), empty); failure != nil {
				b.Fatal(failure)
			}
		}
		return time.Since(start).Seconds() / float64(rounds)
	}
	emptyScript(b, 100) // starts the children

	x := New(benchmarkCatalog(b), nil)
	x.corpus()
	for _, c := range []struct{ name, query string }{
		{"keywords", "create issue comment"},
		{"name", "list_merge_requests"},
		{"typos", "serach repositry"},
		{"sentence", "Can you find the open tickets in my project and show me which files were changed for them last week?"},
		{"all", "*"},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := x.Search(Query{Query: c.query}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/emptyScript(b, 1000), "x-script")
		})
	}
}
