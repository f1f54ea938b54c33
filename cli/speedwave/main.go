// Speedwave is a tool gateway for AI coding agents. This one binary is the
// command line, and every role that the command line starts.
package main

import (
	"os"

	"speedwave/cli"
)

func main() { os.Exit(cli.Main()) }
