package local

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
	"speedwave/hub/mcpwire"
)

// The files in a project's run folder.
const (
	lockFile   = "supervisor.lock"
	wantedFile = "wanted.json"
	reportFile = "report.json"
)

// processes is the place of one project's processes.
type processes struct {
	// runDir is their working directory. Sockets there have relative names, as
	// a full path can be longer than a socket's address.
	runDir string
	logDir string
}

// process is a run of our own binary.
type process struct {
	Name string   `json:"name"`
	Args []string `json:"args"`
	// Stamp differs when the process has to be started anew.
	Stamp string `json:"stamp"`
}

// processState is what the supervisor knows about a process.
type processState struct {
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
	Processes []process `json:"processes"`
}

type report struct {
	PID       int                     `json:"pid"`
	Binary    string                  `json:"binary"`
	Revision  string                  `json:"revision"`
	Processes map[string]processState `json:"processes"`
}

// apply makes the given processes the ones that run, and returns the names of
// those that it started. They see env and nothing of the caller's environment.
func (p processes) apply(ctx context.Context, binary string, env []string, all []process) (started []string, err error) {
	before, alive := p.report()
	if !alive || before.Binary != binary {
		if err := p.stop(ctx); err != nil {
			return nil, err
		}
		before, alive = report{}, false
	}
	if err := errors.Join(os.MkdirAll(p.runDir, 0o700), os.MkdirAll(p.logDir, 0o700)); err != nil {
		return nil, err
	}
	want := wanted{Revision: rand.Text(), Binary: binary, LogDir: p.logDir, Env: env, Processes: all}
	if err := jsonfile.Write(filepath.Join(p.runDir, wantedFile), want); err != nil {
		return nil, err
	}
	if alive {
		err = syscall.Kill(before.PID, syscall.SIGHUP)
	} else {
		err = p.spawn(binary)
	}
	if err == nil {
		err = await(ctx, func() bool {
			now, _ := jsonfile.Read[report](filepath.Join(p.runDir, reportFile))
			return now.Revision == want.Revision
		})
	}
	if err != nil {
		return nil, fmt.Errorf("starting the project's processes: %w; see %s", err, p.logFile(supervisorName))
	}
	for _, process := range all {
		if was := before.Processes[process.Name]; was.Stamp != process.Stamp || was.PID == 0 {
			started = append(started, process.Name)
		}
	}
	return started, nil
}

func (p processes) spawn(binary string) error {
	log, err := os.OpenFile(p.logFile(supervisorName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(binary, "role", supervisorName, p.runDir)
	command.Dir, command.Env, command.Stderr = p.runDir, []string{}, log
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return err
	}
	go func() { _ = command.Wait() }() // a caller that stays, such as `speedwave mcp`, must leave no zombie
	return nil
}

// stop ends all processes and waits for them. The supervisor kills a process that hangs, and is killed with its
// group if it hangs itself.
func (p processes) stop(ctx context.Context) error {
	var asked time.Time
	err := await(ctx, func() bool {
		if running, alive := p.report(); alive && asked.IsZero() {
			asked = time.Now()
			_ = syscall.Kill(running.PID, syscall.SIGTERM)
		} else if alive && time.Since(asked) > 2*stopGrace {
			_ = syscall.Kill(-running.PID, syscall.SIGKILL)
		}
		return !p.locked()
	})
	if err != nil {
		return fmt.Errorf("stopping the project's processes: %w", err)
	}
	return os.RemoveAll(p.runDir)
}

// abandoned reports whether processes are wanted but their supervisor has died.
func (p processes) abandoned() bool {
	_, err := os.Stat(filepath.Join(p.runDir, wantedFile))
	return err == nil && !p.locked()
}

func (p processes) report() (report, bool) {
	if !p.locked() {
		return report{}, false
	}
	running, err := jsonfile.Read[report](filepath.Join(p.runDir, reportFile))
	return running, err == nil && syscall.Kill(running.PID, 0) == nil
}

// locked reports whether a supervisor holds the run folder.
func (p processes) locked() bool {
	lock := flock.New(filepath.Join(p.runDir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func await(ctx context.Context, done func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 20*time.Second, errors.New("the supervisor did not respond"))
	defer cancel()
	for !done() {
		if !mcpwire.Pause(ctx, 5*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}
