package plan

import (
	"net"
	"net/netip"
	"strconv"

	"speedwave/compose/gate"
	"speedwave/compose/project"
)

// Edge is the one network with a route out. Only the gate is on it.
const Edge = "edge"

// WorkerPort is where a worker's container listens.
const WorkerPort = 41414

// A seat is a fixed place in every subnet, which lets the gate tell its callers apart.
type seat int

const (
	gateSeat seat = iota + 2 // the engine takes the first
	hubSeat
	memberSeat
)

// Networks returns the names of a project's networks in the Docker runtime.
// The hub, the proxy and each worker in a container have one named after them.
func Networks(config project.Config) []string {
	names := []string{Edge, Hub, Proxy}
	for _, name := range config.WorkerNames() {
		if worker := config.Workers[name]; !worker.Direct() && !worker.OnHost() {
			names = append(names, WorkerService(name))
		}
	}
	return names
}

func (b *builder) address(network string, s seat) netip.Addr {
	address := b.Subnets[network].Addr()
	for range s {
		address = address.Next()
	}
	return address
}

func (b *builder) endpoint(network string, s seat, port int) string {
	return net.JoinHostPort(b.address(network, s).String(), strconv.Itoa(port))
}

// join puts a service on its own network, where the gate is its way out and only peer may call it.
func (b *builder) join(service *Service, own, peer seat) {
	service.Container.Addresses[service.Name] = b.address(service.Name, own)
	service.Spec.Peer = b.address(service.Name, peer)
	service.Spec.Gate = b.endpoint(service.Name, gateSeat, gate.EgressPort)
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
