package docker

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"speedwave/compose/internal/bridge"
	"speedwave/compose/internal/gate"
	"speedwave/compose/internal/route"
	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source/plugin"
)

// edge is the one network with a route out. Only the gate is on it.
const edge = "edge"

// workerPort is where a worker's container listens.
const workerPort = 41414

var gateLimits = plugin.Limits{Memory: "1g", CPUs: 2, Pids: 256}

// A seat is a fixed place in every subnet, which lets the gate tell its callers apart.
type seat int

const (
	gateSeat seat = iota + 2 // the engine takes the first
	hubSeat
	memberSeat
)

// networkNames returns those of a plan's networks. Each service in a container has one that is named after it.
func networkNames(p plan.Plan) []string {
	names := []string{edge}
	for _, service := range p.Services {
		if !service.OnHost {
			names = append(names, service.Name)
		}
	}
	return names
}

// wiring is the roles with their addresses, and the gate and the bridge that let each reach what the plan says.
type wiring struct {
	*runtime.Roles
	subnets map[string]netip.Prefix
	// addresses are each container's by network, and ports map its own to those on the host's loopback.
	addresses map[string]map[string]netip.Addr
	ports     map[string]map[int]int
	bridged   map[string]bridge.Service
}

// wire places a deployment in subnets, which has one for each of [networkNames].
func wire(d runtime.Deployment, subnets map[string]netip.Prefix) (*wiring, error) {
	roles, err := runtime.Place(d, true)
	if err != nil {
		return nil, err
	}
	w := &wiring{Roles: roles, subnets: subnets, addresses: map[string]map[string]netip.Addr{}, bridged: map[string]bridge.Service{}}
	clients := map[string]*gate.Client{}
	for _, role := range roles.All {
		if role.Isolated {
			clients[role.Name] = w.join(role)
		} else if role.Caller == plan.Hub { // which comes first in the plan
			address, socket := role.Worker+".speedwave.localhost:80", strings.TrimPrefix(role.Via, runtime.UnixPrefix)
			w.bridge(clients[plan.Hub], address, bridge.Service{Network: "unix", Address: socket})
			role.Via = runtime.Outside
		}
	}
	if err := w.addGate(clients); err != nil {
		return nil, err
	}
	return w, w.Seal()
}

// join puts a role on its own network, where only its caller may connect. It returns what the gate has to know of it.
func (w *wiring) join(role *runtime.Role) *gate.Client {
	own, peer := memberSeat, gateSeat
	client := &gate.Client{Name: "the " + role.Name}
	port := map[string]int{plan.Hub: gate.HubPort, plan.Proxy: gate.ProxyPort}[role.Name]
	if role.Name == plan.Hub {
		own = hubSeat
	} else if role.Caller == plan.Hub {
		peer, port, client.Name, client.Worker = hubSeat, workerPort, role.Worker, true
		w.seat(plan.Hub, role.Name, hubSeat)
		role.URL, role.Via = "http://"+w.endpoint(role.Name, own, port)+"/mcp", ""
	}
	client.Address = w.seat(role.Name, role.Name, own)
	role.Spec.Listen, role.Spec.Peer = fmt.Sprintf(":%d", port), w.address(role.Name, peer)
	role.Spec.Gate = w.endpoint(role.Name, gateSeat, gate.EgressPort)
	for _, host := range role.Reaches {
		pattern, _ := route.ParsePattern(host) // the config has been checked
		if pattern.IsLoopback() {
			w.bridge(client, string(pattern), bridge.Service{Network: "tcp", Address: string(pattern)})
			if role.Adapter.Program != nil {
				role.Spec.Loopback = append(role.Spec.Loopback, string(pattern))
			}
		} else if !slices.Contains(client.Allow, pattern) {
			client.Allow = append(client.Allow, pattern)
		}
	}
	return client
}

// bridge makes something on the user's machine a service of the bridge, for one client alone.
func (w *wiring) bridge(client *gate.Client, address string, service bridge.Service) {
	if client.Bridged == nil {
		client.Bridged = map[string]string{}
	}
	name := client.Name + "@" + address
	client.Bridged[address], w.bridged[name] = name, service
}

// addGate comes last, when it is known who may reach what. It adds the bridge if anything needs it.
func (w *wiring) addGate(clients map[string]*gate.Client) error {
	bridgeHash, bridgeErr := w.Hash(project.BridgeToken)
	clientHash, clientErr := w.Hash(project.ClientToken)
	config := gate.Config{
		Project: w.Project.Name, Edge: w.subnets[edge], BridgeTokenHash: bridgeHash, ClientTokenHash: clientHash,
		Hub: w.endpoint(plan.Hub, hubSeat, gate.HubPort), Proxy: w.endpoint(plan.Proxy, memberSeat, gate.ProxyPort),
		Proxied: w.Outbound.URL != "", ProxyExcept: w.Outbound.Except,
	}
	for _, network := range networkNames(w.Plan) {
		if w.seat(runtime.Gate, network, gateSeat); network != edge {
			config.Internal, config.Clients = append(config.Internal, w.subnets[network]), append(config.Clients, *clients[network])
		}
	}
	w.Add(plan.Service{Name: runtime.Gate, Kind: runtime.Gate, Limits: gateLimits, Stores: []plan.Store{plan.Egress}}, true).Live = config
	w.ports = map[string]map[int]int{runtime.Gate: {
		gate.HubPort: w.Port(plan.Hub), gate.ProxyPort: w.Port(plan.Proxy), gate.BridgePort: w.State.BridgePort,
	}}
	if len(w.bridged) > 0 || config.Proxied {
		role := w.Add(plan.Service{Name: runtime.Bridge, Kind: runtime.Bridge}, false)
		role.Spec.Gate, role.Spec.TokenFile = runtime.Loopback(w.State.BridgePort), w.Project.KeyFile(project.BridgeToken)
		role.Live = bridge.Config{Services: w.bridged}
		role.RestartWith(role.Spec.TokenFile)
	}
	return cmp.Or(bridgeErr, clientErr)
}

// seat puts a container on a network, and returns its address there.
func (w *wiring) seat(service, network string, s seat) netip.Addr {
	if w.addresses[service] == nil {
		w.addresses[service] = map[string]netip.Addr{}
	}
	w.addresses[service][network] = w.address(network, s)
	return w.address(network, s)
}

func (w *wiring) address(network string, s seat) netip.Addr {
	address := w.subnets[network].Addr()
	for range s {
		address = address.Next()
	}
	return address
}

func (w *wiring) endpoint(network string, s seat, port int) string {
	return fmt.Sprintf("%s:%d", w.address(network, s), port)
}
