package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"speedwave/audit"
	"speedwave/hub/catalog"
	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox"
	"speedwave/hub/saved"
	"speedwave/hub/upstream"
)

const (
	// Each running saved script takes a process, so few of them run at once, at few levels.
	maxSavedDepth  = 4
	maxSavedAtOnce = 4
)

// savedService returns the saved scripts as a service, or nil if there are none or a worker has its name.
func savedService(s *settings) *catalog.Service {
	if _, taken := s.workers[saved.Service]; taken || len(s.Scripts) == 0 {
		return nil
	}
	var tools []upstream.Tool
	for _, name := range slices.Sorted(maps.Keys(s.scripts)) {
		script := s.scripts[name]
		tools = append(tools, upstream.Tool{
			Name: name, Description: script.Description, InputSchema: script.Input, OutputSchema: script.Output,
			Annotations: json.RawMessage(`{"destructiveHint":false}`),
		})
	}
	return catalog.Fixed(map[string][]upstream.Tool{saved.Service: tools}).Services[0]
}

// nested is what the saved scripts of one execution share.
type nested struct {
	mu       sync.Mutex
	turns    [maxSavedDepth]chan struct{}
	meanings map[string]sandbox.Meanings // by code
	output   sandbox.Output
	bytes    int
}

type depthKey struct{}

// callSaved runs a saved script in a sandbox of its own, as a part of this execution. So its calls take the same
// pipeline, and its tokens and names are the caller's.
func (x *execution) callSaved(ctx context.Context, v *view, method string, arguments []byte) ([]byte, *fault.Error) {
	c := &call{view: v, tool: v.saved.Tool(method), written: x.script.Seal(arguments)}
	depth, _ := ctx.Value(depthKey{}).(int)
	if c.tool == nil {
		return nil, fault.New(fault.UnknownMethod, "There is no saved script %s.", method)
	} else if depth == maxSavedDepth {
		return nil, fault.New(fault.LimitExceeded, "Saved scripts may call each other %d deep.", maxSavedDepth)
	}
	var err error
	if c.restored, err = x.script.Restore(c.written, true, nil); err != nil {
		return nil, fault.New(fault.InvalidArguments, "%s was not called: %v.", c.tool.Path, err)
	} else if err := x.validate(c); err != nil {
		return nil, err
	}
	script := c.view.scripts[c.tool.Name]
	meanings, turn := x.prepareSaved(script.Code, depth)
	meanings.Args = script.WithDefaults(arguments)
	awaited := context.WithValue(sandbox.Awaited(ctx), depthKey{}, depth+1)
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-awaited.Done():
		return nil, errEnded(c)
	}
	params, _ := x.script.AuditJSON(c.written) // each call that it makes has its own
	if err := x.hub.calls.Append(audit.Record{Event: audit.EventSaved, Execution: x.id, Subject: c.tool.Name, Params: params}); err != nil {
		return nil, x.hub.unrecorded(c.tool.Path+" was not run", err)
	}
	output, failure := x.hub.pool.Run(awaited, x.sandboxed(script.Code, meanings))
	if failure = cmp.Or(x.nested.add(output), failure); failure != nil {
		failure.Message = "In " + c.tool.Path + ": " + failure.Message
		return nil, failure
	}
	value := output.JSON()
	if x.rehearsal == nil {
		c.tool.Learn(value, x.isPersonal)
	}
	return value, nil
}

func (x *execution) prepareSaved(code string, depth int) (sandbox.Meanings, chan struct{}) {
	n := &x.nested
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.turns[depth] == nil {
		n.turns[depth] = make(chan struct{}, maxSavedAtOnce)
	}
	if n.meanings == nil {
		n.meanings = map[string]sandbox.Meanings{}
	}
	if _, read := n.meanings[code]; !read {
		n.meanings[code] = x.readSource(code)
	}
	return n.meanings[code], n.turns[depth]
}

// add keeps all of a saved script's output but its value for the caller's result.
func (n *nested) add(o sandbox.Output) *fault.Error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, line := range slices.Concat(o.Console, o.Notices) {
		n.bytes += len(line) + 16
	}
	for _, media := range o.Media {
		n.bytes += len(media.Data)
	}
	if n.bytes > sandbox.MaxValueBytes/4 {
		return fault.New(fault.LimitExceeded, "the saved scripts have written more than %d MB to the console", sandbox.MaxValueBytes/4>>20)
	}
	n.output = n.output.With(o)
	return nil
}
