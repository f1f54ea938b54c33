package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"speedwave/compose/bridge"
	"speedwave/compose/gate"
	"speedwave/compose/internal/jsonfile"
	"speedwave/compose/project"
	"speedwave/compose/role"
	"speedwave/compose/route"
	"speedwave/hub/control"
	"speedwave/workers/plugin"
)

// Where a container finds its mounts.
const (
	ConfigPath = "/config"
	TokensPath = "/tokens"
	keysPath   = "/keys"
	auditPath  = "/audit"
)

var (
	hubLimits    = plugin.Limits{Memory: "2g", CPUs: 4, Pids: 2048}
	proxyLimits  = plugin.Limits{Memory: "1g", CPUs: 2, Pids: 256}
	gateLimits   = plugin.Limits{Memory: "1g", CPUs: 2, Pids: 256}
	workerLimits = plugin.Limits{Memory: "512m", CPUs: 1, Pids: 256}
)

type builder struct {
	Input
	plan     *Plan
	outbound route.Proxy
	hashes   map[project.Key]string

	hub       *Service
	hubConfig control.HubConfig
	hubClient gate.Client
	clients   []gate.Client
	bridged   map[string]bridge.Service
}

func newBuilder(in Input) (*builder, error) {
	outbound, err := in.Project.Outbound()
	b := &builder{Input: in, plan: &Plan{Project: in.Project, Subnets: in.Subnets}, outbound: outbound, bridged: map[string]bridge.Service{}}
	b.exemptPlainHTTP()
	return b, err
}

// Build makes the plan. It changes nothing.
func Build(in Input) (*Plan, error) {
	b, err := newBuilder(in)
	if err != nil {
		return nil, err
	}
	b.hashes = map[project.Key]string{}
	for _, key := range []project.Key{project.ClientToken, project.ApproverToken, project.BridgeToken, project.ProxyPath} {
		value, err := in.Project.Key(key)
		if err != nil {
			return nil, err
		}
		b.hashes[key] = digest([]byte(value))
	}

	b.addHub()
	b.addProxy()
	for _, name := range in.Config.WorkerNames() {
		if err := b.addWorker(name, in.Config.Workers[name]); err != nil {
			return nil, fmt.Errorf("worker %s: %w", name, err)
		}
	}
	if in.State.IsDemo() {
		b.add(Sample, role.Spec{Kind: role.Sample, Listen: loopback(in.State.SamplePort), TokensDir: in.Project.TokensDir("redmine")}, nil)
	}
	if b.contained() {
		b.addGate()
	}

	encoded, err := jsonfile.Encode(b.hubConfig)
	if err != nil {
		return nil, err
	}
	b.hubConfig.Revision = digest(encoded)[:16]
	b.hub.live, b.plan.Revision = b.hubConfig, b.hubConfig.Revision
	for _, service := range b.plan.Services {
		if err := service.seal(); err != nil {
			return nil, err
		}
	}
	return b.plan, nil
}

func (b *builder) contained() bool { return b.Subnets != nil }

// add starts a service: in a container if it has limits and the runtime has containers, else on the host.
func (b *builder) add(name string, spec role.Spec, limits *plugin.Limits) *Service {
	service := &Service{Name: name, Spec: spec, files: map[string][]byte{}}
	b.plan.Services = append(b.plan.Services, service)
	if limits != nil && b.contained() {
		service.Container = &Container{Limits: *limits, Addresses: map[string]netip.Addr{}}
		service.mount(Mount{Source: b.plan.Folder(name), Target: ConfigPath})
		return service
	}
	service.Spec.Supervised = true
	if b.outbound.URL != "" {
		service.Spec.OutboundFile, service.Spec.ProxyExcept = b.Project.OutboundFile(), b.outbound.Except
		service.reads = append(service.reads, b.Project.OutboundFile())
	}
	return service
}

// mount lets the service use a folder, and returns the path under which it sees it.
func (s *Service) mount(m Mount) string {
	if s.Container == nil {
		return m.Source
	}
	s.Container.Mounts = append(s.Container.Mounts, m)
	return m.Target
}

// addCheckpoint adds the hub or the proxy, which both mask and both write to the audit log.
func (b *builder) addCheckpoint(name string, kind role.Kind, limits plugin.Limits, hostPort int) *Service {
	service := b.add(name, role.Spec{Kind: kind, Listen: loopback(hostPort)}, &limits)
	service.Spec.KeyDir = service.mount(Mount{Source: b.Project.KeyDir(), Target: keysPath})
	service.Spec.AuditDir = service.mount(Mount{Source: b.Project.AuditDir(), Target: auditPath, Writable: true})
	service.reads = append(service.reads, b.Project.KeyDir())
	return service
}

