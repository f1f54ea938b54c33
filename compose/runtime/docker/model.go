package docker

import (
	"bytes"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"speedwave/compose/plan"
	"speedwave/compose/runtime"
)

// The labels on everything that we create.
const (
	// homeLabel tells apart projects of the same name that share an engine.
	homeLabel = "dev.speedwave.home"
	// roleLabel is the service's name in the plan.
	roleLabel  = "dev.speedwave.service"
	stampLabel = "dev.speedwave.stamp"
)

// noHostAddress keeps the engine's host off an internal network, where containers could otherwise call it.
const noHostAddress = "com.docker.network.bridge.inhibit_ipv4"

// facts are what the model has to know of the engine and of our image on it.
type facts struct {
	// User is the uid:gid that containers run as.
	User    string
	SELinux bool
	CPUs    int

	Image      string
	Entrypoint []string
	// WrapperDir is a folder on the host with our binary, which WrapperEntrypoint starts in a third party's image.
	WrapperDir        string
	WrapperEntrypoint []string
}

// stackName is the name of a project on the engine.
func stackName(project string) string { return "speedwave_" + project }

// serviceName is the name in the compose file of a service of the plan.
func serviceName(service string) string {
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

// model describes the containers and networks as a Compose project. It is the single description of them: the runtime
// starts nothing else, and `docker compose` reads the same from the file.
func (p *wiring) model(engine facts) *types.Project {
	stack := &types.Project{
		Name: stackName(p.Project.Name), WorkingDir: p.Project.Path(), ComposeFiles: []string{p.Project.ComposeFile()},
		Services: types.Services{}, Networks: types.Networks{},
	}
	home := string(p.Project.Home)
	for name, subnet := range p.subnets {
		network := types.NetworkConfig{
			Name: stack.Name + "_" + name, Driver: "bridge", Labels: types.Labels{homeLabel: home},
			Ipam: types.IPAMConfig{Config: []*types.IPAMPool{{Subnet: subnet.String()}}},
		}
		if name != edge {
			network.Internal, network.DriverOpts = true, types.Options{noHostAddress: "true"}
		}
		stack.Networks[name] = network
	}
	for _, service := range p.All {
		if service.Isolated {
			name := serviceName(service.Name)
			config := types.ServiceConfig{Name: name, ContainerName: stack.Name + "_" + name, Restart: types.RestartPolicyUnlessStopped}
			config.ContainerSpec = containerSpec(service, p.addresses[service.Name], engine)
			config.Labels = types.Labels{homeLabel: home, roleLabel: service.Name, stampLabel: service.Stamp}
			for _, port := range slices.Sorted(maps.Keys(p.ports[service.Name])) {
				published := strconv.Itoa(p.ports[service.Name][port])
				config.Ports = append(config.Ports, types.ServicePortConfig{HostIP: "127.0.0.1", Published: published, Target: uint32(port), Protocol: "tcp"})
			}
			if service.Program.Image != "" {
				config.HealthCheck = &types.HealthCheckConfig{Disable: true} // the image's own was written for another entry point
			}
			stack.Services[name] = config
		}
	}
	return stack
}

func containerSpec(service *runtime.Role, addresses map[string]netip.Addr, engine facts) types.ContainerSpec {
	memory := types.UnitBytes(service.Limits.MemoryBytes())
	spec := types.ContainerSpec{
		Image: engine.Image, PullPolicy: types.PullPolicyNever,
		Entrypoint: engine.Entrypoint, Command: []string{"role", string(service.Spec.Kind), runtime.ConfigPath},
		User: engine.User, ReadOnly: true, CapDrop: []string{"ALL"}, SecurityOpt: []string{noNewPrivileges},
		MemLimit: memory, MemSwapLimit: memory, PidsLimit: int64(service.Limits.Pids), CPUS: float32(min(service.Limits.CPUs, float64(engine.CPUs))),
		Logging:  &types.LoggingConfig{Driver: "json-file", Options: types.Options{"max-size": "5m", "max-file": "2"}},
		Networks: map[string]*types.ServiceNetworkConfig{},
	}
	// The image has none of libc's name service modules.
	env := types.Mapping{"GODEBUG": "netdns=go"}
	if zone := service.Spec.TimeZone; zone != "" {
		env["TZ"] = zone
	}
	if service.Name != runtime.Gate {
		// Older engines pass DNS queries out of an internal network, and data can ride on those.
		spec.DNS = []string{"127.0.0.1"}
	}
	mounts := service.Mounts
	if service.Program.Image != "" {
		spec.Image, spec.Entrypoint = service.Program.Image, engine.WrapperEntrypoint
		mounts = append(slices.Clip(mounts), runtime.Mount{Source: engine.WrapperDir, Target: runtime.WrapperPath})
	}
	if service.Adapter.Program != nil {
		spec.Init, spec.Tmpfs, env["HOME"] = new(true), []string{"/tmp:size=128m,mode=1777"}, "/tmp"
	}
	spec.Environment = env.ToMappingWithEquals()
	for network, address := range addresses {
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

// composeFile returns the text of the compose file.
func composeFile(stack *types.Project) ([]byte, error) {
	text, err := stack.MarshalYAML()
	const header = "# Generated by `speedwave up` from speedwave.yml. Edits here are overwritten.\n"
	// Compose would take a $ in a path for a variable.
	return append([]byte(header), bytes.ReplaceAll(text, []byte("$"), []byte("$$"))...), err
}
