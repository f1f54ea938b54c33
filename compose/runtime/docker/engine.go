package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/docker/docker/client"

	"speedwave/compose/internal/jsonfile"
	"speedwave/compose/internal/route"
	"speedwave/compose/runtime"
)

// engine is a connection to a Docker Engine on this machine.
type engine struct {
	api *client.Client
	// Host is the engine's address, and Socket its path if it is a file.
	Host, Socket string
	Version      string
	// Arch is the engine's GOARCH.
	Arch              string
	CPUs              int
	Rootless, SELinux bool
	unenforced        unenforced
}

// connect finds the engine as the docker command does, and makes sure that it answers.
// If nothing in the environment chooses one, it takes fallback, unless that is empty.
func connect(ctx context.Context, fallback string) (*engine, error) {
	host, err := findHost(fallback)
	if err != nil {
		return nil, &runtime.UnavailableError{Cause: err.Error(), Fix: "choose another with `docker context use`"}
	}
	e := &engine{Host: host}
	switch u, err := url.Parse(host); {
	case err == nil && u.Scheme == "unix":
		e.Socket = u.Path
	case err != nil || u.Scheme != "tcp" || !route.IsLoopback(u.Hostname()):
		return nil, &runtime.UnavailableError{
			Cause: fmt.Sprintf("the Docker Engine at %s is not on this machine, whose folders the containers mount", host),
			Fix:   "point DOCKER_HOST or the Docker context at a local one",
		}
	}
	e.api, err = client.NewClientWithOpts(client.WithTLSClientConfigFromEnv(), client.WithHost(host), client.WithAPIVersionNegotiation())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	info, err := e.api.Info(ctx)
	if err != nil {
		e.api.Close()
		if errors.Is(err, fs.ErrPermission) {
			return nil, &runtime.UnavailableError{Cause: "you may not use the Docker Engine at " + host, Fix: "join its group (usually docker) and log in again"}
		}
		return nil, &runtime.UnavailableError{Cause: "no Docker Engine answers at " + host, Fix: "start one"}
	}
	has := func(option string) bool {
		return slices.ContainsFunc(info.SecurityOptions, func(o string) bool { return strings.HasPrefix(o, "name="+option) })
	}
	e.Version, e.CPUs, e.Rootless, e.SELinux = info.ServerVersion, info.NCPU, has("rootless"), has("selinux")
	e.unenforced = unenforced{Memory: !info.MemoryLimit, CPU: !info.CPUCfsQuota, Processes: !info.PidsLimit}
	e.Arch = cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[info.Architecture], info.Architecture)
	return e, nil
}

// missingLimits tells the user which limits on containers have no effect, or is empty.
func (e *engine) missingLimits() string {
	var missing []string
	for name, lacks := range map[string]bool{"memory": e.unenforced.Memory, "CPU": e.unenforced.CPU, "processes": e.unenforced.Processes} {
		if lacks {
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return ""
	}
	slices.Sort(missing)
	return fmt.Sprintf("this engine cannot limit a container's %s, so a faulty worker can slow the machine; give it those cgroup controllers (`docker info` names them)",
		strings.Join(missing, " or "))
}

// findHost tries DOCKER_HOST, DOCKER_CONTEXT, the current context, fallback and the default socket, in that order.
func findHost(fallback string) (string, error) {
	if host := os.Getenv(client.EnvOverrideHost); host != "" {
		return host, nil
	}
	home, _ := os.UserHomeDir()
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	name := os.Getenv("DOCKER_CONTEXT")
	if name == "" {
		config, _ := jsonfile.Read[struct{ CurrentContext string }](filepath.Join(dir, "config.json"))
		name = config.CurrentContext
	}
	if name == "" || name == "default" {
		return cmp.Or(fallback, client.DefaultDockerHost), nil
	}
	type contextFile struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	id := sha256.Sum256([]byte(name))
	meta, err := jsonfile.Read[contextFile](filepath.Join(dir, "contexts", "meta", hex.EncodeToString(id[:]), "meta.json"))
	if err != nil || meta.Endpoints.Docker.Host == "" {
		return "", fmt.Errorf("the Docker context %q is not defined in %s", name, dir)
	}
	return meta.Endpoints.Docker.Host, nil
}

// rootsUser stands in for root, as it does in distroless images.
const rootsUser = 65532

// user returns whom containers run as, and whether the mounted folders have to be handed to that user.
func (e *engine) user() (uid, gid int, handOver bool) {
	switch {
	case e.Rootless:
		return 0, 0, false // which the engine maps to the caller
	case os.Getuid() == 0:
		return rootsUser, rootsUser, true
	}
	return os.Getuid(), os.Getgid(), false
}
