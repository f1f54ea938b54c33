// Package runtime says what it takes to run a plan, and holds what all runtimes share: the files from which a role
// learns its part. The packages below it each implement [Runtime].
package runtime

import (
	"context"
	"io"

	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/compose/source"
)

// A Runtime runs the services of one project. Making one costs nothing and cannot fail: it connects when it has to.
type Runtime interface {
	// Isolates reports whether a service that is not OnHost can use and reach only what the plan says.
	Isolates() bool
	// Check finds out whether the project can run here. If the runtime is away, the error is an [UnavailableError].
	Check(ctx context.Context) (Engine, error)

	// Build returns a worker's program, and makes it unless it has been made.
	Build(ctx context.Context, worker string, build *source.Build) (Program, error)
	// Discard removes what Build made. With keepData, it first saves the files that the program wrote, and says where.
	Discard(ctx context.Context, worker string, build *source.Build, keepData bool) (kept string, err error)

	// Apply makes what runs match the deployment, and changes only what differs.
	Apply(ctx context.Context, d Deployment) (*Roles, error)
	// Abandoned reports whether services are wanted that nothing would start again. It is quick.
	Abandoned() bool
	// Stop ends every service, and waits for that.
	Stop(ctx context.Context) error

	// Attach runs a session until its command ends or ctx does, and leaves nothing of it. It returns the exit code.
	Attach(ctx context.Context, s Session) (int, error)

	// States returns each service that exists by name, even with an error.
	States(ctx context.Context) (map[string]State, error)
	// Log copies a service's log to w: at least the last lines, or all for a negative number. With follow it goes on.
	Log(ctx context.Context, service string, last int, follow bool, w io.Writer) error
	// Refusals returns the connections that workers were refused lately, and would be again.
	Refusals(ctx context.Context) []Refusal
	// Probe tests the isolation of what really runs. It returns the faults, and a note on what cannot be enforced.
	Probe(ctx context.Context) (note string, faults error)

	Close()
}

// A Narrator tells the user what goes on while a command runs.
type Narrator interface {
	// Step announces work that takes a while.
	Step(format string, args ...any)
	// Warn reports something that needs attention but does not stop the command.
	Warn(format string, args ...any)
}

// Silence is a [Narrator] that says nothing.
type Silence struct{}

// Step does nothing.
func (Silence) Step(string, ...any) {}

// Warn does nothing.
func (Silence) Warn(string, ...any) {}

// Engine is what a runtime stands on.
type Engine struct {
	// Address is remembered in the project's state, as a client rarely passes on the variables that chose it.
	Address     string
	Description string
}

// UnavailableError means that a runtime's engine cannot be used.
type UnavailableError struct{ Cause, Fix string }

func (e *UnavailableError) Error() string { return e.Cause + "; " + e.Fix }

// Deployment is a plan with all else that it takes to start it.
type Deployment struct {
	Project project.Project
	State   project.State
	Plan    plan.Plan
	// Programs are those of the workers that have a build.
	Programs map[string]Program
}

// Program is a third party's server, ready to start.
type Program struct {
	// Image is empty for a program that needs none of its own. ImageID changes when that name stands for another image.
	Image, ImageID string
	Command        []string
	// Folder is on the host and holds the program, and Dir is its working folder there.
	Folder, Dir string
}

// The phases of a service that every runtime has. One may add its own.
const (
	Running    = "running"
	Restarting = "restarting"
	Stopped    = "stopped"
)

// State is how a service is doing.
type State struct {
	Phase string
	// Ports are those of the host's loopback that it holds.
	Ports []int
	// PID is set for a process of the user's.
	PID int
}

// Refusal is a connection that was turned down.
type Refusal struct {
	Worker string
	// Detail names the host, the reason and the way out.
	Detail string
}

// Knock is what `speedwave role probe` reports of one address.
type Knock struct {
	Target string `json:"target"`
	// Blocked says why there was no answer, and is empty if there was one.
	Blocked string `json:"blocked,omitempty"`
}
