package hub

import (
	"fmt"

	"speedwave/hub/catalog"
	"speedwave/hub/control"
	"speedwave/hub/policy"
)

func (v *view) status() control.Status {
	status := control.Status{Revision: v.Revision, Workers: []control.WorkerStatus{}}
	if v.broken != nil {
		status.ConfigError = v.broken.Error()
	}
	for _, service := range v.snapshot.Services {
		status.Workers = append(status.Workers, v.workerStatus(service))
		if service.Listed && len(service.Tools) == 0 {
			status.Warnings = append(status.Warnings, fmt.Sprintf("worker %s offers no tools, and Speedwave does not pass on prompts or resources", service.Name))
		}
		for _, skipped := range service.Skipped {
			status.Warnings = append(status.Warnings, fmt.Sprintf("%s: %q is skipped: %s", service.Name, skipped.Name, v.pii.AuditText(skipped.Reason)))
		}
	}
	if v.unshown > 0 {
		status.Warnings = append(status.Warnings, fmt.Sprintf(
			"the signatures of %d tools with deferLoading: false do not fit into the description of execute_code; search_tools still finds them", v.unshown))
	}
	status.Warnings = append(status.Warnings, v.review.Idle...)
	status.VoidRules = v.review.Void
	return status
}

func (v *view) workerStatus(service *catalog.Service) control.WorkerStatus {
	status := control.WorkerStatus{
		Name: service.Name, State: service.State, Starting: service.Starting, Lasting: service.Lasting,
		Error: v.pii.AuditText(service.LastError), Tools: len(service.Tools),
	}
	pins := v.workers[service.Name].Pins
	for _, tool := range service.Tools {
		r := v.restricted[tool]
		switch _, pinned := pins[tool.Name]; {
		case r.isNew:
			status.New = append(status.New, tool.Name)
		case r.withheld:
			status.Withheld = append(status.Withheld, tool.Name)
		case !pinned:
			status.Unpinned = append(status.Unpinned, tool.Name)
		}
		if r.Action == policy.Deny {
			status.Denied = append(status.Denied, tool.Name)
		}
		if tool.Undeclared {
			status.Undeclared = append(status.Undeclared, tool.Name)
		}
	}
	return status
}

func declarations(service *catalog.Service) []control.Tool {
	tools := make([]control.Tool, len(service.Tools))
	for i, tool := range service.Tools {
		tools[i] = catalog.Pin(tool.Tool)
	}
	return tools
}
