// Package local runs a project's roles as processes of the user: all of them, or those that another runtime leaves on
// the host. It does not isolate.
//
// One detached supervisor per project restarts them and rotates their logs. The command writes the wanted processes to
// a file and signals it. A lock tells that it is alive, so a process id left over from before a reboot is never
// signalled. Its children end when their input closes, so none outlives it.
package local

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"os"

	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/runtime/internal/bundle"
)

// Name is the runtime's, for --runtime.
const Name = "local"

// Runtime implements [runtime.Runtime].
type Runtime struct {
	project   project.Project
	say       runtime.Narrator
	processes processes
}

// New returns the runtime of a project.
func New(p project.Project, say runtime.Narrator) *Runtime {
	return &Runtime{project: p, say: say, processes: processes{runDir: p.Path("generated", "run"), logDir: p.Path("logs")}}
}

// Isolates is false.
func (*Runtime) Isolates() bool { return false }

// Check has nothing to look for.
func (*Runtime) Check(context.Context) (runtime.Engine, error) { return runtime.Engine{}, nil }

// Apply starts every service as a process.
func (r *Runtime) Apply(ctx context.Context, d runtime.Deployment) (*runtime.Roles, error) {
	roles, err := runtime.Place(d, false)
	if err != nil {
		return nil, err
	}
	if err := roles.Seal(); err != nil {
		return nil, err
	}
	return roles, r.Run(ctx, roles)
}

// Run writes the roles' files, and makes those that are not isolated the processes that run.
func (r *Runtime) Run(ctx context.Context, roles *runtime.Roles) error {
	if err := roles.Write(); err != nil {
		return err
	}
	var wanted []process
	for _, role := range roles.All {
		if !role.Isolated {
			args := []string{"role", string(role.Kind), runtime.Folder(r.project, role.Name)}
			wanted = append(wanted, process{Name: role.Name, Args: args, Stamp: role.Stamp})
		}
	}
	if len(wanted) == 0 {
		return r.processes.stop(ctx)
	}
	self, err := bundle.Self()
	if err != nil {
		return err
	}
	binary, err := self.Install(r.binaries())
	if err != nil {
		return err
	}
	if roles.Started, err = r.processes.apply(ctx, binary, roles.State.Env, wanted); err != nil {
		return err
	}
	return self.RemoveOthers(r.binaries())
}

// binaries holds the copy of our binary that the processes run from.
func (r *Runtime) binaries() string { return r.project.Path("generated", "bin") }

// Abandoned reports whether the supervisor has died.
func (r *Runtime) Abandoned() bool { return r.processes.abandoned() }

// Stop ends the supervisor, and with it the processes.
func (r *Runtime) Stop(ctx context.Context) error {
	if err := r.processes.stop(ctx); err != nil {
		return err
	}
	return os.RemoveAll(r.binaries())
}

// Attach fails, as a process would be confined by nothing.
func (*Runtime) Attach(context.Context, runtime.Session) (int, error) {
	return 0, errors.ErrUnsupported
}

// States returns none if the supervisor is not running.
func (r *Runtime) States(context.Context) (map[string]runtime.State, error) {
	states := map[string]runtime.State{}
	report, _ := r.processes.report()
	for name, process := range report.Processes {
		state := runtime.State{Phase: runtime.Restarting}
		if process.PID != 0 {
			state = runtime.State{Phase: runtime.Running, PID: process.PID}
			spec, _ := runtime.WrittenSpec(r.project, name)
			if address, err := netip.ParseAddrPort(spec.Listen); err == nil {
				state.Ports = []int{int(address.Port())}
			}
		}
		states[name] = state
	}
	return states, nil
}

// Log copies the whole of a process's log file, which outlasts the process.
func (r *Runtime) Log(ctx context.Context, service string, _ int, follow bool, w io.Writer) error {
	return r.processes.log(ctx, service, follow, w)
}

// Refusals returns none, as nothing is refused.
func (*Runtime) Refusals(context.Context) []runtime.Refusal { return nil }

// Probe fails, as there is no isolation to test.
func (*Runtime) Probe(context.Context) (string, error) { return "", errors.ErrUnsupported }

// Close has nothing to let go of.
func (*Runtime) Close() {}
