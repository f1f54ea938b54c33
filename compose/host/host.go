// Package host runs a project's roles as processes of the user: all of them in
// the local runtime, and the bridge with the workers behind it in the Docker
// runtime.
//
// One detached supervisor per project does for processes what the engine does
// for containers: it restarts them and rotates their logs. The command writes
// the wanted processes to a file and signals it. A lock tells that it is alive,
// so a process id left over from before a reboot is never signalled, and its
// children end when their input closes, so none outlives it.
package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"speedwave/compose/internal/jsonfile"
)

// The files in a project's run folder.
const (
	lockFile   = "supervisor.lock"
	wantedFile = "wanted.json"
	reportFile = "report.json"
)

// Host is the place of one project's processes.
type Host struct {
	// RunDir is their working directory. Sockets there have relative names, as
	// a full path can be longer than a socket's address.
	RunDir string
	LogDir string
}

// Process is a run of our own binary.
type Process struct {
	Name string   `json:"name"`
	Args []string `json:"args"`
	// Stamp differs when the process has to be started anew.
	Stamp string `json:"stamp"`
}

// State is what the supervisor knows about a process.
type State struct {
	// PID is 0 while the process waits for its restart.
	PID      int    `json:"pid"`
	Restarts int    `json:"restarts"`
	Stamp    string `json:"stamp"`
}

type wanted struct {
	Revision  string    `json:"revision"`
	Binary    string    `json:"binary"`
	LogDir    string    `json:"log_dir"`
	Env       []string  `json:"env"`
	Processes []Process `json:"processes"`
}

type report struct {
	PID       int              `json:"pid"`
	Binary    string           `json:"binary"`
	Revision  string           `json:"revision"`
	Processes map[string]State `json:"processes"`
}

// Apply makes the given processes the ones that run, and returns the names of
// those that it started. They see env and nothing of the caller's environment.
func (h Host) Apply(ctx context.Context, binary string, env []string, processes []Process) (started []string, err error) {
	before, alive := h.report()
	if !alive || before.Binary != binary {
		if err := h.Stop(ctx); err != nil {
			return nil, err
		}
		before, alive = report{}, false
	}
	if err := errors.Join(os.MkdirAll(h.RunDir, 0o700), os.MkdirAll(h.LogDir, 0o700)); err != nil {
		return nil, err
	}
	want := wanted{Revision: rand.Text(), Binary: binary, LogDir: h.LogDir, Env: env, Processes: processes}
	if err := jsonfile.Write(filepath.Join(h.RunDir, wantedFile), want); err != nil {
		return nil, err
	}
	if alive {
		err = syscall.Kill(before.PID, syscall.SIGHUP)
	} else {
		err = h.spawn(binary)
	}
	if err == nil {
		err = await(ctx, func() bool {
			now, _ := jsonfile.Read[report](filepath.Join(h.RunDir, reportFile))
			return now.Revision == want.Revision
		})
	}
	if err != nil {
		return nil, fmt.Errorf("starting the project's processes: %w; see %s", err, h.logFile(supervisorName))
	}
	for _, process := range processes {
		if was := before.Processes[process.Name]; was.Stamp != process.Stamp || was.PID == 0 {
			started = append(started, process.Name)
		}
	}
	return started, nil
}

func (h Host) spawn(binary string) error {
	log, err := os.OpenFile(h.logFile(supervisorName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(binary, "role", supervisorName, h.RunDir)
	command.Dir, command.Env, command.Stderr = h.RunDir, []string{}, log
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Wait() }() // a caller that stays, such as `speedwave mcp`, must leave no zombie
	return nil
}

// Stop ends all processes and waits for them.
func (h Host) Stop(ctx context.Context) error {
	err := await(ctx, func() bool {
		if !h.locked() {
			return true
		}
		if running, alive := h.report(); alive {
			_ = syscall.Kill(running.PID, syscall.SIGTERM)
		}
		return false
	})
	if err != nil {
		return fmt.Errorf("stopping the project's processes: %w", err)
	}
	return os.RemoveAll(h.RunDir)
}

// States returns the processes by name; none if the supervisor is not running.
func (h Host) States() map[string]State {
	running, _ := h.report()
	return running.Processes
}

// Abandoned reports whether processes are wanted but their supervisor has died.
func (h Host) Abandoned() bool {
	_, err := os.Stat(filepath.Join(h.RunDir, wantedFile))
	return err == nil && !h.locked()
}

func (h Host) report() (report, bool) {
	if !h.locked() {
		return report{}, false
	}
	running, err := jsonfile.Read[report](filepath.Join(h.RunDir, reportFile))
	return running, err == nil && syscall.Kill(running.PID, 0) == nil
}

// locked reports whether a supervisor holds the run folder.
func (h Host) locked() bool {
	lock := flock.New(filepath.Join(h.RunDir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func await(ctx context.Context, done func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 20*time.Second, errors.New("the supervisor did not respond"))
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}
