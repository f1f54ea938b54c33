package compose

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"speedwave/compose/inspect"
	"speedwave/compose/project"
)

const defaultPort = 4000

// A port that nobody chose is kept for later, so it comes from below the range that outgoing connections get.
const firstAnyPort, anyPorts = 20000, 10000

// claimPorts settles the project's ports and creates it with them, in turn with
// other projects, so that two that start together do not pick the same.
func (c *change) claimPorts(ctx context.Context, state *project.State, options UpOptions, held []int) error {
	unlock, err := c.project.Home.Lock(ctx, "_ports", func() {})
	if err != nil {
		return err
	}
	defer unlock()
	chooser, err := c.newPortChooser(held)
	if err != nil {
		return err
	}
	if state.IsDemo() { // which gives way, so that a user's first project gets the usual port
		for _, port := range []*int{&state.Port, &state.ProxyPort} {
			if !slices.Contains(held, *port) && (slices.Contains(chooser.kept, *port) || !chooser.usable(*port)) {
				*port = 0
			}
		}
	}
	if state.Port, err = chooser.settle("--port", options.Port, state.Port, defaultPort); err != nil {
		return err
	}
	if state.ProxyPort, err = chooser.settle("--proxy-port", options.ProxyPort, state.ProxyPort, anyPort()); err != nil {
		return err
	}
	if !chooser.usable(state.BridgePort) { // no user knows this one, so it may move
		state.BridgePort = chooser.next(anyPort())
	}
	return errors.Join(c.project.Create(), c.project.SaveState(*state))
}

type portChooser struct {
	// held are in use by this project, given are settled already, and kept belong to other projects.
	held, given, kept []int
}

func (c *change) newPortChooser(held []int) (*portChooser, error) {
	chooser := &portChooser{held: held}
	projects, err := c.project.Home.Projects()
	for _, other := range projects {
		if state, err := other.State(); err == nil && other.Name != c.project.Name && (state.Started || !state.IsDemo()) {
			chooser.kept = append(chooser.kept, state.Port, state.ProxyPort, state.BridgePort, state.SamplePort)
		}
	}
	return chooser, err
}

// settle returns the port that was asked for, else the one from last time, else the first free one from start.
func (c *portChooser) settle(flag string, asked *int, last, start int) (int, error) {
	port := last
	switch {
	case asked != nil && *asked != 0:
		port = *asked
	case asked != nil && !c.usable(last):
		port = c.next(anyPort())
	case last == 0:
		port = c.next(start)
	}
	if !c.usable(port) {
		return 0, fmt.Errorf("port %d is in use or reserved; stop the program that holds it, or choose another with %s (0 picks a free one)", port, flag)
	}
	c.given = append(c.given, port)
	return port, nil
}

func (c *portChooser) next(port int) int {
	for port < 65535 && (slices.Contains(c.kept, port) || !c.usable(port)) {
		port++
	}
	return port
}

func (c *portChooser) usable(port int) bool {
	return port != 0 && !slices.Contains(c.given, port) && (slices.Contains(c.held, port) || inspect.IsFree(port))
}

func anyPort() int { return firstAnyPort + rand.IntN(anyPorts) }
