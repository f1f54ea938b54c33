package docker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"

	"speedwave/compose/runtime"
)

// errRace means that the engine changed under apply: another project took a subnet
// just now, or a request of an interrupted run came through late. Planning again mends it.
var errRace = errors.New("the engine changed meanwhile")

// apply makes the engine match the model, and returns the plan's names of the
// services that it started. A running container whose configuration is as wanted
// stays, and joins or leaves networks live. announce gets those names beforehand.
func (s site) apply(ctx context.Context, want *types.Project, announce func(services []string)) (started []string, err error) {
	containers, err := s.containers(ctx)
	if err != nil {
		return nil, err
	}
	networks, err := s.networks(ctx)
	if err != nil {
		return nil, err
	}
	networks, twins := splitTwins(networks, want.Networks)

	kept := map[string]container.Summary{}
	var stale []container.Summary
	for _, c := range containers {
		service, wanted := want.Services[c.Labels[serviceLabel]]
		// An agent's container is in use, unless its command was killed before it could start it.
		unstarted := c.State == container.StateCreated && time.Since(time.Unix(c.Created, 0)) > time.Minute
		inUse := c.Labels[roleLabel] == runtime.Agent && !unstarted
		if wanted && c.State == container.StateRunning && c.Labels[hashLabel] == configHash(service) && !isOnAny(c, twins) {
			kept[service.Name] = c
		} else if !inUse {
			stale = append(stale, c)
		}
	}
	for _, name := range want.ServiceNames() {
		if _, stays := kept[name]; !stays {
			started = append(started, want.Services[name].Labels[roleLabel])
		}
	}
	if len(started) > 0 {
		announce(started)
	}

	if err := each(ctx, stale, func(ctx context.Context, c container.Summary) error { return s.remove(ctx, c.ID) }); err != nil {
		return nil, err
	}
	if err := each(ctx, twins, s.removeNetwork); err != nil {
		return nil, err
	}

	// Each container waits only for its own networks.
	ready := map[string]func() error{}
	for name, config := range want.Networks {
		ready[name] = sync.OnceValue(func() error { return s.ensureNetwork(context.WithoutCancel(ctx), networks, name, config) })
	}
	err = each(ctx, want.ServiceNames(), func(ctx context.Context, name string) error {
		service := want.Services[name]
		if err := each(ctx, slices.Collect(maps.Keys(service.Networks)), func(_ context.Context, network string) error { return ready[network]() }); err != nil {
			return err
		}
		if c, stays := kept[name]; stays {
			return s.rewire(ctx, want, service, c.ID, c.NetworkSettings.Networks)
		}
		return s.start(ctx, want, service)
	})
	if err != nil {
		now, _ := s.networks(ctx) // without them, the error stands as it is
		if _, twins := splitTwins(now, want.Networks); twins != nil {
			err = fmt.Errorf("%w: %w", errRace, err)
		}
		return nil, err
	}
	s.dropOldImages(ctx, stale)
	return started, each(ctx, networks, func(ctx context.Context, n network.Summary) error {
		if _, wanted := want.Networks[n.Labels[networkLabel]]; wanted {
			return nil
		}
		return s.removeNetwork(ctx, n)
	})
}

func (s site) start(ctx context.Context, want *types.Project, service types.ServiceConfig) error {
	// Older engines take one network at creation. The gate's first is the edge, on which its ports are published.
	first := slices.Min(slices.Collect(maps.Keys(service.Networks)))
	joined := map[string]*network.EndpointSettings{want.Networks[first].Name: endpoint(service.Networks[first])}
	config, hostConfig := s.translate(want, service)
	hostConfig.NetworkMode = container.NetworkMode(want.Networks[first].Name)
	created, err := s.api.ContainerCreate(ctx, config, hostConfig, &network.NetworkingConfig{EndpointsConfig: joined}, nil, service.ContainerName)
	if errdefs.IsConflict(err) {
		err = fmt.Errorf("%w: %w", errRace, err)
	}
	if err == nil {
		err = s.rewire(ctx, want, service, created.ID, joined)
	}
	if err == nil {
		err = s.api.ContainerStart(ctx, created.ID, container.StartOptions{})
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w", service.ContainerName, err)
	}
	return nil
}

// rewire puts a container on exactly the networks of its service.
func (s site) rewire(ctx context.Context, want *types.Project, service types.ServiceConfig, id string, joined map[string]*network.EndpointSettings) error {
	surplus := maps.Clone(joined)
	for name, config := range service.Networks {
		engineName := want.Networks[name].Name
		if _, has := surplus[engineName]; has {
			delete(surplus, engineName)
		} else if err := s.api.NetworkConnect(ctx, engineName, id, endpoint(config)); err != nil {
			return fmt.Errorf("connecting %s to %s: %w", service.ContainerName, engineName, err)
		}
	}
	for name := range surplus {
		if err := ignoreGone(s.api.NetworkDisconnect(ctx, name, id, true)); err != nil {
			return fmt.Errorf("disconnecting %s from %s: %w", service.ContainerName, name, err)
		}
	}
	return nil
}

func endpoint(config *types.ServiceNetworkConfig) *network.EndpointSettings {
	return &network.EndpointSettings{IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: config.Ipv4Address}}
}

// dropOldImages removes the images of earlier releases. The engine keeps one that any container still uses.
func (s site) dropOldImages(ctx context.Context, removed []container.Summary) {
	for _, c := range removed {
		if strings.HasPrefix(c.Image, "speedwave:") {
			_, _ = s.api.ImageRemove(ctx, c.Image, image.RemoveOptions{})
		}
	}
}
