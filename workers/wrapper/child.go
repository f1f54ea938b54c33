package wrapper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"speedwave/hub/control"
)

const (
	// A stdio server is asked to end by closing its input, then by SIGTERM.
	eofGrace  = 200 * time.Millisecond
	termGrace = 2 * time.Second
	// drainGrace bounds the wait for output that a process which left the
	// group could keep open for ever.
	drainGrace = 2 * time.Second
)

// child is the server's process, with a process group of its own.
type child struct {
	stdin          io.WriteCloser
	stdout, stderr io.ReadCloser
	*journal

	pid int
	// silence says what a child that is slow to start has yet to do.
	silence error
	// alive ends with the process, and its cause says how. gone is closed once the group is killed and its output read.
	alive context.Context
	end   context.CancelCauseFunc
	gone  chan struct{}
}

// startChild starts the process. The caller must call watch next.
func startChild(options Options) (*child, error) {
	command, scrubber, err := prepare(options)
	if err != nil {
		return nil, err
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err1 := command.StdinPipe()
	stdout, err2 := command.StdoutPipe()
	stderr, err3 := command.StderrPipe()
	command.Err = errors.Join(err1, err2, err3) // Start returns it, and closes the other pipes
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("the server did not start: %w", err)
	}
	c := &child{
		stdin: stdin, stdout: stdout, stderr: stderr, pid: command.Process.Pid,
		journal: &journal{log: options.Log, scrubber: scrubber}, gone: make(chan struct{}),
	}
	c.alive, c.end = context.WithCancelCause(context.Background())
	_ = command.Process.Release() // reap waits for it by id
	return c, nil
}

// watch reads the child's output, with readStdout for its standard output,
// and clears up when it ends.
func (c *child) watch(readStdout func()) {
	dismiss := guard(c.pid)
	var readers sync.WaitGroup
	readers.Go(readStdout)
	readers.Go(func() { c.copyFrom(c.stderr) })
	go func() {
		exit := reap(c.pid)
		c.signal(syscall.SIGKILL)
		c.end(exit)
		dismiss()
		defer time.AfterFunc(drainGrace, c.closePipes).Stop()
		readers.Wait()
		c.closePipes()
		close(c.gone)
	}()
}

func (c *child) closePipes() {
	c.stdin.Close()
	c.stdout.Close()
	c.stderr.Close()
}

func (c *child) ended() bool { return c.alive.Err() != nil }
func (c *child) exit() error { return context.Cause(c.alive) }

func (c *child) signal(signal syscall.Signal) {
	if !c.ended() { // afterwards, the id may be another group's
		_ = syscall.Kill(-c.pid, signal)
	}
}

func (c *child) stop() {
	c.stdin.Close()
	term := time.AfterFunc(eofGrace, func() { c.signal(syscall.SIGTERM) })
	defer term.Stop()
	kill := time.AfterFunc(eofGrace+termGrace, func() { c.signal(syscall.SIGKILL) })
	defer kill.Stop()
	<-c.gone
}

// guard makes sure that a group ends even if the wrapper is killed outright.
// A parent-death signal would reach only the child, and only on Linux; so a
// shell in the group waits for a pipe that nobody writes to. In an image
// without a shell, the end of the container does the same.
func guard(group int) (dismiss func()) {
	if os.Getpid() == 1 {
		return func() {}
	}
	shell := exec.Command("/bin/sh", "-c", `trap '' TERM INT HUP; read _; kill -s KILL 0`)
	shell.Env = []string{}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if _, err := shell.StdinPipe(); err != nil || shell.Start() != nil {
		return func() {}
	}
	return func() { _ = shell.Wait() }
}

// reap waits for a process and says how it ended. As a container's first
// process, the wrapper also inherits every orphan, and must collect those too.
func reap(pid int) error {
	target := pid
	if os.Getpid() == 1 {
		target = -1
	}
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(target, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return err
		case ended != pid:
			continue
		}
		return control.EndingOf(status)
	}
}
