package docker

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net"
	"net/netip"
	"slices"

	"github.com/docker/docker/api/types/network"
)

// subnetBits leaves five addresses. The engine's own pools hand out large subnets, and run dry near 30 networks.
const subnetBits = 29

// pools are tried in turn, in case a VPN or the local network covers one.
var pools = []string{"10.251.0.0/16", "172.30.0.0/16", "192.168.224.0/19"}

// subnets returns a subnet for each of the named networks: the one that it has, or a free one.
func (s site) subnets(ctx context.Context, names []string) (map[string]netip.Prefix, error) {
	all, err := s.api.NetworkList(ctx, network.ListOptions{})
	if err != nil {
		return nil, err
	}
	subnets, taken := map[string]netip.Prefix{}, hostSubnets()
	for _, n := range all {
		for _, pool := range n.IPAM.Config {
			if subnet, err := netip.ParsePrefix(pool.Subnet); err == nil {
				taken = append(taken, subnet)
				if name := n.Labels[networkLabel]; n.Labels[projectLabel] == s.name && slices.Contains(names, name) {
					subnets[name] = subnet
				}
			}
		}
	}
	for _, name := range names {
		if _, exists := subnets[name]; !exists {
			if subnets[name], err = freeSubnet(s.project.Path(), taken); err != nil {
				return nil, err
			}
			taken = append(taken, subnets[name])
		}
	}
	return subnets, nil
}

// freeSubnet starts its search at a place that depends on the project, so that two that start together rarely meet.
func freeSubnet(project string, taken []netip.Prefix) (netip.Prefix, error) {
	for _, text := range pools {
		pool := netip.MustParsePrefix(text)
		count, base := uint32(1)<<(subnetBits-pool.Bits()), binary.BigEndian.Uint32(pool.Addr().AsSlice())
		first := crc32.ChecksumIEEE([]byte(project)) % count
		for i := range count {
			address, _ := netip.AddrFromSlice(binary.BigEndian.AppendUint32(nil, base+((first+i)%count)<<(32-subnetBits)))
			if subnet := netip.PrefixFrom(address, subnetBits); !slices.ContainsFunc(taken, subnet.Overlaps) {
				return subnet, nil
			}
		}
	}
	return netip.Prefix{}, errors.New("no private subnet is free; remove unused networks with `docker network prune`")
}

func hostSubnets() []netip.Prefix {
	var subnets []netip.Prefix
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if subnet, err := netip.ParsePrefix(address.String()); err == nil {
			subnets = append(subnets, subnet)
		}
	}
	return subnets
}
