// Package policy decides whether a tool call is allowed, needs a person's
// approval, or is denied.
//
// A decision depends on the tool alone, never on its arguments, so a denied
// tool can be left out of search. The read-only switches come first and no rule
// overrides them. Then the first matching rule decides. Without one, READ and
// WRITE are allowed and DELETE asks. A Review finds the rules that a mistake has
// made void, and asks before the calls that they may have meant.
package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"speedwave/hub/mcpwire"
)

// Action is what happens to a call.
type Action string

// The actions, as they are written in a rule.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

const (
	defaultApprovalTimeout = 2 * time.Minute
	maxApprovalTimeout     = time.Hour
)

// Rules is the policy section of speedwave.yml. The zero value is the default
// policy. Values may be written in any letter case.
type Rules struct {
	// ReadOnly denies every WRITE and DELETE tool of the project.
	ReadOnly bool `yaml:"read_only,omitempty" json:"read_only,omitempty"`
	// ApprovalTimeout is how long a call waits for an answer, such as "90s".
	ApprovalTimeout string `yaml:"approval_timeout,omitempty" json:"approval_timeout,omitempty"`
	// TerminalOnly takes approvals from `speedwave approve` alone, for clients
	// that cannot be trusted to show the question to a person.
	TerminalOnly bool `yaml:"terminal_only,omitempty" json:"terminal_only,omitempty"`
	// Rules are tried in order.
	Rules []Rule `yaml:"rules,omitempty" json:"rules,omitempty"`
}

// Rule applies its action to the tools that match all of its other fields. An
// empty field matches every tool.
type Rule struct {
	// Worker and Tool are patterns, in which * stands for any text and ? for
	// one character.
	Worker string `yaml:"worker,omitempty" json:"worker,omitempty"`
	Tool   string `yaml:"tool,omitempty" json:"tool,omitempty"`
	// Except are patterns of tools that the rule leaves to the rules after it.
	Except []string `yaml:"except,omitempty,flow" json:"except,omitempty"`
	// Type is READ, WRITE or DELETE.
	Type   string `yaml:"type,omitempty" json:"type,omitempty"`
	Action Action `yaml:"action" json:"action"`
}

// Validate reports the first mistake, starting with the field's path.
func (r Rules) Validate() error {
	_, err := r.Compile()
	return err
}

// CheckWorkers reports the first rule whose worker matches none of the given
// names. Such a rule is usually a typing mistake, and protects nothing.
func (r Rules) CheckWorkers(names []string) error {
	for i, rule := range r.Rules {
		worker := compileWorker(rule.Worker)
		if worker == nil || slices.ContainsFunc(names, func(name string) bool { return worker.matches(squash(name)) }) {
			continue
		}
		known := "the project has no workers"
		if len(names) > 0 {
			known = "the workers are " + strings.Join(names, ", ")
		}
		return fmt.Errorf("policy.rules[%d].worker: no worker matches %q; %s", i, rule.Worker, known)
	}
	return nil
}

// Policy is a set of rules that is ready to decide. It is immutable.
type Policy struct {
	ApprovalTimeout time.Duration
	TerminalOnly    bool

	readOnly bool
	rules    []rule
}

// Does returns the rule's action, however it was typed.
func (r Rule) Does() Action { return Action(strings.ToLower(strings.TrimSpace(string(r.Action)))) }

// Names reports whether the rule gives a worker's name, in any spelling and without a wildcard.
func (r Rule) Names(worker string) bool {
	p := compileWorker(r.Worker)
	return p != nil && !isWildcard(r.Worker) && p.matches(squash(worker))
}

type rule struct {
	written      Rule
	worker, tool *pattern
	except       []*pattern
	toolType     mcpwire.ToolType
	action       Action
}

