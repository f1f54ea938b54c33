// Package plan turns a project's config into the roles that have to run, where
// each runs, what it may read and whom it may reach. Both runtimes start the
// same plan; in the local one, no service has a container.
package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"speedwave/compose/internal/jsonfile"
	"speedwave/compose/project"
	"speedwave/compose/role"
	"speedwave/workers/plugin"
)

// The services that are no worker's.
const (
	Hub    = "hub"
	Proxy  = "proxy"
	Gate   = "gate"
	Bridge = "bridge"
	Sample = "sample"
)

// WorkerService is the name of the service that runs a worker.
func WorkerService(worker string) string { return "worker_" + worker }

// RefreshService is the name of the service that renews a worker's OAuth token.
func RefreshService(worker string) string { return "refresh_" + worker }

// Input is all that a plan depends on, besides the project's keys and pins.
type Input struct {
	Project project.Project
	Config  project.Config
	State   project.State
	// Programs are those of the workers that come from an image, a plugin or npm.
	Programs map[string]Program
	// Subnets has an entry for each of [Networks] in the Docker runtime, and is nil in the local one.
	Subnets map[string]netip.Prefix
}

// Program is a third party's server, ready to start.
type Program struct {
	// Image is empty for a program that needs none of its own.
	Image string
	// ImageID changes when the same name comes to stand for another image.
	ImageID string
	Command []string
	// Folder is on the host and holds the program, which a container sees at the same path.
	Folder string
	// Dir is its working folder on the host.
	Dir string
}

// Plan is a project's stack.
type Plan struct {
	Project  project.Project
	Services []*Service
	Subnets  map[string]netip.Prefix
	// Revision is what the hub reports once it has taken in this plan.
	Revision string
}

// Service is one running role.
type Service struct {
	Name string
	Spec role.Spec
	// Container is nil for a process on the host.
	Container *Container
	// Stamp differs whenever the service has to be restarted.
	Stamp string

	// live is the config that the role reloads.
	live any
	// files go into the role's folder beside its spec.
	files map[string][]byte
	// reads are files and folders that the role reads only at its start.
	reads []string
}

// Container is what a service may use of the engine and the host.
type Container struct {
	// Image is empty for our own.
	Image, ImageID string
	Mounts         []Mount
	// Addresses are the container's, by network.
	Addresses map[string]netip.Addr
	// Ports maps a port of the container to one on the host's loopback.
	Ports  map[int]int
	Limits plugin.Limits
}

// Mount is a folder of the host in a container.
type Mount struct {
	Source, Target string
	Writable       bool
	// Lent marks a folder that is the user's own, whose owner and labels must stay as they are.
	Lent bool
}

// Folder is where a service's generated files are on the host.
func (p *Plan) Folder(service string) string { return p.Project.Path("generated", "roles", service) }

// MakeFolders creates the missing folders of ours that the services use, and ties each container's stamp to
// its folders. A mount keeps showing a folder that was deleted or moved, so one that was replaced needs a new container.
func (p *Plan) MakeFolders() error {
	for _, service := range p.Services {
		if service.Spec.Name != "" { // a worker without credentials still reads its folder
			if err := os.MkdirAll(p.Project.TokensDir(service.Spec.Name), 0o700); err != nil {
				return err
			}
		}
		if service.Container == nil {
			continue
		}
		identity := []byte(service.Stamp)
		for _, mount := range service.Container.Mounts {
			if !mount.Lent {
				if err := os.MkdirAll(mount.Source, 0o700); err != nil {
					return err
				}
			}
			info, err := os.Stat(mount.Source)
			if err != nil {
				return err
			}
			identity = fmt.Appendln(identity, info.Sys().(*syscall.Stat_t).Ino)
		}
		service.Stamp = digest(identity)[:16]
	}
	return nil
}

// Write puts each service's files in its folder.
func (p *Plan) Write() error {
	// Backwards, so that the gate and the bridge know of a worker before the hub looks for it.
	for _, service := range slices.Backward(p.Services) {
		files := maps.Clone(service.files)
		if service.live != nil {
			live, err := jsonfile.Encode(service.live)
			if err != nil {
				return err
			}
			files[role.LiveFile] = live
		}
		for name, data := range files {
			if err := project.WriteFile(filepath.Join(p.Folder(service.Name), name), data); err != nil {
				return err
			}
		}
	}
	return nil
}

// Written returns the names of the services in the plan that was last written for a project.
func Written(p project.Project) []string {
	var names []string
	entries, _ := os.ReadDir((&Plan{Project: p}).Folder(""))
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// WrittenSpec returns the role of a service in the plan that was last written.
func WrittenSpec(p project.Project, service string) (role.Spec, error) {
	return jsonfile.Read[role.Spec](filepath.Join((&Plan{Project: p}).Folder(service), role.SpecFile))
}

// Prune removes the folders of services that no longer run.
func (p *Plan) Prune() (err error) {
	for _, name := range Written(p.Project) {
		if !slices.ContainsFunc(p.Services, func(s *Service) bool { return s.Name == name }) {
			err = errors.Join(err, os.RemoveAll(p.Folder(name)))
		}
	}
	return err
}

// seal fixes the service's spec and derives its stamp. Of a credential the stamp
// takes the size and time only: it is published, and a hash would allow guessing.
func (s *Service) seal() error {
	spec, err := jsonfile.Encode(s.Spec)
	if err != nil {
		return err
	}
	s.files[role.SpecFile] = spec
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		digest.Write(s.files[name])
	}
	for _, path := range s.reads {
		entries, _ := os.ReadDir(path)
		paths := []string{path}
		for _, entry := range entries {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				fmt.Fprintln(digest, path, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	if s.Container != nil {
		digest.Write([]byte(s.Container.ImageID))
	}
	s.Stamp = hex.EncodeToString(digest.Sum(nil)[:8])
	return nil
}
