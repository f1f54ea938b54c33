package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"golang.org/x/sync/errgroup"

	"speedwave/compose/internal/gate"
	"speedwave/compose/plan"
	"speedwave/compose/runtime"
)

// Probe holds what the engine really runs to the hardening rules, and has each worker try to call the other containers.
func (r *Runtime) Probe(ctx context.Context) (note string, faults error) {
	s, err := r.site(ctx)
	if err != nil {
		return "", err
	}
	actual, err := s.actual(ctx)
	if err != nil {
		return "", err
	}
	// A blocked address takes seconds to show, so the workers try at the same time.
	names := actual.ServiceNames()
	found := make([]error, len(names))
	var probes errgroup.Group
	probes.SetLimit(12)
	for i, name := range names {
		if from := actual.Services[name]; strings.HasPrefix(from.Labels[roleLabel], plan.WorkerService("")) {
			probes.Go(func() error {
				found[i] = s.probeFrom(ctx, actual, from)
				return nil
			})
		}
	}
	_ = probes.Wait()
	circumstances := s.setting()
	circumstances.unenforced = s.unenforced
	return s.missingLimits(), errors.Join(append(found, checkHardening(actual, circumstances))...)
}

// probeFrom returns an error for each other container that answers a worker.
func (s site) probeFrom(ctx context.Context, actual *types.Project, from types.ServiceConfig) error {
	args := []string{"role", "probe"}
	for _, to := range actual.Services {
		for _, network := range to.Networks {
			for _, port := range []int{gate.HubPort, gate.ProxyPort, workerPort} {
				if to.Name != from.Name && network.Ipv4Address != "" {
					args = append(args, fmt.Sprintf("%s:%d", network.Ipv4Address, port))
				}
			}
		}
	}
	output, err := s.exec(ctx, from.Labels[roleLabel], args...)
	var knocks []runtime.Knock
	if err == nil && json.Unmarshal([]byte(output), &knocks) != nil {
		err = fmt.Errorf("%s cannot be probed: %s", from.ContainerName, strings.TrimSpace(output))
	}
	for _, knock := range knocks {
		if knock.Blocked == "" {
			err = errors.Join(err, fmt.Errorf("%s can reach %s", from.ContainerName, knock.Target))
		}
	}
	return err
}
