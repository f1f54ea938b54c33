package compose

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"speedwave/compose/runtime"
	"speedwave/hub/control"
	"speedwave/workers/wrapper"
)

func TestANewWorkerHasAllItsTimeToStart(t *testing.T) {
	for _, tt := range []struct {
		starting bool
		upAfter  time.Duration
		comesUp  bool
	}{
		{true, wrapper.StartTimeout - time.Second, true},
		{true, time.Hour, false},
		{false, time.Minute, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			refresh := func(context.Context, string) (control.WorkerStatus, error) {
				if time.Since(began) < tt.upAfter {
					return control.WorkerStatus{State: control.Down, Error: "no answer", Starting: tt.starting}, nil
				}
				return control.WorkerStatus{State: control.Up}, nil
			}
			if err := (&change{say: runtime.Silence{}}).awaitRequired(t.Context(), refresh, "crm"); (err == nil) != tt.comesUp {
				t.Errorf("%+v: %v", tt, err)
			}
		})
	}
}

func TestAnInterruptionIsNotBlamedOnTheWorker(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	refresh := func(context.Context, string) (control.WorkerStatus, error) {
		interrupt()
		return control.WorkerStatus{State: control.Down, Error: "connection refused"}, nil
	}
	if err := (&change{say: runtime.Silence{}}).awaitRequired(ctx, refresh, "crm"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNobodyWaitsLongForAWorkerThatLacksItsLogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := awaitWorker(t.Context(), func(context.Context, string) (control.WorkerStatus, error) {
			return control.WorkerStatus{State: control.Down, Error: "not logged in", Lasting: true}, nil
		}, "notes", ownWorkerPatience)
		if err == nil || time.Since(began) > time.Second {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
