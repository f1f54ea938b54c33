package compose

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"speedwave/compose/project"
	"speedwave/hub/control"
)

// pinNewTools pins each tool of a third party that has no pin yet, and reports whether there was one.
func (s Stack) pinNewTools(ctx context.Context, hub control.Client, config project.Config, status control.Status) (bool, error) {
	pinned := false
	for _, worker := range status.Workers {
		if config.Workers[worker.Name].Source() == project.Builtin || len(worker.Unpinned) == 0 {
			continue
		}
		tools, err := hub.Tools(ctx, worker.Name)
		if err != nil {
			return false, err
		}
		pins, err := s.Project.Pins(worker.Name)
		if err != nil {
			return false, err
		}
		known := len(pins) > 0
		for _, tool := range tools {
			if _, has := pins[tool.Name]; !has {
				pins[tool.Name], pinned = tool, true
				if known {
					s.Say.Warn("worker %s has a new tool, %s, which is now pinned", worker.Name, tool.Name)
				}
			}
		}
		if err := s.Project.SavePins(worker.Name, pins); err != nil {
			return false, err
		}
	}
	return pinned, nil
}

// ToolChange is a tool that differs from its pin, or has none.
type ToolChange struct {
	Name string
	New  bool
	// Diff is in the unified format, and is the third party's text.
	Diff string
}

// Accept shows review how a worker's tools have changed and, if it returns nil,
// pins them as they were shown. It returns the number of tools pinned.
func (s Stack) Accept(ctx context.Context, name string, review func([]ToolChange) error) (int, error) {
	worker, err := s.Project.Worker(name)
	if err != nil {
		return 0, err
	}
	if worker.Source() == project.Builtin {
		return 0, fmt.Errorf("%s is built in, so its tools change only with Speedwave and have no pins", name)
	}
	hub, err := s.Hub(ctx)
	if err != nil {
		return 0, err
	}
	if status, err := hub.Refresh(ctx, name); err != nil {
		return 0, fmt.Errorf("worker %s: %w; run `speedwave up %s` first", name, err, s.Project.Name)
	} else if status.State != control.Up {
		return 0, fmt.Errorf("worker %s is down, so its tools cannot be compared: %s", name, status.Error)
	}
	tools, err := hub.Tools(ctx, name)
	if err != nil {
		return 0, err
	}
	pins, err := s.Project.Pins(name)
	if err != nil {
		return 0, err
	}
	var changes []ToolChange
	for _, tool := range tools {
		if pin, has := pins[tool.Name]; pin.Fingerprint != tool.Fingerprint {
			changes = append(changes, ToolChange{Name: tool.Name, New: !has, Diff: difference(pin, tool)})
			tool.Withheld = false
			pins[tool.Name] = tool
		}
	}
	if len(changes) == 0 {
		return 0, nil
	}
	if err := review(changes); err != nil {
		return 0, err
	}
	return len(changes), s.change(ctx, name, "", func(*edit) error { return s.Project.SavePins(name, pins) })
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
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	for _, part := range []struct {
		name string
		raw  json.RawMessage
	}{{"input", tool.InputSchema}, {"output", tool.OutputSchema}, {"annotations", tool.Annotations}} {
		var tree any // a third party's JSON, of any shape
		decoder := json.NewDecoder(bytes.NewReader(part.raw))
		if decoder.UseNumber(); decoder.Decode(&tree) == nil {
			fmt.Fprintf(&text, "%s: ", part.name)
			_ = encoder.Encode(tree)
		}
	}
	return text.String()
}
