package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/confine"
	"speedwave/hub/sandbox/internal/engine"
	"speedwave/hub/sandbox/internal/wire"
)

// childName is a child's whole command line, by which it knows its role.
const childName = "speedwave-sandbox"

// RunIfChild serves scripts and exits if this process is a child of a Pool.
// Call it first in main, and in the TestMain of any test that uses a Pool.
func RunIfChild() {
	if len(os.Args) != 1 || os.Args[0] != childName {
		return
	}
	if err := confine.Self(wire.MaxMemoryBytes); err != nil {
		fmt.Fprintln(os.Stderr, "cannot confine the process:", err)
		os.Exit(1)
	}
	engine.Serve(os.Stdin, os.Stdout)
	os.Exit(0)
}

// child is the hub's end of a sandbox process.
type child struct {
	in        *wire.Reader
	out       *wire.Writer
	surface   *Surface // the one that the child holds
	idleSince time.Time

	// kill ends the process, and any read or write that waits for it.
	kill func()
	// lastWords waits for the process to end, and returns the start of its
	// standard error.
	lastWords func() string
}

// startChild starts a process that is killed when ctx ends. It counts as unreaped until nothing is left of it.
func startChild(ctx context.Context, unreaped *sync.WaitGroup) (*child, error) {
	stdin, toChild, errIn := os.Pipe()
	fromChild, stdout, errOut := os.Pipe()
	defer stdin.Close()
	defer stdout.Close()
	program, errPath := confine.Executable()

	var stderr head
	cmd := &exec.Cmd{
		Path: program, Args: []string{childName}, Env: []string{},
		Stdin: stdin, Stdout: stdout, Stderr: &stderr, SysProcAttr: confine.Attributes(),
		Err: errors.Join(errIn, errOut, errPath), // which Start returns
	}
	started, exited := make(chan error), make(chan struct{})
	unreaped.Go(func() {
		defer close(exited)
		// Linux kills the child when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // standard error tells more than the status
	})
	err := <-started
	ctx, kill := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() {
		// The process goes first, or it would report the end of its input as the script's failure.
		if err == nil {
			_ = cmd.Process.Kill() // fails only if it has ended already
		}
		toChild.Close()
		fromChild.Close()
	})
	if err != nil {
		kill()
		return nil, err
	}
	lastWords := func() string {
		<-exited
		return string(stderr)
	}
	return &child{in: wire.NewReader(fromChild), out: wire.NewWriter(toChild), kill: kill, lastWords: lastWords}, nil
}

// head keeps the first bytes written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	const size = 1024
	*h = append(*h, p[:min(len(p), size-len(*h))]...)
	return len(p), nil
}

// causeOfDeath explains the end of a child from its standard error.
func causeOfDeath(stderr string) *fault.Error {
	says := func(phrase string) bool { return strings.Contains(stderr, phrase) }
	switch {
	case says("stack overflow"), says("stack exceeds"):
		return fault.New(fault.LimitExceeded, "The script or its data is nested too deeply. Look for endless recursion or a value that contains itself.")
	case says("out of memory"), says("cannot allocate memory"), says("pthread_create failed"):
		return engine.OutOfMemory()
	case stderr == "":
		return fault.New(fault.Busy, "The script's process was killed, most likely because all running scripts "+
			"together had too little memory. Try again shortly, or keep less data at once.")
	}
	firstLine, _, _ := strings.Cut(stderr, "\n")
	return fault.New(fault.ScriptError, "The script's process ended unexpectedly: %s", firstLine)
}
