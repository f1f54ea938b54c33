package proxy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"speedwave/hub/internal/tooloutput"
	"speedwave/hub/pii"
)

// BenchmarkMegabyteRequest reports the time that the proxy adds to a direct
// request, as a multiple of decoding that request with encoding/json.
func BenchmarkMegabyteRequest(b *testing.B) {
	var customers strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&customers, "customer%d@example.com: %s\n", i, strings.Repeat("Asked about the delivery date. ", 15))
	}
	b.Run("tool output", func(b *testing.B) { measureRequest(b, tooloutput.Text(900_000)) })
	b.Run("2000 addresses", func(b *testing.B) { measureRequest(b, customers.String()) })
}

func measureRequest(b *testing.B, text string) {
	var messages []string
	for output := range slices.Chunk([]byte(text), 6000) {
		messages = append(messages, fmt.Sprintf(
			`{"role":"assistant","content":[{"type":"text","text":"Let me look."},{"type":"tool_use","id":"t%d","name":"Bash","input":{"command":"make"}}]},`+
				`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":%s}]}`, len(messages), encode(string(output))))
	}
	body := `{"model":"m","messages":[` + strings.Join(messages, ",") + `]}`
	s, doc := newStack(b, pii.Rules{}), []byte(body)
	post := func(url string) time.Duration {
		start := time.Now()
		if got := s.do(http.MethodPost, url+"/v1/messages", body); got.status != http.StatusOK {
			b.Fatal(got)
		}
		s.drain()
		return time.Since(start)
	}
	var ratios []float64
	for b.Loop() {
		added := post(s.url) - post(s.providerURL)
		start := time.Now()
		s.must(json.Unmarshal(doc, new(any)))
		ratios = append(ratios, float64(added)/float64(time.Since(start)))
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "decodes")
	b.ReportMetric(0, "ns/op")
}
