package docker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
)

// ensureNetwork creates a network unless it is among those found.
func (s site) ensureNetwork(ctx context.Context, found []network.Summary, name string, config types.NetworkConfig) error {
	switch at := slices.IndexFunc(found, func(n network.Summary) bool { return n.Name == config.Name }); {
	case at < 0:
		return s.createNetwork(ctx, name, config)
	case !hasSubnet(found[at], config):
		return fmt.Errorf("%w: network %s has another subnet", errRace, config.Name)
	}
	return nil
}

func (s site) createNetwork(ctx context.Context, name string, config types.NetworkConfig) error {
	labels := map[string]string{projectLabel: s.name, networkLabel: name}
	maps.Copy(labels, config.Labels)
	created, err := s.api.NetworkCreate(ctx, config.Name, network.CreateOptions{
		Driver: config.Driver, Internal: config.Internal, Options: config.DriverOpts, Labels: labels, EnableIPv6: new(false),
		IPAM: &network.IPAM{Config: []network.IPAMConfig{{Subnet: config.Ipam.Config[0].Subnet}}},
	})
	if created.Warning != "" { // Podman drops the option that keeps the host off the network
		s.say.Warn("the engine changed network %s, so workers may reach this machine: %s", config.Name, created.Warning)
	}
	if err != nil && (errdefs.IsConflict(err) || strings.Contains(err.Error(), "overlap")) {
		return fmt.Errorf("%w: network %s: %w", errRace, config.Name, err)
	}
	if err != nil {
		return fmt.Errorf("creating network %s: %w", config.Name, err)
	}
	return nil
}

func (s site) removeNetwork(ctx context.Context, n network.Summary) error {
	return ignoreGone(s.api.NetworkRemove(ctx, n.ID))
}

func hasSubnet(n network.Summary, config types.NetworkConfig) bool {
	return slices.ContainsFunc(n.IPAM.Config, func(pool network.IPAMConfig) bool { return pool.Subnet == config.Ipam.Config[0].Subnet })
}

// splitTwins sets apart each network that has the name of a wanted one, but not its subnet. Engines before 25 let
// two requests for one name both succeed, as those of an interrupted run and the next, and then cannot use the name.
func splitTwins(found []network.Summary, want types.Networks) (rest, twins []network.Summary) {
	for _, n := range found {
		config, wanted := want[n.Labels[networkLabel]]
		hasNamesake := slices.ContainsFunc(found, func(other network.Summary) bool { return other.Name == n.Name && other.ID != n.ID })
		if wanted && hasNamesake && !hasSubnet(n, config) {
			twins = append(twins, n)
		} else {
			rest = append(rest, n)
		}
	}
	return rest, twins
}

func isOnAny(c container.Summary, networks []network.Summary) bool {
	return slices.ContainsFunc(networks, func(n network.Summary) bool {
		joined := c.NetworkSettings.Networks[n.Name]
		return joined != nil && joined.NetworkID == n.ID
	})
}
