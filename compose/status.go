package compose

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"speedwave/audit"
	"speedwave/compose/gate"
	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/hub/control"
)

// The states of a service. A container can have any of the engine's others too.
const (
	created    = "created"
	running    = "running"
	paused     = "paused"
	restarting = "restarting"
	stopped    = "stopped"
)

// Status is how a project is doing.
type Status struct {
	Project string          `json:"project"`
	Runtime project.Runtime `json:"runtime"`
	// Running is true if the hub answers.
	Running bool   `json:"running"`
	HubURL  string `json:"hub_url,omitempty"`
	// Version is that of the running hub.
	Version string `json:"version,omitempty"`
	// TokenFile holds the bearer token for HubURL.
	TokenFile string `json:"token_file,omitempty"`
	ProxyURL  string `json:"proxy_url,omitempty"`
	// ProxyLastUsed is absent if no request has ever gone through the model proxy.
	ProxyLastUsed time.Time `json:"proxy_last_used,omitzero"`
	// ProxyHoldsHere is true if a plain `claude` in the working folder goes through the model proxy.
	ProxyHoldsHere bool `json:"proxy_holds_here"`
	// Services maps each container and process to its state.
	Services  map[string]string `json:"services"`
	Workers   []WorkerStatus    `json:"workers"`
	Approvals int               `json:"approvals_waiting"`
	Warnings  []string          `json:"warnings"`
}

// WorkerStatus is how one worker is doing.
type WorkerStatus struct {
	Name string `json:"name"`
	// Source is empty while the config is broken, and Isolated, ReadOnly and Hosts then say nothing.
	Source string `json:"source"`
	// State is up, connecting or down as the hub sees it, or stopped.
	State    string `json:"state"`
	Tools    int    `json:"tools"`
	Isolated bool   `json:"isolated"`
	ReadOnly bool   `json:"read_only"`
	// Hosts are all that it may reach.
	Hosts []string `json:"hosts"`
	// Problems each complete a sentence that begins with the worker's name.
	Problems []string `json:"problems"`
}

// Status inspects the project. It changes nothing and takes no lock.
// With a broken config it returns that error together with what runs.
func (s Stack) Status(ctx context.Context) (Status, error) {
	state, err := s.Project.State()
	if err != nil {
		return Status{}, err
	}
	config, configErr := s.Project.Config()
	status := Status{Project: s.Project.Name, Runtime: state.Runtime, Services: map[string]string{}, Workers: []WorkerStatus{}, Warnings: []string{}}
	_, hub, err := s.hubStatus(ctx)
	status.Running, status.Version, status.Approvals = err == nil, hub.Version, hub.Approvals
	if state.Started {
		if err := s.inspectStack(ctx, state, &status); err != nil {
			return Status{}, err
		}
	}
	s.judgeClients(&status)
	if configErr != nil {
		for _, seen := range hub.Workers {
			status.Workers = append(status.Workers, WorkerStatus{
				Name: seen.Name, State: string(seen.State), Tools: seen.Tools, Hosts: []string{}, Problems: append([]string{}, s.problems(seen)...),
			})
		}
		return status, configErr
	}
	if state.Started {
		status.Warnings = append(status.Warnings, slices.Concat(s.voidRules(hub), s.warnings(config, hub))...)
	}
	if status.Running && s.outOfStep(config) {
		status.Warnings = append(status.Warnings, s.editsPending())
	}

	refusals := s.refusals(ctx, state)
	for _, name := range config.WorkerNames() {
		worker := config.Workers[name]
		entry := WorkerStatus{
			Name: name, Source: worker.Origin(), State: stopped, ReadOnly: worker.ReadOnly, Problems: []string{},
			Isolated: state.Runtime == project.Docker && !worker.OnHost(), Hosts: append([]string{}, plan.Hosts(worker)...),
		}
		if at := slices.IndexFunc(hub.Workers, func(w control.WorkerStatus) bool { return w.Name == name }); at >= 0 {
			entry.State, entry.Tools = string(hub.Workers[at].State), hub.Workers[at].Tools
			entry.Problems = append(entry.Problems, s.problems(hub.Workers[at])...)
			entry.Problems = append(entry.Problems, s.pinProblems(worker, hub.Workers[at])...)
		} else if status.Running {
			entry.Problems = append(entry.Problems, fmt.Sprintf("is in speedwave.yml but not started; run `speedwave up %s`", s.Project.Name))
		}
		for _, refusal := range refusals {
			if refusal.Client == name && (refusal.Fix == "" || !plan.Allows(worker, refusal.Host)) {
				entry.Problems = append(entry.Problems, "was refused a connection to "+refusal.Detail())
			}
		}
		status.Workers = append(status.Workers, entry)
	}
	return status, nil
}

