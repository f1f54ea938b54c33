package compose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"speedwave/compose/inspect"
	"speedwave/compose/project"
	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/policy"
	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// An Explanation is what the hub would decide about a call.
type Explanation struct {
	Tool   string           `json:"tool"`
	Type   mcpwire.ToolType `json:"type"`
	Action policy.Action    `json:"action"`
	// Reason completes "because …".
	Reason string `json:"reason"`
	// Rule is the one that decides, if one does.
	Rule    *policy.Rule `json:"rule,omitempty"`
	Remarks []string     `json:"remarks,omitempty"`
}

// Explain decides as the hub does, by the config that counts and the tools as they are pinned. It calls no worker.
// arguments are a JSON object, or nil.
func Explain(ctx context.Context, p project.Project, name string, arguments []byte) (e Explanation, err error) {
	config, err := inspect.Config(p)
	if err != nil {
		return e, err
	}
	var all []policy.Worker
	var tools []policy.Tool
	for _, worker := range config.Names() {
		known, err := knownTools(p, config.Workers[worker])
		if err != nil {
			return e, err
		}
		all, tools = append(all, policy.Worker{Name: worker, Listed: len(known) > 0, Tools: known}), append(tools, known...)
	}
	meant := namedBy(policy.Rule{Tool: name}, tools)
	if len(meant) == 0 {
		return e, fmt.Errorf("no tool %q is known; `speedwave search` finds names, and a tool that is not pinned yet is unknown here", name)
	} else if len(meant) > 1 {
		names := kit.Each(meant, func(t policy.Tool) string { return t.Worker + "." + t.Method })
		return e, fmt.Errorf("%q may mean %s; give one of them", name, text.Shorten(strings.Join(names, ", "), 300))
	}
	tool, restored, withSecret := meant[0], []byte("{}"), false
	if arguments != nil {
		engine, err := pii.Load(p.KeyDir(), config.File.PII)
		if err != nil {
			return e, err
		}
		script := pii.NewScript(func() *pii.Engine { return engine })
		_, err = script.Restore(arguments, config.File.PII.MayReceiveSecrets(tool.Worker), nil)
		withSecret = errors.Is(err, pii.ErrSecret)
		if restored, err = script.Restore(arguments, true, nil); err != nil {
			return e, err
		}
	}
	compiled, err := config.File.Policy.Compile()
	if err != nil {
		return e, err
	}
	review := compiled.Review(all)
	d := review.DecideCall(tool, restored)
	if withSecret && d.Action != policy.Deny {
		d = policy.Decision{Action: policy.Ask, Reason: pii.SecretInArguments}
	}
	e = Explanation{Tool: tool.Worker + "." + tool.Method, Type: tool.Type, Action: d.Action, Reason: d.Reason, Rule: d.Rule}
	_, hub, _ := inspect.Hub(ctx, p)
	for _, w := range hub.Workers {
		if w.Name == tool.Worker && slices.Contains(w.Withheld, tool.Name) {
			e.Action, e.Rule, e.Reason = policy.Deny, nil, "it has changed since it was pinned; see `speedwave worker accept "+w.Name+"`"
		}
	}
	remark := func(applies bool, format string, args ...any) {
		if applies {
			e.Remarks = append(e.Remarks, fmt.Sprintf(format, args...))
		}
	}
	limit, stopped, untrusted := config.File.Policy.MaxWrites, inspect.Startable(p, config).Stopped[tool.Worker], inspect.CheckTrust(p)
	remark(arguments == nil && review.Decide(tool).ByArguments, "That is for a call without arguments; a rule on arguments may decide otherwise.")
	remark(limit != nil && tool.Type != mcpwire.Read && e.Action != policy.Deny, "It counts towards policy.max_writes.")
	remark(stopped != "", "Its worker does not run: %s.", stopped)
	remark(untrusted != nil, "That is by the trusted copy: %v.", untrusted)
	return e, nil
}
