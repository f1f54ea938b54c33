package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"speedwave/compose/agent"
	"speedwave/compose/project"
)

func agentCommand() command {
	return command{
		name: "agent", args: "[" + strings.Join(agent.Clients(), "|") + "] [-- <arguments>]", maxArgs: 1, takesProgram: true,
		summary: "run a coding agent in a container, away from the keys and behind the proxy",
		about: "It works in this folder, and reaches the hub, the model through the proxy, and the hosts that you allow.\n" +
			"With --image and no client, what follows -- is a command of that image.",
		examples: []string{
			"speedwave agent claude", "speedwave agent codex --allow-host github.com -- exec 'fix the tests'",
			"speedwave agent --image golang:1.26 -- bash",
		},
		flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "allow-host", Usage: "a `HOST` that it may reach: a name, name:port, *.domain, or * for all public ones"},
			&cli.StringSliceFlag{Name: "mount", Usage: "another `PATH` that it sees: read-only, or as PATH:rw"},
			&cli.StringFlag{Name: "image", Usage: "the image `REF` with your toolchain, to which the client is added"},
			switchFlag("upgrade", "install the client's latest version, and pin that"),
			projectFlag(),
		},
		suggest: func(string) []string { return agent.Clients() },
		run:     inProject(runAgent),
	}
}

// grace is how long an agent has to end after it was told to.
const grace = 5 * time.Second

// A waker sees what is typed, and wakes a client that has suspended itself for Ctrl-Z: no shell is there to do it.
type waker chan<- os.Signal

func (w waker) Write(typed []byte) (int, error) {
	for _, spelling := range []string{"\x1a", "\x1b[122;5", "\x1b[27;5;122~"} { // plain, kitty's and xterm's
		if strings.Contains(string(typed), spelling) {
			time.AfterFunc(time.Second, func() { w <- syscall.SIGCONT })
		}
	}
	return len(typed), nil
}

func runAgent(c *call, p project.Project) error {
	o := agent.Options{Client: c.arg(0), Args: c.program, Upgrade: c.flags.Bool("upgrade")}
	if o.Client != "" && !slices.Contains(agent.Clients(), o.Client) {
		return c.usage("%q is not %s; another command goes after --image REF --", o.Client, strings.Join(agent.Clients(), " or "))
	}
	o.Agent = project.Agent{Image: c.flags.String("image"), AllowHosts: c.flags.StringSlice("allow-host"), Mounts: c.flags.StringSlice("mount")}
	signals := make(chan os.Signal, 8)
	o.Terminal = agent.Terminal{In: c.in, Out: c.out, Err: c.err, Signals: signals}
	if isTerminal(c.in) && isTerminal(c.out) {
		o.Size = func() (columns, rows int) {
			if columns, rows, _ = term.GetSize(int(c.out.Fd())); columns == 0 {
				return 80, 24
			}
			return columns, rows
		}
		if o.Client != "" {
			o.In = io.TeeReader(c.in, waker(signals))
		}
	} else if isTerminal(c.in) {
		o.In = io.MultiReader() // a client takes a pipe for more of its prompt, and would wait for the end of it
	}

	// A signal ends the preparations. From the start on, it is the agent's to answer.
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.ctx))
	defer cancel()
	prepared := context.AfterFunc(c.ctx, cancel)
	restore := func() {}
	o.End = func() { restore() }
	o.Begin = func() error {
		signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGWINCH)
		signal.Ignore(syscall.SIGPIPE) // a reader that has gone must not end us before the folder has been checked
		told, _ := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
		context.AfterFunc(told, func() { time.AfterFunc(grace, cancel) })
		if prepared(); o.Size == nil {
			return nil
		}
		state, err := term.MakeRaw(int(c.in.Fd()))
		if err == nil {
			restore = func() { _ = term.Restore(int(c.in.Fd()), state) }
		}
		return err
	}
	code, err := agent.Run(ctx, p, c, o)
	if err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}
