package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"speedwave/audit"
	"speedwave/compose/clients"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
	"speedwave/hub/control"
)

// Status is how a project is doing.
type Status struct {
	Project string `json:"project"`
	Runtime string `json:"runtime"`
	// File is the config that people edit.
	File string `json:"file"`
	// Running is true if the hub answers.
	Running bool `json:"running"`
	Endpoints
	// Version is that of the running hub.
	Version string `json:"version,omitempty"`
	// ProviderURL and OpenAIURL are where the model proxy sends requests in Anthropic's format, and in OpenAI's.
	ProviderURL string `json:"provider_url"`
	OpenAIURL   string `json:"openai_url"`
	// ProxyLastUsed is absent if no request has ever gone through the model proxy.
	ProxyLastUsed time.Time `json:"proxy_last_used,omitzero"`
	// ProxyHoldsHere is true if a plain `claude` in the working folder goes through the model proxy.
	ProxyHoldsHere bool `json:"proxy_holds_here"`
	// Unmasked are the categories that are masked by default, and that the project lets pass.
	Unmasked []string `json:"unmasked,omitempty"`
	// Unscanned are the kinds of bytes that reach the model although masking cannot look into them.
	Unscanned []string `json:"unscanned,omitempty"`
	// Services maps each container and process to its state.
	Services map[string]string `json:"services"`
	// Endings are the kills and crashes of the last day, also of services that run again.
	Endings   []Ending       `json:"endings,omitempty"`
	Workers   []WorkerStatus `json:"workers"`
	Approvals int            `json:"approvals_waiting"`
	Warnings  []string       `json:"warnings"`
}

// WorkerStatus is how one worker is doing.
type WorkerStatus struct {
	Name string `json:"name"`
	// Source is empty while the config is broken, and Isolated, ReadOnly and Hosts then say nothing.
	Source string `json:"source"`
	// State is up, connecting or down as the hub sees it, or stopped or disabled.
	State    string `json:"state"`
	Tools    int    `json:"tools"`
	Isolated bool   `json:"isolated"`
	ReadOnly bool   `json:"read_only"`
	// Hosts are all that it may reach.
	Hosts []string `json:"hosts"`
	// Problems each complete a sentence that begins with the worker's name.
	Problems []string `json:"problems"`
}

// Disabled is the state of a worker that the user has switched off.
const Disabled = "disabled"

// StatusOf inspects a project. With a broken config it returns that error together with what runs.
func StatusOf(ctx context.Context, p project.Project) (Status, error) {
	state, rt, err := open(p)
	if err != nil {
		return Status{}, err
	}
	defer rt.Close()
	status := Status{Project: p.Name, Runtime: state.Runtime, File: p.ConfigFile(), Services: map[string]string{}, Workers: []WorkerStatus{}, Warnings: []string{}}
	status.ProviderURL, status.OpenAIURL = state.ProviderURL, cmp.Or(state.OpenAIURL, project.DefaultOpenAIURL)
	_, hub, err := Hub(ctx, p)
	status.Running, status.Version, status.Approvals = err == nil, hub.Version, hub.Approvals
	if state.Started {
		if err := status.addServices(ctx, p, state, rt); err != nil {
			return Status{}, err
		}
	}
	review := clients.ReviewHere(p)
	status.ProxyHoldsHere, status.Warnings = review.Unmasked == nil, append(status.Warnings, review.Warnings()...)

	config, err := Config(p)
	if err != nil {
		for _, seen := range hub.Workers {
			problems := append([]string{}, Problems(p, seen)...)
			status.Workers = append(status.Workers, WorkerStatus{Name: seen.Name, State: string(seen.State), Tools: seen.Tools, Hosts: []string{}, Problems: problems})
		}
		return status, err
	}
	if err := CheckTrust(p); err != nil {
		status.Warnings = append(status.Warnings, err.Error())
	}
	status.Unmasked, status.Unscanned = config.File.PII.Passing()
	if state.Started {
		status.Warnings = append(status.Warnings, slices.Concat(VoidRules(p, hub), Warnings(p, config, hub))...)
	}
	var refusals []runtime.Refusal
	if status.Running {
		if refusals = rt.Refusals(ctx); OutOfStep(p, config) {
			status.Warnings = append(status.Warnings, editsPending(p))
		}
	}
	for _, name := range config.Names() {
		status.addWorker(p, config.Workers[name], rt.Isolates(), hub, refusals)
	}
	return status, nil
}

func (s *Status) addWorker(p project.Project, w source.Worker, isolates bool, hub control.Status, refusals []runtime.Refusal) {
	entry := WorkerStatus{
		Name: w.Name, Source: w.Origin(), State: runtime.Stopped, ReadOnly: w.ReadOnly, Problems: []string{},
		Isolated: isolates && !w.Role().OnHost, Hosts: append([]string{}, w.Hosts()...),
	}
	if at := slices.IndexFunc(hub.Workers, func(seen control.WorkerStatus) bool { return seen.Name == w.Name }); p.Disabled(w.Name) {
		entry.State = Disabled
	} else if err := w.CheckNeeds(p); err != nil && (at < 0 || hub.Workers[at].State != control.Up) {
		entry.Problems = append(entry.Problems, "cannot start: "+err.Error())
	} else if at >= 0 {
		entry.State, entry.Tools = string(hub.Workers[at].State), hub.Workers[at].Tools
		entry.Problems = append(entry.Problems, Problems(p, hub.Workers[at])...)
		entry.Problems = append(entry.Problems, pinProblems(p, w, hub.Workers[at])...)
	} else if s.Running {
		entry.Problems = append(entry.Problems, fmt.Sprintf("is in speedwave.yml but not started; run `speedwave up %s`", p.Name))
	}
	for _, refusal := range refusals {
		if refusal.Worker == w.Name {
			entry.Problems = append(entry.Problems, "was refused a connection to "+refusal.Detail)
		}
	}
	s.Workers = append(s.Workers, entry)
}

func (s *Status) addServices(ctx context.Context, p project.Project, state project.State, rt runtime.Runtime) (err error) {
	if s.Endpoints, err = EndpointsOf(p, state); err != nil {
		return err
	}
	warn := func(err error) {
		if err != nil {
			s.Warnings = append(s.Warnings, err.Error())
		}
	}
	s.ProxyLastUsed, err = audit.LastProxyRequest(p.AuditDir())
	warn(err)
	states, err := rt.States(ctx)
	warn(err)
	for name, service := range states {
		s.Services[name] = service.Phase
	}
	var down []string
	for _, service := range runtime.Written(p) {
		s.addEndings(ctx, rt, service, state.StartedAt)
		if s.Services[service] = cmp.Or(s.Services[service], runtime.Stopped); s.Services[service] != runtime.Running {
			down = append(down, service)
		}
	}
	if len(down) > 0 {
		warn(fmt.Errorf("not running: %s; `speedwave up %s` starts what is missing, and `speedwave logs -p %[2]s` may say why",
			strings.Join(down, ", "), p.Name))
	} else if !s.Running {
		warn(fmt.Errorf("the hub does not answer; `speedwave up %s` mends that, or says why", p.Name))
	}
	if warn(checkAudit(p)); !rt.Isolates() {
		s.Warnings = append(s.Warnings, NotIsolated(state))
	}
	return nil
}

func checkAudit(p project.Project) error {
	if _, err := os.Stat(p.AuditDir()); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is gone, and no call is sent without a record; `speedwave up %s` makes a new one", p.AuditDir(), p.Name)
	}
	return p.CheckAudit()
}
