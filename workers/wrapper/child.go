package wrapper

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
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
	stdin  *os.File
	stdout *os.File
	stderr *os.File
	*journal

	pid int
	// exited is closed when the process has ended and exit is set, and gone
	// once its group is killed and its output read.
	exited, gone chan struct{}
	exit         error
}

// startChild starts the process. The caller must call watch next.
func startChild(options Options) (*child, error) {
	call, err := prepare(options)
	if err != nil {
		return nil, err
	}
	stdinRead, stdinWrite, err1 := os.Pipe()
	stdoutRead, stdoutWrite, err2 := os.Pipe()
	stderrRead, stderrWrite, err3 := os.Pipe()
	theirs, ours := []*os.File{stdinRead, stdoutWrite, stderrWrite}, []*os.File{stdinWrite, stdoutRead, stderrRead}
	defer closeAll(theirs)
	if err := errors.Join(err1, err2, err3); err != nil {
		closeAll(ours)
		return nil, err
	}
	process, err := os.StartProcess(call.program, call.args, &os.ProcAttr{
		Dir: options.Dir, Env: call.env, Files: theirs, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		closeAll(ours)
		return nil, fmt.Errorf("the server did not start: %w", err)
	}
	c := &child{
		stdin: stdinWrite, stdout: stdoutRead, stderr: stderrRead, pid: process.Pid,
		journal: &journal{log: options.Log, scrubber: call.scrubber},
		exited:  make(chan struct{}), gone: make(chan struct{}),
	}
	_ = process.Release() // reap waits for it by id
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
		c.exit = reap(c.pid)
		c.signal(syscall.SIGKILL)
		close(c.exited)
		dismiss()
		deadline := time.Now().Add(drainGrace)
		_ = c.stdout.SetReadDeadline(deadline)
		_ = c.stderr.SetReadDeadline(deadline)
		readers.Wait()
		closeAll([]*os.File{c.stdin, c.stdout, c.stderr})
		close(c.gone)
	}()
}

func (c *child) ended() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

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
		case status.Signaled() && status.Signal() == syscall.SIGKILL:
			return errors.New("it was killed, perhaps for passing its memory limit")
		case status.Signaled():
			return fmt.Errorf("it ended by signal (%s)", status.Signal())
		}
		return fmt.Errorf("it exited with status %d", status.ExitStatus())
	}
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