// Compile checks the rules and prepares them.
func (r Rules) Compile() (*Policy, error) {
	p := &Policy{ApprovalTimeout: defaultApprovalTimeout, TerminalOnly: r.TerminalOnly, readOnly: r.ReadOnly}
	if text := strings.ToLower(strings.Join(strings.Fields(r.ApprovalTimeout), "")); text != "" {
		limit, err := time.ParseDuration(text)
		if err != nil {
			return nil, fmt.Errorf("policy.approval_timeout: %q is not a duration; write a number with its unit, such as 90s or 5m", r.ApprovalTimeout)
		}
		if limit <= 0 || limit > maxApprovalTimeout {
			return nil, fmt.Errorf("policy.approval_timeout: %q is out of range; it must be above zero and at most 1h", r.ApprovalTimeout)
		}
		p.ApprovalTimeout = limit
	}
	for i, written := range r.Rules {
		compiled := rule{
			written:  written,
			worker:   compileWorker(written.Worker),
			tool:     compilePattern(written.Tool),
			toolType: mcpwire.ToolType(strings.ToUpper(strings.TrimSpace(written.Type))),
			action:   written.Does(),
		}
		switch {
		case compiled.action == "":
			return nil, fmt.Errorf("policy.rules[%d].action: missing; use allow, ask or deny", i)
		case !slices.Contains([]Action{Allow, Ask, Deny}, compiled.action):
			return nil, fmt.Errorf("policy.rules[%d].action: %q is not an action; use allow, ask or deny", i, written.Action)
		case !slices.Contains([]mcpwire.ToolType{"", mcpwire.Read, mcpwire.Write, mcpwire.Delete}, compiled.toolType):
			return nil, fmt.Errorf("policy.rules[%d].type: %q is not a type; use one of read, write and delete", i, written.Type)
		case strings.ContainsAny(written.Worker, notGlob):
			return nil, fmt.Errorf("policy.rules[%d].worker: %q %s", i, written.Worker, notGlobAdvice)
		case strings.ContainsAny(written.Tool, notGlob):
			return nil, fmt.Errorf("policy.rules[%d].tool: %q %s", i, written.Tool, notGlobAdvice)
		}
		for j, glob := range written.Except {
			except := compilePattern(glob)
			switch {
			case except == nil:
				return nil, fmt.Errorf("policy.rules[%d].except[%d]: %q leaves the rule no tool; name one, or delete the item", i, j, glob)
			case strings.ContainsAny(glob, notGlob):
				return nil, fmt.Errorf("policy.rules[%d].except[%d]: %q is not a pattern; only * and ? are special, so write one item for each name", i, j, glob)
			}
			compiled.except = append(compiled.except, except)
		}
		p.rules = append(p.rules, compiled)
	}
	return p, nil
}

// Tool is what a decision is about.
type Tool struct {
	Worker string
	// Name is the worker's name for the tool, and Method the one in scripts.
	Name, Method string
	Type         mcpwire.ToolType
	// Undeclared says that the tool is DELETE only because it does not say otherwise.
	Undeclared bool
	// ReadOnly is the worker's read-only switch.
	ReadOnly bool
}

// Decision is an action with its ground.
type Decision struct {
	Action Action
	// Reason completes "because …", and names the setting to change.
	Reason string
	// Undeclared says that the only ground for asking is that the tool is undeclared.
	Undeclared bool
}

// Decide returns what happens to calls of the tool. An undeclared one may be a WRITE as well as a DELETE, so it gets
// the stricter of the two decisions.
func (p *Policy) Decide(t Tool) Decision {
	d := p.decide(t)
	if t.Undeclared {
		if w := p.decide(t.asWrite()); w.Action == Deny && d.Action != Deny || w.Action == Ask && d.Action == Allow {
			return w
		}
	}
	return d
}

func (t Tool) asWrite() Tool {
	t.Type, t.Undeclared = mcpwire.Write, false
	return t
}

func (p *Policy) decide(t Tool) Decision {
	switch {
	case t.Type != mcpwire.Read && p.readOnly:
		return Decision{Action: Deny, Reason: "the project is read-only (policy.read_only)"}
	case t.Type != mcpwire.Read && t.ReadOnly:
		return Decision{Action: Deny, Reason: "the worker " + t.Worker + " is read-only"}
	}
	if i := firstMatch(p.rules, t); i >= 0 {
		return Decision{Action: p.rules[i].action, Reason: fmt.Sprintf("policy.rules[%d] says %s", i, p.rules[i].action)}
	}
	switch {
	case t.Type == mcpwire.Read || t.Type == mcpwire.Write:
		return Decision{Action: Allow, Reason: "no rule matches it"}
	case t.Undeclared:
		return Decision{Action: Ask, Reason: "its server does not say whether it destroys data", Undeclared: true}
	}
	return Decision{Action: Ask, Reason: "it can destroy data"}
}

// firstMatch returns the index of the rule that decides about a tool, or -1.
func firstMatch(rules []rule, t Tool) int {
	return slices.IndexFunc(rules, func(r rule) bool { return r.matches(t) })
}

// matches reports whether the rule applies to the tool under its stated type. covers is wider: a rule that restricts
// WRITE tools also covers an undeclared one, which may be a WRITE.
func (r rule) matches(t Tool) bool { return (r.toolType == "" || r.toolType == t.Type) && r.covers(t) }

func (r rule) covers(t Tool) bool {
	return r.hasType(t) && r.worker.matches(squash(t.Worker)) && r.hasName(t)
}

func (r rule) hasType(t Tool) bool {
	return r.toolType == "" || r.toolType == t.Type || t.Undeclared && r.toolType == mcpwire.Write && r.action != Allow
}

func (r rule) hasName(t Tool) bool {
	return r.tool.names(t, r.action != Allow) &&
		!slices.ContainsFunc(r.except, func(p *pattern) bool { return p.names(t, r.action == Allow) })
}
