package hub

import (
	"speedwave/hub/internal/fault"
	"speedwave/hub/pii"
	"speedwave/hub/policy"
)

// authorise refuses a call that no person's answer could allow.
func (x *execution) authorise(c *call) *fault.Error {
	if err := c.view.usable(); err != nil {
		return x.deny(c, "%s", err.Message)
	}
	switch r := c.view.restricted[c.tool]; {
	case r.Action == policy.Deny:
		return x.forbid(c, r.Decision)
	case r.isNew:
		return x.deny(c, "%s is withheld, because it is new since its worker was accepted. The user can review it with `speedwave worker accept %s -p %s`.",
			c.tool.Path, c.tool.Service, c.view.Project)
	case r.withheld:
		return x.deny(c, "%s is withheld, because it has changed since it was accepted. The user can review the change with `speedwave worker accept %s -p %s`.",
			c.tool.Path, c.tool.Service, c.view.Project)
	}
	return nil
}

// judge settles the decision about a call, for which rules on arguments need the restored values.
func (x *execution) judge(c *call) *fault.Error {
	if c.decision = c.view.restricted[c.tool].Decision; c.decision.ByArguments {
		c.decision = c.view.review.DecideCall(c.view.subject(c.tool), c.restored)
	}
	if c.decision.Action == policy.Deny {
		return x.forbid(c, c.decision)
	} else if c.withSecret {
		c.decision = policy.Decision{Action: policy.Ask, Reason: pii.SecretInArguments}
	}
	return nil
}

func (x *execution) forbid(c *call, d policy.Decision) *fault.Error {
	return x.deny(c, "%s is denied, because %s. Only the user can change that, in speedwave.yml.", c.tool.Path, d.Reason)
}
