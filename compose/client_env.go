package compose

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/clients"
	"speedwave/compose/project"
)

// Connection returns how clients reach the project. With proxy, a project that never ran gets its address first.
func (s Stack) Connection(ctx context.Context, proxy bool) (clients.Connection, error) {
	conn, err := clients.NewConnection(s.Project)
	if err != nil || !proxy || conn.ProxyURL != "" {
		return conn, err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return conn, err
	}
	defer unlock()
	state, err := s.Project.State()
	if err == nil && state.ProxyPort == 0 {
		err = s.claimPorts(ctx, &state, UpOptions{}, nil)
	}
	if err != nil {
		return conn, err
	}
	return clients.NewConnection(s.Project)
}

// ensureProxy starts the project if it or its proxy is down.
func (s Stack) ensureProxy(ctx context.Context) error {
	_, err := s.ensure(ctx, func() bool {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		state, err := s.Project.State()
		return err == nil && proxyHealth(ctx, state) == nil
	})
	return err
}

// Launch starts the project if need be, and returns the arguments and environment with which a program uses its proxy.
func (s Stack) Launch(ctx context.Context, program []string) (args, env []string, err error) {
	if err := s.ensureProxy(ctx); err != nil {
		return nil, nil, err
	}
	machine, conn, err := s.here()
	if err != nil {
		return nil, nil, err
	}
	if conn.Binary, err = clients.Binary(); err != nil {
		conn.Binary, err = os.Executable() // a temporary one lasts as long as the session
	}
	if err != nil {
		return nil, nil, err
	}
	// The file holds the proxy's secret address, so it lies with the keys.
	launch, err := clients.PrepareLaunch(machine, conn, program, filepath.Join(filepath.Dir(s.Project.KeyDir()), "claude-settings.json"))
	if err != nil {
		return nil, nil, err
	}
	launch.Env["SPEEDWAVE_PROJECT"] = s.Project.Name
	env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return launch.Env[name] != ""
	})
	for name, value := range launch.Env {
		env = append(env, name+"="+value)
	}
	return launch.Args, env, nil
}

// ServeSession is Claude Code's hook. It starts the project whose proxy the session uses, and fails if that is none.
func ServeSession(ctx context.Context, say Narrator) error {
	home, homeErr := project.FindHome()
	projects, listErr := home.Projects()
	machine, err := clients.ThisMachine()
	if err := errors.Join(homeErr, listErr, err); err != nil {
		return err
	}
	var connections []clients.Connection
	for _, p := range projects {
		if conn, err := clients.NewConnection(p); err == nil { // one damaged project does not stop the others
			connections = append(connections, conn)
		}
	}
	name, err := clients.CheckSession(machine, connections, clients.StartingBaseURL(machine))
	if err != nil || name == "" {
		return err
	}
	return Stack{Project: project.Project{Home: home, Name: name}, Say: say}.ensureProxy(ctx)
}

func (s Stack) here() (clients.Machine, clients.Connection, error) {
	machine, machineErr := clients.ThisMachine()
	conn, err := clients.NewConnection(s.Project)
	return machine, conn, errors.Join(machineErr, err)
}

func (s Stack) reviewClients() (review clients.Review, backups []string) {
	machine, conn, err := s.here()
	if err != nil {
		return clients.Review{Unmasked: err}, nil
	}
	return clients.ReviewFolder(machine, conn), clients.StrayBackups(machine)
}

// ClientAdvice reports whether Claude Code has the project in the working folder, and what to do about any client.
func (s Stack) ClientAdvice() (connected bool, advice []string) {
	review, backups := s.reviewClients()
	return review.Connected, append(review.Warnings(), backups...)
}

func (s Stack) judgeClients(status *Status) {
	review, _ := s.reviewClients()
	status.ProxyHoldsHere, status.Warnings = review.Unmasked == nil, append(status.Warnings, review.Warnings()...)
}

func (e examination) checkClients() {
	review, backups := e.reviewClients()
	if review.Unmasked != nil && !review.Promised {
		e.report(Finding{Note, "proxy", review.Unmasked.Error()})
	} else {
		e.judge("proxy", review.Unmasked, "Claude Code goes through it in this folder")
	}
	for _, advice := range append(review.Advice, backups...) {
		e.report(Finding{Note, "clients", advice})
	}
}
