package local

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"
	"gopkg.in/natefinch/lumberjack.v2"

	"speedwave/compose/internal/jsonfile"
	"speedwave/hub/control"
	"speedwave/hub/mcpwire"
)

const supervisorName = "supervisor"

const (
	firstPause = 100 * time.Millisecond
	lastPause  = 10 * time.Second
	// A process that ran this long did not fail at its start, so it is restarted at once.
	healthyRun = 2 * time.Second
	stopGrace  = 5 * time.Second
)

type supervisor struct {
	runDir   string
	children map[string]*child

	mu     sync.Mutex
	report report
}

type child struct {
	stamp  string
	cancel context.CancelFunc
	done   chan struct{}
}

// Supervise keeps the wanted processes of a run folder alive until ctx ends or the folder is deleted.
func Supervise(ctx context.Context, runDir string) error {
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	lock := flock.New(filepath.Join(runDir, lockFile))
	waiting, cancel := context.WithTimeout(ctx, 2*time.Second) // a status check holds it for an instant
	defer cancel()
	if _, err := lock.TryLockContext(waiting, 5*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	held, err := os.Stat(lock.Path())
	if err != nil {
		return err
	}

	s := &supervisor{runDir: runDir, children: map[string]*child{}}
	s.report = report{PID: os.Getpid(), Processes: map[string]processState{}}
	defer s.stop(func(string, *child) bool { return true })
	orphaned := time.NewTicker(time.Second)
	defer orphaned.Stop()
	for err := s.apply(ctx); ; {
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-reload:
			err = s.apply(ctx)
		case <-orphaned.C: // without our lock in the folder, no command could ever stop us
			if now, _ := os.Stat(lock.Path()); !os.SameFile(held, now) {
				err = errors.New("the run folder was deleted")
			}
		}
	}
}

func (s *supervisor) apply(ctx context.Context) error {
	want, err := jsonfile.Read[wanted](filepath.Join(s.runDir, wantedFile))
	if err != nil {
		return err
	}
	s.stop(func(name string, c *child) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		// One that waits for its restart is started afresh: its cause may just have been mended.
		return s.report.Processes[name].PID == 0 ||
			!slices.ContainsFunc(want.Processes, func(p process) bool { return p.Name == name && p.Stamp == c.stamp })
	})
	var launched sync.WaitGroup
	for _, process := range want.Processes {
		if s.children[process.Name] == nil {
			ctx, cancel := context.WithCancel(ctx)
			c := &child{stamp: process.Stamp, cancel: cancel, done: make(chan struct{})}
			s.children[process.Name] = c
			launched.Add(1)
			go func() {
				defer close(c.done)
				s.keep(ctx, want, process, sync.OnceFunc(launched.Done))
			}()
		}
	}
	launched.Wait()
	return s.publish(func(r *report) { r.Revision, r.Binary = want.Revision, want.Binary })
}

func (s *supervisor) stop(unwanted func(name string, c *child) bool) {
	var stopping []string
	for name, c := range s.children {
		if unwanted(name, c) {
			c.cancel()
			stopping = append(stopping, name)
		}
	}
	for _, name := range stopping {
		<-s.children[name].done
		delete(s.children, name)
		s.mu.Lock()
		delete(s.report.Processes, name)
		s.mu.Unlock()
	}
}

// keep runs one process again and again, with pauses that grow while it fails at its start.
func (s *supervisor) keep(ctx context.Context, want wanted, process process, launched func()) {
	output := &lumberjack.Logger{Filename: processes{logDir: want.LogDir}.logFile(process.Name), MaxSize: 5, MaxBackups: 1}
	defer output.Close()
	log := zerolog.New(output).With().Timestamp().Logger()
	pause := firstPause
	for restarts := 0; ; restarts++ {
		note := func(pid int) {
			// A full disk must not end the processes; the next change writes the report again.
			_ = s.publish(func(r *report) {
				r.Processes[process.Name] = processState{PID: pid, Restarts: restarts, Stamp: process.Stamp}
			})
			launched()
		}
		began := time.Now()
		err := run(ctx, want, process, output, note)
		note(0)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > healthyRun {
			pause = firstPause
		}
		entry := log.Warn()
		if ending, ended := errors.AsType[control.Ending](err); ended {
			entry.Any(control.EndingField, ending)
		}
		entry.Msgf("the process ended: %v; restarting it in %s", err, pause)
		if !mcpwire.Pause(ctx, pause) {
			return
		}
		pause = min(2*pause, lastPause)
	}
}

func run(ctx context.Context, want wanted, process process, output io.Writer, running func(pid int)) error {
	command := exec.CommandContext(ctx, want.Binary, process.Args...)
	command.Env, command.Stdout, command.Stderr = append([]string{}, want.Env...), output, output
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = stopGrace
	if _, err := command.StdinPipe(); err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	running(command.Process.Pid)
	if err := command.Wait(); command.ProcessState == nil {
		return err
	}
	return control.EndingOf(command.ProcessState.Sys().(syscall.WaitStatus))
}

func (s *supervisor) publish(change func(*report)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.report)
	return jsonfile.Write(filepath.Join(s.runDir, reportFile), s.report)
}

// WhileSupervised returns a context that also ends when the supervisor of this process does.
func WhileSupervised(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	// Our output is a pipe to the supervisor; a last log line must not cut the shutdown short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	// With the supervisor gone, nobody else would end a shutdown that hangs.
	context.AfterFunc(ctx, func() { time.AfterFunc(2*stopGrace, func() { os.Exit(1) }) })
	return ctx
}
