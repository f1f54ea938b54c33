package cli

import (
	"fmt"
	"os/exec"
	"syscall"

	"github.com/urfave/cli/v2"

	"speedwave/compose"
	"speedwave/compose/clients"
)

func runCommand() command {
	return command{
		name: "run", args: "-- <command>", takesProgram: true,
		summary: "start a command whose model traffic goes through the project's proxy",
		about: "It sets ANTHROPIC_BASE_URL and SPEEDWAVE_PROJECT, and starts the project if that is down.\n" +
			"It points Codex at the proxy too, and sets OPENAI_BASE_URL if the project was given --openai-url.\n" +
			"It refuses if a setting would take a client past the proxy, or names a gateway other than the provider.",
		examples: []string{"speedwave run -- claude", "speedwave run -p acme -- codex resume"},
		flags:    []cli.Flag{projectFlag()},
		run:      run,
	}
}

func run(c *call) error {
	if len(c.program) == 0 {
		return c.usage("name the command to run after --")
	}
	path, err := exec.LookPath(c.program[0])
	if err != nil {
		return fmt.Errorf("%q is not a program on the PATH or an executable file", c.program[0])
	}
	p, err := c.project()
	if err != nil {
		return err
	}
	if _, err := compose.Ensure(c.ctx, p, c); err != nil {
		return err
	}
	args, env, err := clients.LaunchHere(p, c.program)
	if err != nil {
		return err
	}
	// The command takes our place, so signals and its exit code need no relay.
	return syscall.Exec(path, args, env)
}
