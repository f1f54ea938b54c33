package hub

import (
	"cmp"
	"context"
	"time"

	"speedwave/hub/catalog"
	"speedwave/hub/control"
	"speedwave/hub/internal/fault"
)

// firstContact is how long a call or search waits for a worker that the hub is
// reaching for the first time, as it is right after `up`.
const firstContact = time.Second

// resolve finds the tool behind a script's object and method.
func (x *execution) resolve(ctx context.Context, c *call) *fault.Error {
	v := x.hub.current()
	if service := v.objects[c.object]; service != nil && connecting(service) {
		v = x.hub.awaitContact(ctx, service)
	}
	service := v.objects[c.object]
	if service == nil {
		return fault.New(fault.UnknownMethod, "%s has been removed from the project.", c.object)
	}
	if reason := v.workers[service.Name].Stopped; reason != "" {
		return fault.New(fault.WorkerUnavailable, "The worker %s is not running, and only the user can change that: %s", service.Name, reason)
	} else if !service.Listed {
		cause := cmp.Or(service.LastError, "it is still starting")
		err := fault.New(fault.WorkerUnavailable,
			"The worker %s has not answered yet (`speedwave logs %[1]s -p %s` may say why): %s", service.Name, v.Project, cause)
		err.Retryable = !service.Lasting
		return err
	}
	tool := service.Tool(c.method)
	if tool == nil {
		err := fault.New(fault.UnknownMethod, "%s has no method %s.", c.object, c.method)
		err.Methods = v.methods(service)
		return err
	}
	c.view, c.tool = v, tool
	return nil
}

// awaitContact returns the view once the first attempt to reach each of the
// services has ended, or firstContact has passed.
func (h *Hub) awaitContact(ctx context.Context, services ...*catalog.Service) *view {
	ctx, cancel := context.WithTimeout(ctx, firstContact)
	defer cancel()
	for _, service := range services {
		if now := h.catalog.Snapshot().Service(service.Name); now != nil && connecting(now) && ctx.Err() == nil {
			h.catalog.Refresh(ctx, service.Name)
		}
	}
	return h.current()
}

func connecting(service *catalog.Service) bool { return service.State == control.Connecting }
