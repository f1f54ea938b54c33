package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/clients"
	"speedwave/compose/internal/runtimes"
	"speedwave/compose/project"
	"speedwave/compose/role"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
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

// CheckEngine looks at the preferred runtime for a project, or for the zero value. Its absence is bad only if needed.
func CheckEngine(ctx context.Context, p project.Project, state project.State, needed bool) Finding {
	if !needed {
		state.Runtime = runtimes.Names()[0]
	}
	rt, err := runtimes.Open(p, state, runtime.Silence{})
	if err != nil {
		return Finding{Bad, "engine", err.Error()}
	}
	defer rt.Close()
	switch engine, err := rt.Check(ctx); {
	case err == nil:
		return Finding{Good, "engine", engine.Description}
	case needed:
		return Finding{Bad, "engine", runtimes.OrLocal(err).Error()}
	default:
		return Finding{Note, "engine", err.Error() + " to give workers their isolation"}
	}
}

type examination struct {
	Project project.Project
	state   project.State
	runtime runtime.Runtime
	config  source.Config
	report  func(Finding)
}

// Doctor checks a project and passes each finding to report as it is made.
func Doctor(ctx context.Context, p project.Project, report func(Finding)) {
	e := examination{Project: p, report: report}
	var stateErr, configErr error
	if e.state, e.runtime, stateErr = open(p); stateErr == nil {
		defer e.runtime.Close()
	}
	e.config, configErr = Config(p)
	report(CheckEngine(ctx, p, e.state, stateErr == nil && e.runtime.Isolates()))
	e.judge("permissions", e.checkPermissions(), "config, credentials, keys and audit log are closed to other users")
	e.judge("audit log", checkAudit(p), "its folder is writable, and its disk has room")
	if !e.judge("config", errors.Join(stateErr, cmp.Or(configErr, CheckTrust(p))), p.ConfigFile()) {
		return
	}
	for _, warning := range ExposedSecrets(p, e.config) {
		report(Finding{Note, "config", warning})
	}
	status, err := StatusOf(ctx, p)
	if !e.judge("ports", errors.Join(err, e.checkPorts(ctx)), "none is held by another program") {
		return
	}
	e.checkServices(ctx, status)
	e.checkClients()
	for _, worker := range status.Workers {
		e.checkWorker(ctx, worker)
	}
	if !e.runtime.Isolates() {
		report(Finding{Note, "isolation", fmt.Sprintf("%s; `speedwave up %s --runtime %s` does", NotIsolated(e.state), p.Name, runtimes.Names()[0])})
	} else if status.Running {
		e.checkIsolation(ctx)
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
	held := HeldPorts(ctx, e.runtime, e.state)
	var taken []error
	for flag, port := range map[string]int{"--port": e.state.Port, "--proxy-port": e.state.ProxyPort} {
		if port != 0 && !slices.Contains(held, port) && !IsFree(port) && !e.state.IsDemo() {
			taken = append(taken, fmt.Errorf("another program holds port %d; stop it, or run `speedwave up %s %s 0`", port, e.Project.Name, flag))
		}
	}
	return errors.Join(taken...)
}

func (e examination) checkServices(ctx context.Context, status Status) {
	for _, ending := range status.Endings {
		e.report(Finding{Note, "restarts", ending.Describe(e.Project.Name)})
	}
	switch {
	case !e.state.Started:
		e.report(Finding{Note, "services", e.Project.NotRunning().Error() + " to check them and their isolation"})
		return
	case !status.Running:
		e.report(Finding{Bad, "services", e.Project.NotRunning().Error()})
		return
	}
	var down []error
	for _, service := range runtime.Written(e.Project) {
		if state := status.Services[service]; state != runtime.Running {
			down = append(down, fmt.Errorf("%s is %s; run `speedwave up %s`", service, state, e.Project.Name))
		}
	}
	if OutOfStep(e.Project, e.config) {
		e.report(Finding{Note, "config", editsPending(e.Project)})
	}
	_, hub, _ := Hub(ctx, e.Project)
	for _, mistake := range VoidRules(e.Project, hub) {
		e.report(Finding{Bad, "policy", mistake})
	}
	e.judge("services", errors.Join(down...), "the hub answers at "+status.HubURL)
}

// checkWorker tries a built-in's or a URL's credentials from here.
// A third party's program is never started for that; the hub's word on it has to do.
func (e examination) checkWorker(ctx context.Context, status WorkerStatus) {
	check, worker := "worker "+status.Name, e.config.Workers[status.Name]
	if status.State == Disabled {
		e.report(Finding{Note, check, "is switched off"})
		return
	}
	var faults []error
	for _, problem := range status.Problems {
		faults = append(faults, errors.New(problem))
	}
	if faults == nil {
		faults = append(faults, worker.CheckNeeds(e.Project))
	}
	sampleIsOff := e.state.IsDemo() && status.State == runtime.Stopped
	if worker.Role().Adapter.Program != nil || sampleIsOff {
		if err := errors.Join(faults...); err == nil && status.State != string(control.Up) {
			e.report(Finding{Note, check, "has its secrets, but is tried only while the project is up"})
		} else {
			e.judge(check, err, "has its secrets, and lists its tools")
		}
		return
	}
	spec, err := runtime.Trial(e.Project, worker, runtime.Program{})
	if err == nil && errors.Join(faults...) == nil {
		_, err = role.Try(ctx, spec)
	}
	e.judge(check, errors.Join(append(faults, err)...), "answers a harmless call")
}

func (e examination) checkClients() {
	review := clients.ReviewHere(e.Project)
	if review.Unmasked != nil && !review.Promised {
		e.report(Finding{Note, "proxy", review.Unmasked.Error()})
	} else {
		e.judge("proxy", review.Unmasked, "Claude Code goes through it in this folder")
	}
	for _, advice := range append(review.Advice, clients.StrayBackups()...) {
		e.report(Finding{Note, "clients", advice})
	}
}

func (e examination) checkIsolation(ctx context.Context) {
	note, faults := e.runtime.Probe(ctx)
	if note != "" {
		e.report(Finding{Note, "limits", note})
	}
	if faults != nil {
		faults = fmt.Errorf("%w\nto make the containers anew, run `speedwave down %s` and `speedwave up %[2]s`", faults, e.Project.Name)
	}
	e.judge("isolation", faults, "every container keeps the hardening rules, and no worker reaches the hub or another worker")
}
