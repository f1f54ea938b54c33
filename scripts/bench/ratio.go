package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"speedwave/scripts/internal/rig"
)

// An action is one thing to time. It fails unless its result is right.
type action func(context.Context) error

// A trial does something once, and says how long the part that counts took.
type trial func(context.Context) (time.Duration, error)

func (a action) timed(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	err := a(ctx)
	return time.Since(began), err
}

// medians takes the two trials in turn, so that whatever else the machine does
// falls on both. A first round warms them up and does not count.
func (b *bench) medians(ctx context.Context, rounds int, subject, baseline trial) (ofSubject, ofBaseline time.Duration, err error) {
	var times [2][]time.Duration
	for range 1 + max(1, int(float64(rounds)*b.effort)) {
		for i, try := range []trial{subject, baseline} {
			took, err := try(ctx)
			if err != nil {
				return 0, 0, err
			}
			times[i] = append(times[i], took)
		}
	}
	return median(times[0][1:]), median(times[1][1:]), nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

// compare reports the time of subject as a multiple of baseline's.
func (b *bench) compare(ctx context.Context, name string, most float64, rounds int, subject, baseline trial) error {
	took, base, err := b.medians(ctx, rounds, subject, baseline)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	b.report(name, took.Seconds()/base.Seconds(), most, "x", fmt.Sprintf("%.2f ms against %.2f ms", took.Seconds()*1e3, base.Seconds()*1e3))
	return nil
}

// script runs code on a hub, which has to return value.
func script(hub *rig.Client, code, value string) action {
	return func(ctx context.Context) error {
		result, err := hub.Execute(ctx, code, 0)
		if err == nil && result.Text != value {
			err = fmt.Errorf("%s gave %.300s, not %s", code, result.Text, value)
		}
		return err
	}
}

// call calls a tool, whose result has to contain part.
// It reads that JSON through but builds no values, which would swell the baseline.
func call(server *rig.Client, tool, arguments, part string) action {
	return func(ctx context.Context) error {
		result, err := server.Call(ctx, tool, json.RawMessage(arguments))
		if err != nil {
			return err
		}
		if !json.Valid([]byte(result.Text)) || result.Failed || !strings.Contains(result.Text, part) {
			return fmt.Errorf("%s %s gave %.300s", tool, arguments, result.Text)
		}
		return nil
	}
}
