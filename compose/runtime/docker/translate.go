package docker

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/go-connections/nat"
)

// configHash leaves out the networks, which change without a restart.
func configHash(service types.ServiceConfig) string {
	service.Networks = nil
	encoded, _ := json.Marshal(service) // plain data, which always encodes
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// translate gives the engine's form of the fields that our model uses.
func (e *engine) translate(stack *types.Project, service types.ServiceConfig) (*container.Config, *container.HostConfig) {
	config := &container.Config{
		Image: service.Image, User: service.User, Entrypoint: []string(service.Entrypoint), Cmd: []string(service.Command),
		Env: service.Environment.ToMapping().Values(), ExposedPorts: nat.PortSet{}, StopSignal: "SIGTERM",
		Labels: map[string]string{
			projectLabel: stack.Name, serviceLabel: service.Name, hashLabel: configHash(service),
			"com.docker.compose.container-number":     "1",
			"com.docker.compose.oneoff":               "False",
			"com.docker.compose.project.working_dir":  stack.WorkingDir,
			"com.docker.compose.project.config_files": strings.Join(stack.ComposeFiles, ","),
		},
	}
	maps.Copy(config.Labels, service.Labels)
	if service.HealthCheck != nil && service.HealthCheck.Disable {
		config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	}
	host := &container.HostConfig{
		ReadonlyRootfs: service.ReadOnly, CapDrop: service.CapDrop, SecurityOpt: service.SecurityOpt, Init: service.Init, DNS: service.DNS,
		RestartPolicy: container.RestartPolicy{Name: container.RestartPolicyMode(service.Restart)},
		LogConfig:     container.LogConfig{Type: service.Logging.Driver, Config: service.Logging.Options},
		PortBindings:  nat.PortMap{}, Tmpfs: map[string]string{},
		Resources: container.Resources{
			Memory: int64(service.MemLimit), MemorySwap: int64(service.MemSwapLimit), PidsLimit: &service.PidsLimit,
			NanoCPUs: int64(math.Round(float64(service.CPUS)*1e3)) * 1e6,
		},
	}
	if e.unenforced.CPU {
		host.NanoCPUs = 0 // the engine drops other limits that it lacks, but fails on this one
	}
	for _, port := range service.Ports {
		inside := nat.Port(fmt.Sprintf("%d/%s", port.Target, port.Protocol))
		config.ExposedPorts[inside] = struct{}{}
		host.PortBindings[inside] = []nat.PortBinding{{HostIP: port.HostIP, HostPort: port.Published}}
	}
	for _, entry := range service.Tmpfs {
		path, options, _ := strings.Cut(entry, ":")
		host.Tmpfs[path] = options
	}
	for _, volume := range service.Volumes {
		if volume.Bind != nil && volume.Bind.SELinux != "" {
			host.Binds = append(host.Binds, volume.String()) // only the short form can ask for a label
		} else {
			host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: volume.Source, Target: volume.Target, ReadOnly: volume.ReadOnly})
		}
	}
	return config, host
}

// actual describes what the engine really runs, so that the hardening rules can judge that too.
func (s site) actual(ctx context.Context) (*types.Project, error) {
	containers, err := s.containers(ctx)
	if err != nil {
		return nil, err
	}
	networks, err := s.api.NetworkList(ctx, network.ListOptions{})
	if err != nil {
		return nil, err
	}
	actual := &types.Project{Name: s.name, Services: types.Services{}, Networks: types.Networks{}}
	for _, n := range networks {
		actual.Networks[n.Name] = types.NetworkConfig{Name: n.Name, Internal: n.Internal, DriverOpts: n.Options}
	}
	for _, c := range containers {
		found, err := s.api.ContainerInspect(ctx, c.ID)
		if err != nil {
			return nil, err
		}
		service := describe(found)
		actual.Services[service.Name] = service
	}
	return actual, nil
}

func describe(c container.InspectResponse) types.ServiceConfig {
	host := c.HostConfig
	service := types.ServiceConfig{Name: c.Config.Labels[serviceLabel], ContainerName: strings.TrimPrefix(c.Name, "/"), Restart: string(host.RestartPolicy.Name)}
	service.ContainerSpec = types.ContainerSpec{
		Labels: c.Config.Labels, User: c.Config.User, ReadOnly: host.ReadonlyRootfs, Privileged: host.Privileged,
		CapAdd: host.CapAdd, CapDrop: host.CapDrop, SecurityOpt: host.SecurityOpt,
		MemLimit: types.UnitBytes(host.Memory), CPUS: float32(host.NanoCPUs) / 1e9,
		NetworkMode: string(host.NetworkMode), Pid: string(host.PidMode), Ipc: string(host.IpcMode),
		Logging:  &types.LoggingConfig{Driver: host.LogConfig.Type, Options: host.LogConfig.Config},
		Networks: map[string]*types.ServiceNetworkConfig{},
	}
	if host.PidsLimit != nil {
		service.PidsLimit = *host.PidsLimit
	}
	for _, device := range host.Devices {
		service.Devices = append(service.Devices, types.DeviceMapping{Source: device.PathOnHost})
	}
	for _, bindings := range host.PortBindings {
		for _, binding := range bindings {
			service.Ports = append(service.Ports, types.ServicePortConfig{HostIP: binding.HostIP, Published: binding.HostPort})
		}
	}
	for _, m := range c.Mounts {
		source := strings.TrimPrefix(m.Source, "/host_mnt") // how Docker Desktop's machine sees the host
		service.Volumes = append(service.Volumes, types.ServiceVolumeConfig{Type: string(m.Type), Source: source, Target: m.Destination, ReadOnly: !m.RW})
	}
	for name, joined := range c.NetworkSettings.Networks {
		service.Networks[name] = &types.ServiceNetworkConfig{Ipv4Address: joined.IPAddress}
	}
	delete(service.Networks, none)
	return service
}
