package role

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"speedwave/compose/internal/route"
	"speedwave/compose/runtime"
)

// holdOpen is the first process of an agent's container. It carries the connections to [runtime.Door] over its standard
// streams, and ends with those, which ends the container. The agent can neither stop a first process nor trace this one.
func holdOpen(preparation string) error {
	var inside runtime.Inside
	if err := json.Unmarshal([]byte(preparation), &inside); err != nil {
		return err
	}
	if os.Getpid() != 1 { // or it would signal all of the user's processes
		return fmt.Errorf("the role %s runs only in its container", runtime.Agent)
	}
	if err := untraceable(); err != nil {
		return err
	}
	signal.Ignore(syscall.SIGCHLD) // so the kernel clears away the orphans that it inherits
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGCONT)
	for path, content := range inside.Files {
		if err := os.WriteFile(path, []byte(content), 0o444); err != nil {
			return err
		}
	}
	door, err := net.Listen("tcp", runtime.Door)
	if err != nil {
		return err
	}
	offerLoopback(inside.Loopback, route.Through(runtime.Door), zerolog.Nop())
	link := route.OverPipes(os.Stdin, os.Stdout, true)
	go route.Forward(door, link.Open) //nolint:errcheck // it ends with the process
	for {
		select {
		case <-link.CloseChan():
			return nil
		case received := <-signals:
			_ = syscall.Kill(-1, received.(syscall.Signal)) // fails if there is nobody
		}
	}
}

// enter becomes a command, once its terminal has a size: an engine before 23 sets that only after the start.
func enter(command []string) error {
	path, err := exec.LookPath(command[0])
	if err != nil {
		return fmt.Errorf("the agent's image has no program %q; --image takes one that does", command[0])
	}
	for range 500 {
		if columns, _, err := term.GetSize(0); err != nil || columns > 0 {
			break
		}
		time.Sleep(2 * time.Millisecond)
	}
	return syscall.Exec(path, command, os.Environ())
}
