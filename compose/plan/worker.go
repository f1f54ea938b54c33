package plan

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"speedwave/compose/bridge"
	"speedwave/compose/gate"
	"speedwave/compose/project"
	"speedwave/compose/role"
	"speedwave/hub/control"
	"speedwave/workers/kit"
	"speedwave/workers/plugin"
)

// Trial returns the role of one worker as it would run on the host, to try it outside the stack.
func Trial(in Input, name string) (role.Spec, error) {
	in.Subnets = nil
	b, err := newBuilder(in)
	if err != nil {
		return role.Spec{}, err
	}
	service, err := b.workerService(name, in.Config.Workers[name])
	if err != nil {
		return role.Spec{}, err
	}
	return service.Spec, nil
}

// addWorker adds a worker's services, and tells the hub how to reach it.
func (b *builder) addWorker(name string, worker project.Worker) error {
	if err := CheckSecrets(b.Project, name, worker); err != nil {
		return err
	}
	entry := control.Worker{Name: name, URL: worker.URL, Via: role.Outside, ReadOnly: worker.ReadOnly}
	if worker.Source() != project.Builtin {
		pins, err := b.Project.Pins(name)
		if err != nil {
			return err
		}
		entry.Pinned, entry.Pins = pins != nil, map[string]string{}
		for tool, pin := range pins {
			entry.Pins[tool] = pin.Fingerprint
		}
	}

	if worker.Direct() {
		b.allow(&b.hubClient, name, worker.URL)
	} else {
		service, err := b.workerService(name, worker)
		if err != nil {
			return err
		}
		entry.URL, entry.Via = b.connect(service, name, worker)
		entry.Own = true
	}
	if worker.OAuth {
		b.add(RefreshService(name), role.Spec{Kind: role.Refresher, Name: name, TokensDir: b.Project.TokensDir(name)}, nil)
	}
	b.hubConfig.Workers = append(b.hubConfig.Workers, entry)
	return nil
}

// connect has a worker's service listen where only the hub can call it, and returns the hub's way there.
func (b *builder) connect(service *Service, name string, worker project.Worker) (url, via string) {
	if service.Container != nil {
		service.Spec.Listen = fmt.Sprintf(":%d", WorkerPort)
		b.join(service, memberSeat, hubSeat)
		b.hub.Container.Addresses[service.Name] = b.address(service.Name, hubSeat)
		client := gate.Client{Name: name, Worker: true, Address: b.address(service.Name, memberSeat)}
		b.allow(&client, name, Hosts(worker)...)
		b.clients = append(b.clients, client)
		return "http://" + b.endpoint(service.Name, memberSeat, WorkerPort) + "/mcp", ""
	}
	socket, host := name+".sock", name+".speedwave.localhost"
	service.Spec.Listen = role.UnixPrefix + socket
	if !b.contained() {
		return "http://" + host + "/mcp", service.Spec.Listen
	}
	b.bridge(&b.hubClient, host+":80", name, bridge.Service{Network: "unix", Address: socket})
	return "http://" + host + "/mcp", role.Outside
}

