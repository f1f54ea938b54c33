package render

import (
	"cmp"
	"slices"
	"time"

	"speedwave/audit"
)

// A bar counts the calls of one stretch of time.
type bar struct {
	Start                        time.Time
	Read, Write, Delete, Trouble int64
}

func (b bar) Total() int64 { return b.Read + b.Write + b.Delete + b.Trouble }

func (b bar) plus(c bar) bar {
	return bar{b.Start, b.Read + c.Read, b.Write + c.Write, b.Delete + c.Delete, b.Trouble + c.Trouble}
}

const maxBars = 96

// A timeline counts calls in at most maxBars bars, which widen as the span grows.
type timeline struct {
	// width is in seconds, and bars are keyed by Unix time over width.
	width int64
	bars  map[int64]bar
	// first and last are the keys at both ends.
	first, last int64
}

// widths each divide the next, so that bars merge exactly. After them, they double.
var widths = [...]int64{1, 2, 10, 30, 60, 120, 600, 1800, 3600, 2 * 3600, 6 * 3600, 12 * 3600, 24 * 3600}

// add counts a call once, when its fate is known.
func (t *timeline) add(e *audit.Entry) {
	var one bar
	switch {
	case e.Event != audit.EventResult && e.Event != audit.EventDenied:
		return
	case e.Failed():
		one.Trouble = 1
	case e.Type == "READ":
		one.Read = 1
	case e.Type == "DELETE":
		one.Delete = 1
	default:
		one.Write = 1
	}
	t.width = cmp.Or(t.width, widths[0])
	key := e.Time.Unix() / t.width
	if t.bars == nil {
		t.bars, t.first, t.last = map[int64]bar{}, key, key
	}
	t.bars[key] = t.bars[key].plus(one)
	t.first, t.last = min(t.first, key), max(t.last, key)
	for t.last-t.first >= maxBars {
		t.widen()
	}
}

func (t *timeline) widen() {
	factor := int64(2)
	if i := slices.Index(widths[:len(widths)-1], t.width); i >= 0 {
		factor = widths[i+1] / t.width
	}
	narrow := t.bars
	t.bars = map[int64]bar{}
	for key, b := range narrow {
		t.bars[key/factor] = t.bars[key/factor].plus(b)
	}
	t.width, t.first, t.last = t.width*factor, t.first/factor, t.last/factor
}

// Bars returns every bar from the first to the last, empty ones included.
func (t *timeline) Bars() []bar {
	var bars []bar
	for key := t.first; t.bars != nil && key <= t.last; key++ {
		bars = append(bars, bar{Start: time.Unix(key*t.width, 0).UTC()}.plus(t.bars[key]))
	}
	return bars
}

// Peak is the total of the highest bar.
func (t *timeline) Peak() (peak int64) {
	for _, b := range t.bars {
		peak = max(peak, b.Total())
	}
	return peak
}

// Width says how long a bar is.
func (t *timeline) Width() string {
	switch {
	case t.width >= 24*3600:
		return plural(t.width/(24*3600), "day")
	case t.width >= 3600:
		return plural(t.width/3600, "hour")
	case t.width >= 60:
		return plural(t.width/60, "minute")
	}
	return plural(t.width, "second")
}
