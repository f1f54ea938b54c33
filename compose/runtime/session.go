package runtime

import (
	"io"
	"net"
	"os"

	"speedwave/compose/source/plugin"
)

// Agent is the role that holds a session's container open, and Enter the one that starts its command.
const (
	Agent = "agent"
	Enter = "enter"
)

// Door is the address at which a session's programs find all that is outside their container.
const Door = "127.0.0.1:41400"

// A Session is a command on the user's terminal, in a container that has no network.
type Session struct {
	Program Program
	Dir     string
	Env     map[string]string
	Mounts  []Mount
	Limits  plugin.Limits
	Inside  Inside
	// Serve gets the connections that the container opens to [Door].
	Serve func(net.Listener)
	Terminal
}

// Inside is what the role [Agent] prepares in the container.
type Inside struct {
	// Files are contents by path. Each lies in a folder that holds nothing else.
	Files map[string]string `json:"files,omitempty"`
	// Loopback is as in [Spec].
	Loopback []string `json:"loopback,omitempty"`
}

// Terminal is the user's end of a session.
type Terminal struct {
	In       io.Reader
	Out, Err io.Writer
	// Size returns the screen's columns and rows. It is nil if the streams are no terminal.
	Size func() (columns, rows int)
	// Begin is called when the command is about to start. SIGWINCH resizes it, and other signals are passed on.
	Begin   func() error
	Signals <-chan os.Signal
}