func (b *builder) addHub() {
	b.hub = b.addCheckpoint(Hub, role.Hub, hubLimits, b.State.Port)
	b.hubConfig = control.HubConfig{
		Project: b.Project.Name, Policy: b.Config.Policy, PII: b.Config.PII, TimeZone: b.State.TimeZone,
		ClientTokenHash: b.hashes[project.ClientToken], ApproverTokenHash: b.hashes[project.ApproverToken],
	}
	if b.contained() {
		b.hub.Spec.Listen = fmt.Sprintf(":%d", gate.HubPort)
		b.join(b.hub, hubSeat, gateSeat)
		b.hubClient = gate.Client{Name: "the hub", Address: b.address(Hub, hubSeat)}
	}
}

func (b *builder) addProxy() {
	service := b.addCheckpoint(Proxy, role.Proxy, proxyLimits, b.State.ProxyPort)
	service.live = control.ProxyConfig{ProviderURL: b.State.ProviderURL, PathHash: b.hashes[project.ProxyPath], PII: b.Config.PII}
	if b.contained() {
		service.Spec.Listen = fmt.Sprintf(":%d", gate.ProxyPort)
		b.join(service, memberSeat, gateSeat)
		client := gate.Client{Name: "the model proxy", Address: b.address(Proxy, memberSeat)}
		b.allow(&client, Proxy, b.State.ProviderURL)
		b.clients = append(b.clients, client)
	}
}

// addGate comes last, when it is known who may reach what. It adds the bridge if anything needs it.
func (b *builder) addGate() {
	config := gate.Config{
		Project: b.Project.Name, Hub: b.endpoint(Hub, hubSeat, gate.HubPort), Proxy: b.endpoint(Proxy, memberSeat, gate.ProxyPort),
		Edge: b.Subnets[Edge], Clients: append(b.clients, b.hubClient), BridgeTokenHash: b.hashes[project.BridgeToken],
		Proxied: b.outbound.URL != "", ProxyExcept: b.outbound.Except,
	}
	service := b.add(Gate, role.Spec{Kind: role.Gate}, &gateLimits)
	service.Container.Ports = map[int]int{gate.HubPort: b.State.Port, gate.ProxyPort: b.State.ProxyPort, gate.BridgePort: b.State.BridgePort}
	for _, network := range Networks(b.Config) {
		service.Container.Addresses[network] = b.address(network, gateSeat)
		if network != Edge {
			config.Internal = append(config.Internal, b.Subnets[network])
		}
	}
	service.live = config

	if len(b.bridged) > 0 || config.Proxied {
		token := b.Project.KeyFile(project.BridgeToken)
		service := b.add(Bridge, role.Spec{Kind: role.Bridge, Gate: loopback(b.State.BridgePort), TokenFile: token}, nil)
		service.live, service.reads = bridge.Config{Services: b.bridged}, append(service.reads, token)
	}
}

// allow puts URLs and hosts, which are known to be valid, on a client's list.
// One on the user's own machine becomes a service of the bridge for that client alone.
func (b *builder) allow(client *gate.Client, owner string, hosts ...string) {
	for _, host := range hosts {
		pattern, _ := gate.ParsePattern(host)
		if address := string(pattern); pattern.IsLoopback() {
			b.bridge(client, address, owner+"@"+address, bridge.Service{Network: "tcp", Address: address})
		} else if !slices.Contains(client.Allow, pattern) {
			client.Allow = append(client.Allow, pattern)
		}
	}
}

func (b *builder) bridge(client *gate.Client, address, name string, service bridge.Service) {
	if client.Bridged == nil {
		client.Bridged = map[string]string{}
	}
	client.Bridged[address], b.bridged[name] = name, service
}

// exemptPlainHTTP keeps configured http:// URLs away from HTTPS_PROXY, which a tunnel could not tell from its port.
func (b *builder) exemptPlainHTTP() {
	if b.outbound.URL == "" {
		return
	}
	urls := []string{b.State.ProviderURL}
	for _, name := range b.Config.WorkerNames() {
		urls = append(urls, serviceURLs(b.Config.Workers[name])...)
	}
	for _, text := range urls {
		if u, err := url.Parse(text); err == nil && u.Scheme == "http" && !route.IsLoopback(u.Hostname()) {
			b.outbound.Except = strings.TrimPrefix(b.outbound.Except+","+route.Address(u), ",")
		}
	}
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
