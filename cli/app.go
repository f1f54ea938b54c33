// Package cli is the speedwave command. It parses, calls and prints: results go
// to stdout, progress and errors to stderr. It exits with 0, with 1 for a
// failure, and with 2 for wrong usage.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/urfave/cli/v2"

	"speedwave/compose/project"
	"speedwave/compose/role"
	"speedwave/hub/sandbox"
)

// version is set by a release build.
var version string

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

func rootCommand() command {
	return command{
		name:     "speedwave",
		summary:  "a tool gateway for AI coding agents",
		about:    "One MCP server with two tools in front of all of a project's integrations.\nCredentials stay in workers, personal data reaches the model as tokens, and every call is on record.",
		examples: []string{"speedwave demo", "speedwave worker add redmine -p acme --set host_url=https://redmine.example.com", "speedwave up acme"},
		subcommands: []command{
			demoCommand(),
			initCommand(),
			trustCommand(),
			upCommand(),
			downCommand(),
			statusCommand(),
			logsCommand(),
			doctorCommand(),
			workerCommand(),
			projectCommand(),
			policyCommand(),
			searchCommand(),
			execCommand(),
			scriptCommand(),
			mcpCommand(),
			approveCommand(),
			agentCommand(),
			runCommand(),
			piiCommand(),
			connectCommand(),
			auditCommand(),
			schemaCommand(),
			completionCommand(),
		},
	}
}

// Main runs the command line of this process and returns its exit code.
func Main() int {
	sandbox.RunIfChild()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ui := newTerminal()
	err := dispatch(ctx, stop, ui, os.Args[1:])

	if code, silent := errors.AsType[exitCode](err); silent {
		return int(code)
	}
	_, badUsage := errors.AsType[usageError](err)
	_, badName := errors.AsType[*project.NameError](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	ui.fail(err)
	if badUsage || badName || errors.Is(err, project.ErrAmbiguous) {
		return 2
	}
	return 1
}

// endAtOnce is for a command that only reads, and may do so for long: a signal ends it wherever it is.
func endAtOnce() { signal.Reset(os.Interrupt, syscall.SIGTERM) }

func dispatch(ctx context.Context, stopCatching func(), ui *terminal, args []string) error {
	// These two are for programs, which need neither help nor the cost of building it.
	if len(args) > 0 && args[0] == "role" {
		return role.Run(ctx, currentVersion(), args[1:])
	}
	// A second signal ends a command at once. A role always finishes, or it would leave its children behind.
	context.AfterFunc(ctx, stopCatching)
	root := rootCommand()
	if len(args) > 0 && args[0] == completeCommand {
		return complete(ui, root, args[1:])
	}

	cli.VersionFlag = &cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true}
	cli.HelpFlag = &cli.BoolFlag{Name: "help", Aliases: []string{"h"}, Usage: "show help", DisableDefaultText: true}
	top := root.build(ui, "")
	app := &cli.App{
		Name: top.Name, HelpName: top.Name, Usage: top.Usage, UsageText: top.UsageText, Description: top.Description, Version: currentVersion(),
		Commands: top.Subcommands, Action: top.Action, OnUsageError: top.OnUsageError, HideHelpCommand: true,
		Writer: ui.out, ErrWriter: ui.err, DisableSliceFlagSeparator: true,
		ExitErrHandler: func(*cli.Context, error) {}, // Main decides how to exit
	}
	return app.RunContext(ctx, append([]string{top.Name}, root.arrange(args)...))
}

// usageError is a command line that makes no sense, as against one that failed.
type usageError struct{ error }

// exitCode ends the process without a message, since all has been said.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit status %d", int(e)) }
