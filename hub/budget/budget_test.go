package budget

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const mb = 1 << 20

func TestLargeWorkWaitsAndSmallWorkGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(10 * mb)
		pooled, inLane, third := b.Open(), b.Open(), b.Open()
		if err := errors.Join(pooled.Grow(t.Context(), 9*mb), inLane.Grow(t.Context(), 500*mb), b.Open().Grow(t.Context(), Small)); err != nil {
			t.Fatal(err)
		}
		if err := third.Grow(t.Context(), 2*mb); !errors.Is(err, ErrBusy) {
			t.Fatalf("with no room: %v", err)
		}
		time.AfterFunc(time.Second, inLane.Close)
		if err := third.Grow(t.Context(), 2*mb); err != nil {
			t.Fatalf("after room was made: %v", err)
		}
	})
}

func TestSharesThatGrowInStepsAllFinishWithinThePoolAndOneLargest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pool, steps = 20 * mb, 8
		b := New(pool)
		var mu sync.Mutex
		var all sync.WaitGroup
		held, peak := 0, 0
		hold := func(n int) {
			mu.Lock()
			defer mu.Unlock()
			held += n
			peak = max(peak, held)
		}
		for seed := range uint64(100) {
			all.Go(func() {
				r, s := rand.New(rand.NewPCG(seed, 1)), b.Open()
				for range steps {
					if err := s.Grow(t.Context(), 4*mb); err != nil {
						t.Error(err)
					}
					hold(4 * mb)
					time.Sleep(time.Duration(r.IntN(10)) * time.Millisecond)
				}
				hold(-steps * 4 * mb)
				s.Close()
			})
		}
		all.Wait()
		if peak > pool+steps*4*mb || b.free != pool || b.lane != nil {
			t.Errorf("the peak was %d MB, and %d MB are free at the end", peak/mb, b.free/mb)
		}
	})
}

// The work in the lane needs a worker, which first has to be rid of its answer to other work.
func TestIdleWorkDoesNotKeepAnAnswerOut(t *testing.T) {
	for size, want := range map[int]error{5 * mb: nil, 500 * mb: ErrBusy} {
		synctest.Test(t, func(t *testing.T) {
			b, began := New(10*mb), time.Now()
			pooled, idle := b.Open(), b.Open()
			if err := errors.Join(pooled.Grow(t.Context(), 9*mb), idle.Grow(t.Context(), size)); err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(time.Second, func() { idle.SetIdle(true) })
			if err := b.Open().Grow(t.Context(), 2*mb); !errors.Is(err, want) || time.Since(began) > 2*time.Second+standstill {
				t.Errorf("beside %d MB: %v after %v", size/mb, err, time.Since(began))
			}
		})
	}
}

func TestWorkThatQueuesTakesTheLaneLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := New(10*mb), time.Now()
		if err := errors.Join(b.Open().Queue(t.Context(), 9*mb), b.Open().Queue(t.Context(), 2*mb)); err != nil || time.Since(began) != Patience/2 {
			t.Errorf("%v after %v", err, time.Since(began))
		}
	})
}
