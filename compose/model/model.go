// Package model describes a plan's containers as a Compose project, and checks
// that description against the hardening rules. The file that it writes is the
// single description of the stack: the Docker runtime starts nothing else, and
// `docker compose` reads the same stack from it.
package model

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"speedwave/compose/plan"
)

// The labels on everything that we create.
const (
	// HomeLabel tells apart projects of the same name that share an engine.
	HomeLabel = "dev.speedwave.home"
	// ServiceLabel is the service's name in the plan.
	ServiceLabel = "dev.speedwave.service"
	stampLabel   = "dev.speedwave.stamp"
)

// NoHostAddress keeps the engine's host off an internal network, where containers could otherwise call it.
const NoHostAddress = "com.docker.network.bridge.inhibit_ipv4"

// WrapperPath is where our binary is mounted in a third party's image.
const WrapperPath = "/.speedwave"

// Engine is what the model has to know of the engine and of our image on it.
type Engine struct {
	// User is the uid:gid that containers run as.
	User    string
	SELinux bool
	CPUs    int

	Image      string
	Entrypoint []string
	// WrapperDir is a folder on the host with our binary, which WrapperEntrypoint starts from WrapperPath.
	WrapperDir        string
	WrapperEntrypoint []string
}

// Name is the name of a project's stack on the engine.
func Name(project string) string { return "speedwave_" + project }

// ServiceName is the name in the compose file of a service of the plan.
func ServiceName(service string) string {
	if service == plan.Hub {
		return "mcp_hub"
	}
	if worker, isWorker := strings.CutPrefix(service, plan.WorkerService("")); isWorker {
		if worker == plan.Hub {
			return "mcp_hub_worker"
		}
		return "mcp_" + worker
	}
	return service
}

// Build describes the containers and networks of a plan.
func Build(p *plan.Plan, engine Engine) *types.Project {
	stack := &types.Project{
		Name: Name(p.Project.Name), WorkingDir: p.Project.Path(), ComposeFiles: []string{p.Project.ComposeFile()},
		Services: types.Services{}, Networks: types.Networks{},
	}
	home := string(p.Project.Home)
	for name, subnet := range p.Subnets {
		network := types.NetworkConfig{
			Name: stack.Name + "_" + name, Driver: "bridge", Labels: types.Labels{HomeLabel: home},
			Ipam: types.IPAMConfig{Config: []*types.IPAMPool{{Subnet: subnet.String()}}},
		}
		if name != plan.Edge {
			network.Internal, network.DriverOpts = true, types.Options{NoHostAddress: "true"}
		}
		stack.Networks[name] = network
	}
	for _, service := range p.Services {
		if service.Container != nil {
			name := ServiceName(service.Name)
			config := types.ServiceConfig{Name: name, ContainerName: stack.Name + "_" + name, Restart: types.RestartPolicyUnlessStopped}
			config.ContainerSpec = container(service, engine)
			config.Labels = types.Labels{HomeLabel: home, ServiceLabel: service.Name, stampLabel: service.Stamp}
			for _, port := range slices.Sorted(maps.Keys(service.Container.Ports)) {
				published := strconv.Itoa(service.Container.Ports[port])
				config.Ports = append(config.Ports, types.ServicePortConfig{HostIP: "127.0.0.1", Published: published, Target: uint32(port), Protocol: "tcp"})
			}
			if service.Container.Image != "" {
				config.HealthCheck = &types.HealthCheckConfig{Disable: true} // the image's own was written for another entry point
			}
			stack.Services[name] = config
		}
	}
	return stack
}

func container(service *plan.Service, engine Engine) types.ContainerSpec {
	c := service.Container
	memory := types.UnitBytes(c.Limits.MemoryBytes())
	spec := types.ContainerSpec{
		Image: engine.Image, PullPolicy: types.PullPolicyNever,
		Entrypoint: engine.Entrypoint, Command: []string{"role", string(service.Spec.Kind), plan.ConfigPath},
		User: engine.User, ReadOnly: true, CapDrop: []string{"ALL"}, SecurityOpt: []string{noNewPrivileges},
		MemLimit: memory, MemSwapLimit: memory, PidsLimit: int64(c.Limits.Pids), CPUS: float32(min(c.Limits.CPUs, float64(engine.CPUs))),
		Logging:  &types.LoggingConfig{Driver: "json-file", Options: types.Options{"max-size": "5m", "max-file": "2"}},
		Networks: map[string]*types.ServiceNetworkConfig{},
	}
	// The image has none of libc's name service modules.
	env := types.Mapping{"GODEBUG": "netdns=go"}
	if zone := service.Spec.TimeZone; zone != "" {
		env["TZ"] = zone
	}
	if service.Name != plan.Gate {
		// Older engines pass DNS queries out of an internal network, and data can ride on those.
		spec.DNS = []string{"127.0.0.1"}
	}
	mounts := c.Mounts
	if c.Image != "" {
		spec.Image, spec.Entrypoint = c.Image, engine.WrapperEntrypoint
		mounts = append(slices.Clip(mounts), plan.Mount{Source: engine.WrapperDir, Target: WrapperPath})
	}
	if len(service.Spec.Worker.Command) > 0 {
		spec.Init, spec.Tmpfs, env["HOME"] = new(true), []string{"/tmp:size=128m,mode=1777"}, "/tmp"
	}
	spec.Environment = env.ToMappingWithEquals()
	for network, address := range c.Addresses {
		spec.Networks[network] = &types.ServiceNetworkConfig{Ipv4Address: address.String()}
	}
	for _, mount := range mounts {
		volume := types.ServiceVolumeConfig{Type: types.VolumeTypeBind, Source: mount.Source, Target: mount.Target, ReadOnly: !mount.Writable}
		if engine.SELinux && !mount.Lent {
			volume.Bind = &types.ServiceVolumeBind{SELinux: types.SELinuxShared, CreateHostPath: true}
		}
		spec.Volumes = append(spec.Volumes, volume)
	}
	return spec
}

// File returns the text of the compose file.
func File(stack *types.Project) ([]byte, error) {
	text, err := stack.MarshalYAML()
	const header = "# Generated by `speedwave up` from speedwave.yml. Edits here are overwritten.\n"
	// Compose would take a $ in a path for a variable.
	return append([]byte(header), bytes.ReplaceAll(text, []byte("$"), []byte("$$"))...), err
}