func (b *builder) workerService(name string, worker project.Worker) (*Service, error) {
	limits := &plugin.Limits{
		Memory: cmp.Or(worker.Limits.Memory, workerLimits.Memory),
		CPUs:   cmp.Or(worker.Limits.CPUs, workerLimits.CPUs),
		Pids:   cmp.Or(worker.Limits.Pids, workerLimits.Pids),
	}
	if worker.OnHost() {
		limits = nil
	}
	// The role gets only what it uses, so that a change to the rest does not restart it.
	service := b.add(WorkerService(name), role.Spec{Kind: role.Wrapper, Name: name, Worker: project.Worker{
		Type: worker.Type, URL: worker.URL, OAuth: worker.OAuth, Secrets: worker.Secrets, Settings: maps.Clone(worker.Settings),
		Command: worker.Command, Dir: worker.Dir, Port: worker.Port, Path: worker.Path,
	}}, limits)
	service.Spec.TokensDir = service.mount(Mount{Source: b.Project.TokensDir(name), Target: TokensPath})

	if worker.Source() == project.Remote {
		service.Spec.Kind = role.Remote // which reads its credentials for each request
		return service, nil
	}
	service.Spec.TimeZone = b.State.TimeZone
	service.reads = append(service.reads, b.Project.TokensDir(name))
	if definition, builtin := worker.Definition(); builtin {
		service.Spec.Kind = role.Builtin
		if definition.OnHost {
			service.Spec.DataDir = b.Project.DataDir(name)
		}
		return service, service.carryFiles(definition)
	}
	if program, prepared := b.Programs[name]; prepared {
		service.Spec.Worker.Command, service.Spec.Worker.Dir = program.Command, program.Dir
		if program.Folder != "" {
			service.mount(Mount{Source: program.Folder, Target: program.Folder})
		}
		if service.Container != nil {
			service.Container.Image, service.Container.ImageID = program.Image, program.ImageID
		}
	}
	for _, mount := range worker.Mounts {
		folder, writable := project.ParseMount(mount)
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			advice := "create it, or take it off the list"
			if strings.Contains(folder, ":") {
				advice = "a worker sees a folder at the same path as you do, so write PATH or PATH:rw"
			}
			return nil, fmt.Errorf("mounts: %s is not a folder; %s", folder, advice)
		}
		service.mount(Mount{Source: folder, Target: folder, Writable: writable, Lent: true})
	}
	return service, nil
}

// carryFiles copies the files that a built-in's settings name into its container.
func (s *Service) carryFiles(definition kit.Definition) error {
	settings := s.Spec.Worker.Settings
	for _, setting := range definition.Settings {
		file := strings.TrimSpace(settings[setting.Name])
		if setting.Kind != kit.File || file == "" {
			continue
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return fmt.Errorf("settings.%s: %w", setting.Name, err)
		}
		s.files[setting.Name] = data
		if s.Container != nil {
			settings[setting.Name] = path.Join(ConfigPath, setting.Name)
		}
	}
	return nil
}

// CheckSecrets names the first credential that a worker needs and lacks, or that was given for another host.
func CheckSecrets(p project.Project, name string, worker project.Worker) error {
	required := slices.Clone(worker.Secrets)
	definition, _ := worker.Definition()
	for _, secret := range definition.Secrets {
		if secret.Required {
			required = append(required, secret.Name)
		}
	}
	for _, secret := range required {
		if _, err := os.Stat(path.Join(p.TokensDir(name), secret)); err != nil {
			return fmt.Errorf("its secret %s is missing; store it with `speedwave worker set %s -p %s --secret-file %[1]s=PATH`", secret, name, p.Name)
		}
	}
	hosts, err := p.SecretHosts(name, worker)
	if move := hosts.Moved(worker); move != nil {
		return fmt.Errorf("%w; store the one for that host with `speedwave worker set %s -p %s --secret-file %s=PATH`", move, name, p.Name, move.Secret)
	}
	return err
}

// Hosts returns all that a worker may reach: its configured URLs and its allowed hosts.
func Hosts(worker project.Worker) []string { return append(serviceURLs(worker), worker.AllowHosts...) }

// Allows reports whether a host and port are among a worker's [Hosts].
func Allows(worker project.Worker, address string) bool {
	var client gate.Client
	(&builder{bridged: map[string]bridge.Service{}}).allow(&client, "", Hosts(worker)...)
	return client.Allows(address)
}

func serviceURLs(worker project.Worker) []string {
	if worker.URL != "" {
		return []string{worker.URL}
	}
	var urls []string
	definition, _ := worker.Definition()
	for _, setting := range definition.Settings {
		if setting.Kind == kit.URL {
			if u, err := kit.ParseURL(worker.Settings[setting.Name]); err == nil {
				urls = append(urls, u.String())
			}
		}
	}
	return urls
}
