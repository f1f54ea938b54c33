package compose

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"speedwave/compose/inspect"
	"speedwave/compose/project"
	"speedwave/compose/source"
	"speedwave/hub/catalog"
	"speedwave/hub/control"
	"speedwave/hub/mcpwire"
	"speedwave/hub/upstream"
)

// pinFirstSight pins the tools of each third party that is up for the first time, and reports whether there was one.
func (c *change) pinFirstSight(ctx context.Context, hub control.Client, config source.Config, status control.Status) (bool, error) {
	pinned := false
	for _, worker := range status.Workers {
		if !config.Workers[worker.Name].ThirdParty() || worker.State != control.Up {
			continue
		}
		if pins, err := c.project.Pins(worker.Name); err != nil {
			return false, err
		} else if pins != nil {
			continue
		}
		tools, err := hub.Tools(ctx, worker.Name)
		if err != nil {
			return false, err
		}
		pins := project.Pins{}
		for _, tool := range tools {
			pins[tool.Name] = tool
		}
		if err := c.project.SavePins(worker.Name, pins); err != nil {
			return false, err
		}
		pinned = true
	}
	return pinned, nil
}

// pinListed pins the tools of a trial, unless there are pins already, so that none slips in before the first start.
func pinListed(p project.Project, name string, listed []upstream.Tool) error {
	pins, err := p.Pins(name)
	if err != nil || pins != nil || len(listed) == 0 {
		return err
	}
	pins = project.Pins{}
	for _, t := range listed {
		pins[t.Name] = catalog.Pin(t)
	}
	return p.SavePins(name, pins)
}

// ToolChange is a tool that differs from its pin, or has none.
type ToolChange struct {
	Name string
	// Was and Type are READ, WRITE or DELETE. A new tool has no Was.
	Was, Type mcpwire.ToolType
	// Diff is in the unified format, and is the third party's text.
	Diff string
}

func (c ToolChange) rank() int {
	return slices.Index([]bool{c.Was != "" && c.Was != c.Type, c.Was == "", true}, true)
}

// Accept shows review how a worker's tools have changed, and which are gone, and if it returns nil
// pins them as they were shown. It returns the number of tools pinned.
func Accept(ctx context.Context, p project.Project, say Narrator, name string, review func(changes []ToolChange, gone []string) error) (int, error) {
	config, err := inspect.Config(p)
	if err != nil {
		return 0, err
	}
	if worker, err := config.Worker(p, name); err != nil {
		return 0, err
	} else if !worker.ThirdParty() {
		return 0, fmt.Errorf("%s is built in, so its tools change only with Speedwave and have no pins", name)
	}
	hub, _, err := inspect.Hub(ctx, p)
	if err != nil {
		return 0, err
	}
	if status, err := hub.Refresh(ctx, name); err != nil {
		return 0, fmt.Errorf("worker %s: %w; run `speedwave up %s` first", name, err, p.Name)
	} else if status.State != control.Up {
		return 0, fmt.Errorf("worker %s is down, so its tools cannot be compared: %s", name, status.Error)
	}
	tools, err := hub.Tools(ctx, name)
	if err != nil {
		return 0, err
	}
	pins, err := p.Pins(name)
	if err != nil {
		return 0, err
	}
	if pins == nil {
		pins = project.Pins{}
	}
	gone := slices.DeleteFunc(slices.Sorted(maps.Keys(pins)), func(name string) bool {
		return slices.ContainsFunc(tools, func(tool control.Tool) bool { return tool.Name == name })
	})
	var changes []ToolChange
	for _, tool := range tools {
		if pin, has := pins[tool.Name]; pin.Fingerprint != tool.Fingerprint {
			change := ToolChange{Name: tool.Name, Type: tool.Type, Diff: difference(pin, tool)}
			if has {
				change.Was, _ = catalog.TypeOf(pin.Name, pin.Annotations)
			}
			changes = append(changes, change)
			pins[tool.Name] = tool
		}
	}
	if len(changes) == 0 {
		return 0, nil
	}
	// A tool that has become a READ no longer asks, which matters more than any wording.
	slices.SortStableFunc(changes, func(a, b ToolChange) int { return a.rank() - b.rank() })
	if err := review(changes, gone); err != nil {
		return 0, err
	}
	return len(changes), editWorker(ctx, p, say, name, "", func(e *edit) error {
		return e.commit(ctx, func() error { return p.SavePins(name, pins) })
	})
}

// difference is never empty, as nobody should be asked to accept a change without a word about it.
func difference(pin, tool control.Tool) string {
	return cmp.Or(udiff.Unified("pinned", "now", definition(pin), definition(tool)),
		"Only the way in which its schemas are written has changed.\n")
}

// definition lays a tool out in lines, with its schemas' keys in order, so that a diff shows only what differs.
func definition(tool control.Tool) string {
	if tool.Name == "" {
		return ""
	}
	var text bytes.Buffer
	if tool.Title != "" {
		fmt.Fprintf(&text, "title: %s\n", tool.Title)
	}
	fmt.Fprintf(&text, "description:\n%s\n", tool.Description)
	for _, part := range []struct {
		name string
		raw  json.RawMessage
	}{{"input", tool.InputSchema}, {"output", tool.OutputSchema}, {"annotations", tool.Annotations}} {
		laidOut := jsontext.Value(slices.Clone(part.raw))
		if laidOut.Format(jsontext.ReorderRawObjects(true), jsontext.WithIndent("  ")) == nil {
			fmt.Fprintf(&text, "%s: %s\n", part.name, laidOut)
		} else if len(part.raw) > 0 {
			fmt.Fprintf(&text, "%s: %s\n", part.name, part.raw)
		}
	}
	return text.String()
}
