// Command soak runs many scripts through a project of its own while it kills the
// project's parts in turn, and then checks that nothing was lost, repeated,
// disclosed or leaked. docs/benchmarks.md describes the run and its checks.
//
//	go run ./scripts/soak
//	scripts/with-engine go run ./scripts/soak -runtime docker
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"speedwave/compose/runtime/local"
	"speedwave/scripts/internal/rig"
)

type options struct {
	runtime                   string
	clients, scripts, largeMB int
	// pause is the time from a recovery to the next kill, and rest the idle time before a measurement.
	pause, rest time.Duration
	// spareMB is how much memory a service may gain, since Go gives it back in its own time.
	spareMB  float64
	progress io.Writer
}

func main() {
	o := options{progress: os.Stderr}
	flag.StringVar(&o.runtime, "runtime", local.Name, "local or docker")
	flag.IntVar(&o.clients, "clients", 16, "how many clients run scripts at once")
	flag.IntVar(&o.scripts, "scripts", 100_000, "how many scripts they run at least")
	flag.IntVar(&o.largeMB, "large-mb", 20, "the size of the large arguments and results that all clients send at once")
	flag.DurationVar(&o.pause, "pause", 2*time.Second, "the time from a recovery to the next kill")
	flag.DurationVar(&o.rest, "rest", 65*time.Second, "the idle time before each measurement; the default outlasts idle connections")
	flag.Float64Var(&o.spareMB, "spare-mb", 8, "how many MB of memory a service may gain")
	limit := flag.Duration("limit", 45*time.Minute, "the time after which the run is stopped, and fails")
	flag.Parse()
	if flag.NArg() > 0 || o.clients < 1 || o.scripts < 1 {
		fmt.Fprintln(os.Stderr, "soak takes no arguments, and -clients and -scripts must be at least 1; see -help")
		os.Exit(2)
	}
	if err := run(o, *limit); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func run(o options, limit time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the limit of %v is over; raise -limit or lower -scripts", limit))
	defer cancel()
	r, err := rig.New(ctx)
	if err != nil {
		return err
	}
	s, err := start(ctx, r, o)
	if err == nil {
		err = s.endure(ctx)
	}
	if err == nil {
		err = report(os.Stdout, s.judge(ctx))
	}
	if err != nil {
		return errors.Join(context.Cause(ctx), fmt.Errorf("%w\nThe project's files and logs stay in %s", err, r.Dir), r.Stop())
	}
	return r.Close()
}

// report prints each verdict, and fails if any does.
func report(w io.Writer, verdicts []verdict) error {
	const shown = 10
	var failed []string
	for _, v := range verdicts {
		mark := "ok  "
		if len(v.faults) > 0 {
			mark, failed = "FAIL", append(failed, v.check)
		}
		fmt.Fprintf(w, "%s %-10s %s\n", mark, v.check, v.summary)
		for _, fault := range v.faults[:min(shown, len(v.faults))] {
			fmt.Fprintln(w, "       -", fault)
		}
		if len(v.faults) > shown {
			fmt.Fprintf(w, "       - and %d more\n", len(v.faults)-shown)
		}
	}
	if failed != nil {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return nil
}
