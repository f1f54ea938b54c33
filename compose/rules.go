package compose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"speedwave/compose/project"
	"speedwave/hub/catalog"
	"speedwave/hub/control"
	"speedwave/hub/policy"
	"speedwave/hub/upstream"
)

// CurrentHub returns the hub of a running project once it follows speedwave.yml as that is saved now.
func (s Stack) CurrentHub(ctx context.Context) (control.Client, error) {
	hub, status, err := s.hubStatus(ctx)
	if err != nil {
		return hub, err
	}
	config, err := s.Project.Config()
	if err == nil && s.outOfStep(config) && s.outOfStep(s.quiet().startable(config, "")) {
		if err = s.applySaved(ctx); err == nil {
			status, err = hub.Status(ctx)
		}
	}
	if err != nil || len(status.VoidRules) == 0 {
		return hub, err
	}
	return hub, errors.New(strings.Join(s.voidRules(status), "\n"))
}

func (s Stack) applySaved(ctx context.Context) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	e := &edit{}
	defer e.close()
	if err := s.beginEdit(ctx, e, ""); err != nil || !e.running || !s.outOfStep(e.config) {
		return err
	}
	s.Say.Step("Applying the edits in speedwave.yml")
	return s.follow(ctx, e, "")
}

func (s Stack) voidRules(status control.Status) []string {
	var mistakes []string
	for _, rule := range status.VoidRules {
		mistakes = append(mistakes, fmt.Sprintf("%s; correct or delete it in %s", rule, s.Project.ConfigFile()))
	}
	return mistakes
}

// Allow writes rules with which tools of a worker run unasked.
func (s Stack) Allow(ctx context.Context, name string, tools []string) error {
	return s.change(ctx, name, "", func(e *edit) error {
		if _, err := s.Project.Worker(name); err != nil {
			return err
		}
		known, err := s.knownTools(name, nil)
		if err != nil {
			return err
		}
		for _, tool := range tools {
			rule := policy.Rule{Worker: name, Tool: strings.TrimPrefix(tool, name+"."), Action: policy.Allow}
			if err := checkAllowed(e.config, rule, known); err != nil {
				return err
			}
			e.write.AddRules = append(e.write.AddRules, rule)
		}
		return nil
	})
}

// checkAllowed says why a rule at the end of the policy would not let its tools run.
func checkAllowed(config project.Config, rule policy.Rule, known []policy.Tool) error {
	rules := config.Policy
	rules.Rules = append(slices.Clone(rules.Rules), rule)
	compiled, err := rules.Compile()
	if err != nil || strings.TrimSpace(rule.Tool) == "" {
		return fmt.Errorf("%q is not the name of a tool", rule.Tool)
	}
	meant := namedBy(rule, known)
	if len(meant) == 0 && len(known) > 0 {
		return fmt.Errorf("worker %s has no tool %q; `speedwave search '*' --service %[1]s` lists them", rule.Worker, rule.Tool)
	}
	for _, tool := range meant {
		tool.ReadOnly = config.Workers[rule.Worker].ReadOnly
		if decision := compiled.Decide(tool); decision.Action != policy.Allow {
			return fmt.Errorf("%s would still not run unasked, because %s; change that in speedwave.yml", tool.Name, decision.Reason)
		}
	}
	return nil
}

// namedBy returns the tools that a rule without a type is about.
func namedBy(rule policy.Rule, tools []policy.Tool) []policy.Tool {
	rule.Action = policy.Deny
	only, err := policy.Rules{Rules: []policy.Rule{rule}}.Compile()
	return slices.DeleteFunc(slices.Clone(tools), func(tool policy.Tool) bool { return err != nil || only.Decide(tool).Action != policy.Deny })
}

// knownTools returns a third party's tools as they are pinned, or else as they were listed.
func (s Stack) knownTools(name string, listed []upstream.Tool) ([]policy.Tool, error) {
	pins, err := s.Project.Pins(name)
	if pins != nil {
		listed = nil
	}
	for _, pin := range pins {
		listed = append(listed, upstream.Tool{Name: pin.Name, Annotations: pin.Annotations})
	}
	slices.SortFunc(listed, func(a, b upstream.Tool) int { return strings.Compare(a.Name, b.Name) })
	names := make([]string, len(listed))
	for i, tool := range listed {
		names[i] = tool.Name
	}
	tools := make([]policy.Tool, len(listed))
	for i, method := range catalog.MethodNames(names) {
		toolType, undeclared := catalog.TypeOf(names[i], listed[i].Annotations)
		tools[i] = policy.Tool{Worker: name, Name: names[i], Method: method, Type: toolType, Undeclared: undeclared}
	}
	return tools, err
}

// meetTools follows the adding of a worker. It takes back the request's rules for tools that the server turns out to
// lack, which would count as mistakes, and returns the undeclared tools that ask.
func (s Stack) meetTools(ctx context.Context, request WorkerRequest, listed []upstream.Tool) (undeclared []string, err error) {
	tools, err := s.knownTools(request.Name, listed)
	if err != nil || len(tools) == 0 {
		return nil, err
	}
	stale := slices.DeleteFunc(slices.Clone(request.Rules), func(rule policy.Rule) bool {
		return rule.Tool == "" || len(namedBy(rule, tools)) > 0
	})
	for _, rule := range stale {
		s.Say.Warn("worker %s has no tool %s, so that needs no rule; a tool that comes later waits for `speedwave worker accept`", request.Name, rule.Tool)
	}
	if len(stale) > 0 {
		err = s.quiet().change(ctx, request.Name, "", func(e *edit) error {
			e.write.DropRules = stale
			return nil
		})
	}
	config, configErr := s.Project.Config()
	compiled, policyErr := config.Policy.Compile()
	if err := errors.Join(err, configErr, policyErr); err != nil {
		return nil, err
	}
	for _, tool := range tools {
		if tool.ReadOnly = config.Workers[request.Name].ReadOnly; compiled.Decide(tool).Undeclared {
			undeclared = append(undeclared, tool.Name)
		}
	}
	return undeclared, nil
}
