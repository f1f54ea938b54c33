package compose

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"golang.org/x/sync/errgroup"

	"speedwave/compose/docker"
	"speedwave/compose/gate"
	"speedwave/compose/model"
	"speedwave/compose/plan"
	"speedwave/compose/program"
	"speedwave/compose/project"
	"speedwave/compose/role"
	"speedwave/hub/control"
)

// Verdict is how one of the doctor's checks came out.
type Verdict string

// A Note is worth knowing, but nothing is broken.
const (
	Good Verdict = "ok"
	Note Verdict = "note"
	Bad  Verdict = "fail"
)

// Finding is the result of a check. Unless it is good, its text names the fix.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Check   string  `json:"check"`
	Text    string  `json:"text"`
}

// CheckEngine looks for an engine. Its absence is bad only for a project in the Docker runtime.
func CheckEngine(ctx context.Context, state project.State) Finding {
	engine, err := docker.Connect(ctx, state.Engine)
	switch {
	case err == nil:
		defer engine.Close()
		return Finding{Good, "engine", fmt.Sprintf("Docker Engine %s at %s", engine.Version, engine.Host)}
	case state.Runtime == project.Docker:
		return Finding{Bad, "engine", orLocal(err).Error()}
	}
	return Finding{Note, "engine", err.Error() + " to give workers their isolation"}
}

type examination struct {
	Stack
	state  project.State
	config project.Config
	report func(Finding)
}

// Doctor checks the project and passes each finding to report as it is made. It changes nothing.
func (s Stack) Doctor(ctx context.Context, report func(Finding)) {
	e := examination{Stack: s, report: report}
	var stateErr, configErr error
	e.state, stateErr = s.Project.State()
	e.config, configErr = s.Project.Config()
	report(CheckEngine(ctx, e.state))
	e.judge("permissions", e.checkPermissions(), "config, credentials, keys and audit log are closed to other users")
	e.judge("audit log", e.checkAudit(), "its folder is writable, and its disk has room")
	if !e.judge("config", errors.Join(stateErr, configErr), s.Project.ConfigFile()) {
		return
	}
	for _, warning := range e.exposedSecrets(e.config) {
		e.report(Finding{Note, "config", warning})
	}
	status, err := s.Status(ctx)
	if !e.judge("ports", errors.Join(err, e.checkPorts(ctx)), "none is held by another program") {
		return
	}
	e.checkServices(ctx, status)
	e.checkClients()
	for _, worker := range status.Workers {
		e.checkWorker(ctx, worker)
	}
	switch {
	case e.state.Runtime == project.Local:
		report(Finding{Note, "isolation", fmt.Sprintf("%s; `speedwave up %s --runtime docker` does", NotIsolated, s.Project.Name)})
	case status.Running:
		e.judge("isolation", e.checkIsolation(ctx), "every container keeps the hardening rules, and no worker reaches the hub or another worker")
	}
}

// judge reports each of the joined errors as a finding of its own, or else the good news.
func (e examination) judge(check string, err error, good string) bool {
	if err == nil {
		e.report(Finding{Good, check, good})
		return true
	}
	for line := range strings.Lines(err.Error()) {
		e.report(Finding{Bad, check, strings.TrimSpace(line)})
	}
	return false
}

func (e examination) checkPermissions() error {
	var open []error
	for _, root := range []string{e.Project.Path(), e.Project.TokensDir(""), filepath.Dir(e.Project.KeyDir()), e.Project.AuditDir()} {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 && entry.Type() != fs.ModeSymlink {
				open = append(open, fmt.Errorf("other users may open %s; run: chmod -R go= '%s'", path, root))
				return fs.SkipAll
			}
			if root == e.Project.Path() {
				return fs.SkipAll // nothing in it is secret, and installed packages have modes of their own
			}
			return nil
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			open = append(open, fmt.Errorf("%w; run Speedwave as the user who owns it", err))
		}
	}
	return errors.Join(open...)
}

func (e examination) checkPorts(ctx context.Context) error {
	chooser := portChooser{held: e.holdsPorts(ctx, e.state)}
	var taken []error
	for flag, port := range map[string]int{"--port": e.state.Port, "--proxy-port": e.state.ProxyPort} {
		if port != 0 && !chooser.usable(port) && !e.state.IsDemo() {
			taken = append(taken, fmt.Errorf("another program holds port %d; stop it, or run `speedwave up %s %s 0`", port, e.Project.Name, flag))
		}
	}
	return errors.Join(taken...)
}

