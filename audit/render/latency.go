package render

import "math"

// A histogram holds durations in buckets that each grow by a tenth, from a
// microsecond to over an hour, so a quantile is within 5% at a fixed size.
type histogram struct {
	buckets  [240]int64
	count    int64
	min, max float64
}

const bucketGrowth = 1.1

func (h *histogram) add(ms float64) {
	ms = max(ms, 0.001)
	if h.count == 0 || ms < h.min {
		h.min = ms
	}
	h.max = max(h.max, ms)
	h.count++
	h.buckets[int(min(math.Log(ms*1000)/math.Log(bucketGrowth), float64(len(h.buckets)-1)))]++
}

// quantile returns, in milliseconds, the nearest-rank value for q in (0, 1].
func (h *histogram) quantile(q float64) float64 {
	rank := int64(math.Ceil(q * float64(h.count)))
	for i, n := range h.buckets {
		if rank -= n; rank <= 0 {
			middle := math.Round(math.Pow(bucketGrowth, float64(i)+0.5)) / 1000
			return min(max(middle, h.min), h.max)
		}
	}
	return h.max
}

// Latency sums up durations, in milliseconds. P50 and P95 are within 5%.
type Latency struct {
	P50 float64 `json:"p50_ms"`
	P95 float64 `json:"p95_ms"`
	Max float64 `json:"max_ms"`
}

func (h *histogram) latency() Latency { return Latency{h.quantile(0.5), h.quantile(0.95), h.max} }
