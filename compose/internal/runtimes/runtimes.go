// Package runtimes is the table of the places where a project can run.
package runtimes

import (
	"errors"
	"fmt"
	"strings"

	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/runtime/docker"
	"speedwave/compose/runtime/local"
)

// all is in the order of preference. The last needs nothing but this machine.
var all = []struct {
	name string
	open func(project.Project, project.State, runtime.Narrator) runtime.Runtime
}{
	{docker.Name, func(p project.Project, s project.State, n runtime.Narrator) runtime.Runtime {
		return docker.New(p, s, n)
	}},
	{local.Name, func(p project.Project, _ project.State, n runtime.Narrator) runtime.Runtime { return local.New(p, n) }},
}

// Names returns the values of --runtime, the preferred one first.
func Names() (names []string) {
	for _, row := range all {
		names = append(names, row.name)
	}
	return names
}

// Open returns the runtime that a state names.
func Open(p project.Project, state project.State, say runtime.Narrator) (runtime.Runtime, error) {
	for _, row := range all {
		if row.name == state.Runtime {
			return row.open(p, state, say), nil
		}
	}
	return nil, fmt.Errorf("%q is no runtime; use %s", state.Runtime, strings.Join(Names(), " or "))
}

// OrLocal adds the other way out to the error of a command that needs an engine and takes --runtime.
func OrLocal(err error) error {
	if _, unavailable := errors.AsType[*runtime.UnavailableError](err); unavailable {
		return fmt.Errorf("%w, or pass --runtime %s to run without containers and their isolation", err, local.Name)
	}
	return err
}
