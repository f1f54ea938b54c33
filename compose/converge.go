package compose

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"

	"speedwave/compose/bundle"
	"speedwave/compose/docker"
	"speedwave/compose/host"
	"speedwave/compose/model"
	"speedwave/compose/plan"
	"speedwave/compose/program"
	"speedwave/compose/project"
)

// converge makes what runs match the config, and changes only what differs.
// engine is nil in the local runtime. If required names a worker, it has to come up.
func (s Stack) converge(ctx context.Context, engine *docker.Engine, config project.Config, state project.State, required string) error {
	in := plan.Input{Project: s.Project, Config: config, State: state}
	var err error
	if in.Programs, err = s.maker(engine).All(ctx, config); err != nil {
		return err
	}
	for name, worker := range config.Workers {
		if err := s.recordHosts(name, worker); err != nil {
			return fmt.Errorf("worker %s: %w", name, err)
		}
	}
	var started []string
	for attempt := 1; ; attempt++ {
		if engine != nil {
			if in.Subnets, err = engine.Stack(s.Project).Subnets(ctx, plan.Networks(config)); err != nil {
				return err
			}
		}
		if started, err = s.apply(ctx, engine, in); !errors.Is(err, docker.ErrRace) || attempt == 4 {
			break
		}
		time.Sleep(time.Duration(attempt) * 500 * time.Millisecond)
	}
	if err != nil {
		return err
	}
	return s.settle(ctx, in, started, required)
}

// recordHosts ties each of a worker's secrets to the hosts that it is about to be used with.
func (s Stack) recordHosts(name string, worker project.Worker) error {
	hosts, err := s.Project.SecretHosts(name, worker)
	if err := cmp.Or(err, plan.CheckSecrets(s.Project, name, worker)); err != nil {
		return err
	}
	return s.Project.SaveSecretHosts(name, hosts, worker)
}

func (s Stack) maker(engine *docker.Engine) program.Maker {
	return program.Maker{Project: s.Project, Engine: engine, Step: s.Say.Step}
}

// apply starts a plan, and returns the services that it had to start.
func (s Stack) apply(ctx context.Context, engine *docker.Engine, in plan.Input) ([]string, error) {
	p, err := plan.Build(in)
	if err != nil {
		return nil, err
	}
	if err := p.MakeFolders(); err != nil {
		return nil, err
	}
	var containers *types.Project
	if engine != nil {
		if containers, err = s.describe(ctx, engine, p); err != nil {
			return nil, err
		}
	}
	if err := p.Write(); err != nil {
		return nil, err
	}

	started, err := s.applyOnHost(ctx, p, in.State.Env)
	if err != nil {
		return nil, err
	}
	if engine != nil {
		if err := s.handOver(engine, containers); err != nil {
			return nil, err
		}
		more, err := engine.Stack(s.Project).Apply(ctx, containers, func(services []string) {
			if missing := engine.MissingLimits(); missing != "" {
				s.Say.Warn("%s", missing)
			}
			s.Say.Step("Starting containers: %s", strings.ReplaceAll(strings.Join(services, ", "), plan.WorkerService(""), ""))
		})
		if err != nil {
			return nil, err
		}
		started = append(started, more...)
	}
	return started, errors.Join(p.Prune(), project.WriteFile(s.appliedFile(), fingerprint(in.Config)))
}

// appliedFile holds the fingerprint of the config that the stack last followed.
func (s Stack) appliedFile() string { return s.Project.Path("generated", "applied") }

func fingerprint(config project.Config) []byte {
	encoded, _ := json.Marshal(config) // plain data, which always encodes
	return fmt.Appendf(nil, "%x\n", sha256.Sum256(encoded))
}

func (s Stack) applyOnHost(ctx context.Context, p *plan.Plan, env []string) ([]string, error) {
	var processes []host.Process
	for _, service := range p.Services {
		if service.Container == nil {
			args := []string{"role", string(service.Spec.Kind), p.Folder(service.Name)}
			processes = append(processes, host.Process{Name: service.Name, Args: args, Stamp: service.Stamp})
		}
	}
	if len(processes) == 0 {
		return nil, s.host().Stop(ctx)
	}
	self, err := bundle.Self()
	if err != nil {
		return nil, err
	}
	binary, err := self.Install(s.binaryDir(self.ID))
	if err != nil {
		return nil, err
	}
	started, err := s.host().Apply(ctx, binary, env, processes)
	if err != nil {
		return nil, err
	}
	return started, removeSiblings(s.binaryDir(self.ID))
}

// describe returns the plan's compose model once it has passed the hardening
// rules, stands in the compose file, and has its image on the engine.
func (s Stack) describe(ctx context.Context, engine *docker.Engine, p *plan.Plan) (*types.Project, error) {
	ours, err := bundle.ForLinux(ctx, engine.Arch, filepath.Join(string(s.Project.Home), "cache"), func() { s.Say.Step("Compiling Speedwave for Linux") })
	if err != nil {
		return nil, err
	}
	uid, gid, _ := engine.User()
	facts := model.Engine{
		User: fmt.Sprintf("%d:%d", uid, gid), SELinux: engine.SELinux, CPUs: engine.CPUs,
		Image: ours.ImageTag(), Entrypoint: []string{bundle.ImageBinary},
		WrapperDir: s.wrapperDir(ours.ID), WrapperEntrypoint: ours.Command(model.WrapperPath),
	}
	containers := model.Build(p, facts)
	if err := model.Check(containers, s.setting(engine)); err != nil {
		return nil, fmt.Errorf("the hardening rules refuse this stack: %w", err)
	}
	file, err := model.File(containers)
	if err != nil {
		return nil, err
	}
	if err := project.WriteFile(s.Project.ComposeFile(), file); err != nil {
		return nil, err
	}

	if slices.ContainsFunc(p.Services, func(s *plan.Service) bool { return s.Container != nil && s.Container.Image != "" }) {
		if _, err := ours.Install(facts.WrapperDir); err != nil {
			return nil, err
		}
		if err := removeSiblings(facts.WrapperDir); err != nil {
			return nil, err
		}
	}
	image, err := engine.Image(ctx, facts.Image)
	if image == nil && err == nil {
		s.Say.Step("Building the image %s from this binary", facts.Image)
		err = engine.Import(ctx, facts.Image, ours.WriteImage)
	}
	return containers, err
}

func (s Stack) setting(engine *docker.Engine) model.Setting {
	return model.Setting{Project: s.Project, Rootless: engine.Rootless, Socket: engine.Socket}
}

// handOver gives the folders that root's containers mount to the user that they run as. Lent folders stay the user's.
func (s Stack) handOver(engine *docker.Engine, containers *types.Project) error {
	uid, gid, needed := engine.User()
	if !needed {
		return nil
	}
	for _, service := range containers.Services {
		for _, volume := range service.Volumes {
			if !strings.HasPrefix(volume.Source, string(s.Project.Home)+string(filepath.Separator)) {
				continue
			}
			err := filepath.WalkDir(volume.Source, func(path string, _ fs.DirEntry, err error) error {
				if err == nil {
					err = os.Lchown(path, uid, gid)
				}
				if errors.Is(err, fs.ErrNotExist) {
					return nil // a running role has just renamed it
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// removeSiblings removes what earlier versions left beside a folder.
func removeSiblings(keep string) error {
	entries, err := os.ReadDir(filepath.Dir(keep))
	for _, entry := range entries {
		if entry.Name() != filepath.Base(keep) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(filepath.Dir(keep), entry.Name())))
		}
	}
	return err
}
