package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"speedwave/compose/plan"
	"speedwave/hub/mcpwire"
	"speedwave/scripts/internal/rig"
)

const (
	// spareDescriptors is how many a service may gain, as a connection or two come and go.
	spareDescriptors = 4
	// widest is as many calls as a script can have in flight.
	widest = 128
	// settleLimit outlasts idle connections, and the two minutes after which an idle Go program collects.
	settleLimit = 3 * time.Minute
)

// footprint is what the idle project holds.
type footprint struct {
	services   map[string]rig.Usage
	containers int
}

// atRest measures the idle project. If that has grown past an earlier footprint, it gets some time to shrink.
func (s *soak) atRest(ctx context.Context, earlier *footprint) (now footprint, err error) {
	// This fills the pools of connections, which would otherwise be as full as chance has left them.
	if err := s.callAll(ctx, widest); err != nil {
		return now, err
	}
	mcpwire.Pause(ctx, s.rest)
	var grown []string
	err = retry(ctx, settleLimit, func(ctx context.Context) (err error) {
		if now, err = s.measure(ctx); err != nil {
			return err
		}
		if earlier == nil {
			if hubAndOneChild := 2; now.services[plan.Hub].Processes > hubAndOneChild {
				return errors.New("the idle hub keeps more than one sandbox child")
			}
			return nil
		}
		was := len(grown)
		if grown = now.growthSince(*earlier, s.spareMB); grown == nil {
			return nil
		}
		if len(grown) != was {
			fmt.Fprintln(s.progress, "waiting for these to shrink:", strings.Join(grown, "; "))
		}
		return errGrown
	})
	if errors.Is(err, errGrown) {
		return now, ctx.Err() // the verdict says what has grown
	}
	return now, err
}

var errGrown = errors.New("the project has grown")

func (s *soak) measure(ctx context.Context) (footprint, error) {
	census, err := s.stack.Census(ctx)
	now := footprint{services: map[string]rig.Usage{}, containers: census.Containers}
	for service := range census.Services {
		if now.services[service], err = census.Usage(service); err != nil {
			break
		}
	}
	return now, err
}

func (f footprint) growthSince(earlier footprint, spareMB float64) (growth []string) {
	if f.containers > earlier.containers {
		growth = append(growth, fmt.Sprintf("containers: %d, then %d", earlier.containers, f.containers))
	}
	for _, service := range slices.Sorted(maps.Keys(f.services)) {
		was, is := earlier.services[service], f.services[service]
		if is.Processes > was.Processes {
			growth = append(growth, fmt.Sprintf("processes of %s: %d, then %d", service, was.Processes, is.Processes))
		}
		if is.Descriptors > was.Descriptors+spareDescriptors {
			growth = append(growth, fmt.Sprintf("descriptors of %s: %d, then %d", service, was.Descriptors, is.Descriptors))
		}
		if megabytes(is.Anonymous) > megabytes(was.Anonymous)+spareMB {
			growth = append(growth, fmt.Sprintf("memory of %s: %.1f MB, then %.1f MB", service, megabytes(was.Anonymous), megabytes(is.Anonymous)))
		}
	}
	return growth
}

func (f footprint) String() string {
	var total rig.Usage
	for _, usage := range f.services {
		total.Processes += usage.Processes
		total.Descriptors += usage.Descriptors
		total.Anonymous += usage.Anonymous
	}
	return fmt.Sprintf("%.1f MB (hub %.1f), %d descriptors, %d processes, %d containers",
		megabytes(total.Anonymous), megabytes(f.services[plan.Hub].Anonymous), total.Descriptors, total.Processes, f.containers)
}

func megabytes(bytes uint64) float64 { return float64(bytes) / 1e6 }