// outOfStep reports whether the stack follows another config than this one.
func (s Stack) outOfStep(config project.Config) bool {
	applied, err := os.ReadFile(s.appliedFile())
	return err == nil && !bytes.Equal(applied, fingerprint(config))
}

func (s Stack) editsPending() string {
	return fmt.Sprintf("speedwave.yml differs from what runs; `speedwave up %s` applies it", s.Project.Name)
}

func (s Stack) inspectStack(ctx context.Context, state project.State, status *Status) error {
	endpoints, err := s.endpoints(state)
	if err != nil {
		return err
	}
	status.HubURL, status.TokenFile, status.ProxyURL = endpoints.HubURL, endpoints.TokenFile, endpoints.ProxyURL
	if status.ProxyLastUsed, err = audit.LastProxyRequest(s.Project.AuditDir()); err != nil {
		status.Warnings = append(status.Warnings, err.Error())
	}
	if status.Services, err = s.serviceStates(ctx, state); err != nil {
		status.Warnings = append(status.Warnings, err.Error())
	}
	var down []string
	for _, service := range plan.Written(s.Project) {
		if _, known := status.Services[service]; !known {
			status.Services[service] = stopped
		}
		if status.Services[service] != running {
			down = append(down, service)
		}
	}
	if len(down) > 0 {
		status.Warnings = append(status.Warnings, fmt.Sprintf("not running: %s; `speedwave up %s` starts what is missing, and `speedwave logs` may say why", strings.Join(down, ", "), s.Project.Name))
	} else if !status.Running {
		status.Warnings = append(status.Warnings, fmt.Sprintf("the hub does not answer; `speedwave up %s` mends that, or says why", s.Project.Name))
	}
	if err := s.checkAudit(); err != nil {
		status.Warnings = append(status.Warnings, err.Error())
	}
	if state.Runtime == project.Local {
		status.Warnings = append(status.Warnings, NotIsolated)
	}
	return nil
}

func (s Stack) checkAudit() error {
	if _, err := os.Stat(s.Project.AuditDir()); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is gone, and no call is sent without a record; `speedwave up %s` makes a new one", s.Project.AuditDir(), s.Project.Name)
	}
	return s.Project.CheckAudit()
}

// serviceStates returns the state of each container and process that there is, even with an error.
func (s Stack) serviceStates(ctx context.Context, state project.State) (map[string]string, error) {
	states := map[string]string{}
	engine, release, err := connect(ctx, state)
	defer release()
	if engine != nil {
		states, err = engine.Stack(s.Project).States(ctx)
	}
	for name, process := range s.host().States() {
		if states[name] = running; process.PID == 0 {
			states[name] = restarting
		}
	}
	return states, err
}

func (s Stack) warnings(config project.Config, hub control.Status) []string {
	warnings := slices.Concat(hub.Warnings, s.exposedSecrets(config))
	if hub.ConfigError != "" {
		warnings = append(warnings, "the hub refuses every call: "+hub.ConfigError)
	}
	if err := config.Policy.CheckWorkers(config.WorkerNames()); err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}

func (s Stack) problems(worker control.WorkerStatus) []string {
	var problems []string
	if worker.State == control.Down {
		problems = append(problems, "is down: "+worker.Error)
	}
	fix := fmt.Sprintf("withheld until you run `speedwave worker accept %s -p %s`", worker.Name, s.Project.Name)
	if len(worker.Withheld) > 0 {
		problems = append(problems, fmt.Sprintf("has changed %s, %s", someOf(worker.Withheld), fix))
	}
	if len(worker.New) > 0 {
		problems = append(problems, fmt.Sprintf("has added %s, %s", someOf(worker.New), fix))
	}
	return problems
}

func (s Stack) pinProblems(worker project.Worker, seen control.WorkerStatus) []string {
	if worker.Source() == project.Builtin {
		return nil
	}
	fix := fmt.Sprintf("`speedwave worker accept %s -p %s`", seen.Name, s.Project.Name)
	if len(seen.Unpinned) > 0 {
		return []string{fmt.Sprintf("offers %s without a pin; %s shows and pins that", someOf(seen.Unpinned), fix)}
	}
	if pins, _ := s.Project.Pins(seen.Name); pins == nil && seen.State != control.Up {
		return []string{"was never reached, so its tools are not pinned yet; once it is up, run " + fix}
	}
	return nil
}

func someOf(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// refusals returns the distinct connections that the gate has refused lately.
func (s Stack) refusals(ctx context.Context, state project.State) []gate.Refusal {
	var refusals []gate.Refusal
	if state.Started && state.Runtime == project.Docker {
		for _, line := range s.recentLines(ctx, state, plan.Gate, 200) {
			if refusal := gate.ParseRefusal(line); refusal != nil && !slices.Contains(refusals, *refusal) {
				refusals = append(refusals, *refusal)
			}
		}
	}
	return refusals
}