func (e examination) checkServices(ctx context.Context, status Status) {
	switch {
	case !e.state.Started:
		e.report(Finding{Note, "services", e.Project.NotRunning().Error() + " to check them and their isolation"})
		return
	case !status.Running:
		e.report(Finding{Bad, "services", e.Project.NotRunning().Error()})
		return
	}
	var down []error
	for _, service := range plan.Written(e.Project) {
		if state := status.Services[service]; state != running {
			down = append(down, fmt.Errorf("%s is %s; run `speedwave up %s`", service, state, e.Project.Name))
		}
	}
	if e.outOfStep(e.config) {
		e.report(Finding{Note, "config", e.editsPending()})
	}
	_, hub, _ := e.hubStatus(ctx)
	for _, mistake := range e.voidRules(hub) {
		e.report(Finding{Bad, "policy", mistake})
	}
	e.judge("services", errors.Join(down...), "the hub answers at "+status.HubURL)
}

// checkWorker tries a built-in's or a URL's credentials from here. A third party's program is never started for that; the hub's word on it has to do.
func (e examination) checkWorker(ctx context.Context, status WorkerStatus) {
	check, worker := "worker "+status.Name, e.config.Workers[status.Name]
	var faults []error
	for _, problem := range status.Problems {
		faults = append(faults, errors.New(problem))
	}
	faults = append(faults, plan.CheckSecrets(e.Project, status.Name, worker))
	sampleIsOff := e.state.IsDemo() && status.State == stopped
	if program.Needed(worker) || worker.Source() == project.Command || sampleIsOff {
		if err := errors.Join(faults...); err == nil && status.State != string(control.Up) {
			e.report(Finding{Note, check, "has its secrets, but is tried only while the project is up"})
		} else {
			e.judge(check, err, "has its secrets, and lists its tools")
		}
		return
	}
	spec, err := plan.Trial(plan.Input{Project: e.Project, Config: e.config, State: e.state}, status.Name)
	if err == nil && errors.Join(faults...) == nil {
		_, err = spec.Try(ctx)
	}
	e.judge(check, errors.Join(append(faults, err)...), "answers a harmless call")
}

// checkIsolation judges what the engine really runs, and then knocks on the project's other doors from inside each worker.
func (e examination) checkIsolation(ctx context.Context) error {
	engine, err := docker.Connect(ctx, e.state.Engine)
	if err != nil {
		return err
	}
	defer engine.Close()
	stack := engine.Stack(e.Project)
	actual, err := stack.Actual(ctx)
	if err != nil {
		return err
	}
	// A closed door takes seconds to show, so the workers knock at the same time.
	names := actual.ServiceNames()
	faults := make([]error, len(names), len(names)+1)
	var probes errgroup.Group
	probes.SetLimit(12)
	for i, name := range names {
		if from := actual.Services[name]; strings.HasPrefix(from.Labels[model.ServiceLabel], plan.WorkerService("")) {
			probes.Go(func() error {
				faults[i] = probeFrom(ctx, stack, actual, from)
				return nil
			})
		}
	}
	_ = probes.Wait()
	if missing := engine.MissingLimits(); missing != "" {
		e.report(Finding{Note, "limits", missing})
	}
	setting := e.setting(engine)
	setting.Unenforced = engine.Unenforced
	faults = append(faults, model.Check(actual, setting))
	if err := errors.Join(faults...); err != nil {
		return fmt.Errorf("%w\nto make the containers anew, run `speedwave down %s` and `speedwave up %[2]s`", err, e.Project.Name)
	}
	return nil
}

// probeFrom returns an error for each other container that answers a worker.
func probeFrom(ctx context.Context, stack docker.Stack, actual *types.Project, from types.ServiceConfig) error {
	targets := []string{"role", "probe"}
	for _, to := range actual.Services {
		for _, network := range to.Networks {
			for _, port := range []int{gate.HubPort, gate.ProxyPort, plan.WorkerPort} {
				if to.Name != from.Name && network.Ipv4Address != "" {
					targets = append(targets, net.JoinHostPort(network.Ipv4Address, strconv.Itoa(port)))
				}
			}
		}
	}
	output, err := stack.Exec(ctx, from.Labels[model.ServiceLabel], targets...)
	if err == nil && strings.Count(output, "\n") != len(targets)-2 {
		err = fmt.Errorf("%s cannot be probed: %s", from.ContainerName, strings.TrimSpace(output))
	}
	for line := range strings.Lines(output) {
		if target, reached := strings.CutPrefix(strings.TrimSpace(line), role.Reached); reached {
			err = errors.Join(err, fmt.Errorf("%s can reach %s", from.ContainerName, target))
		}
	}
	return err
}
